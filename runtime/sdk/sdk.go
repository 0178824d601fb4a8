// Package sdk holds the source of the Go and Rust SDKs, which "hookwell init" copies into a new package.
package sdk

import "embed"

// Files has the Go SDK under "go" and the Rust crate under "rust", without their tests.
//
//go:embed go/hookwell.go go/json.go go/scan.go go/fetch.go go/storage.go go/fake.go go/request.go
//go:embed go/step.go go/workflow.go
//go:embed go/guest_wasip1.go go/calls_wasip1.go go/runtime_internals_wasip1.go go/warm_wasip1.go
//go:embed go/internal go/std
//go:embed rust/Cargo.toml rust/src
var Files embed.FS

// GoImportPath is what an export imports, and what its go.mod replaces with the copy.
const GoImportPath = "github.com/hookwell/hookwell/runtime/sdk/go"

// GoMod is the go.mod that a copy of the Go SDK needs. Here the SDK is a part of Hookwell's own module.
const GoMod = "module " + GoImportPath + "\n\ngo 1.24\n"
