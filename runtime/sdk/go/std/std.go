// Package std makes net/http's client and time.LoadLocation work in an export. Import it for that effect:
//
//	import _ "github.com/hookwell/hookwell/runtime/sdk/go/std"
//
// Requests of http.DefaultTransport and of its clones become fetches: they reach allowed hosts only, and have their
// {{secret:NAME}} filled in. A Transport that is made from nothing needs sockets, and its error says so.
// Under plain "go test", net/http is left as it is.
package std

import _ "time/tzdata" // An export has no files to read time zones from.
