// Package ts holds the type declarations for TypeScript exports, which "hookwell init" copies into a new package.
package ts

import "embed"

// Files has hookwell.d.ts.
//
//go:embed hookwell.d.ts
var Files embed.FS
