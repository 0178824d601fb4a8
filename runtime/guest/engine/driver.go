package engine

import (
	"fmt"

	"github.com/tetratelabs/wazero/api"

	"github.com/hookwell/hookwell/domain"
)

// Driver speaks one contract with a guest: the plain one, the reactor one, or a script engine's own API.
//
// A program is started once, and its memory and globals are then snapshotted. Every run gets an instance in
// that state, which may or may not be the one that was started. So that a run can be replayed, all that a driver
// gives its guest must follow from the script, the input and what Instance returns: no other clock or randomness,
// and no map order.
type Driver interface {
	// Imports lists the host functions that the module may import, besides WASI preview 1, which the engine
	// provides: its clock and randomness are the run's, and stdout and stderr go to the log.
	Imports() []Import
	// Bind makes the driver's state for a new instance. It looks up exports, and must not call them.
	Bind(in *Instance) (Guest, error)
}

// Patcher is a script Driver that checks its engine's module, and may change a copy of it, before it is metered.
type Patcher interface {
	Patch(module []byte) ([]byte, error)
}

// Guest is a driver's state for one instance. One goroutine uses it at a time.
type Guest interface {
	// Start prepares the program, after the engine has called _initialize. It has a simulated clock, and
	// its host calls are answered with an error. An error is shown to the publisher as the reason for refusal.
	Start(script []byte) (Started, error)
	// Run calls the export and returns its JSON result, which may be a view of guest memory; empty means null.
	// Nothing need be freed in the guest, which is reset afterwards. The Guest itself is used again, even after
	// a failure, so Run begins by clearing its own state. An error that is not a *Fault is an exception.
	Run(started Started, input domain.Input) ([]byte, error)
}

// Started is what Start leaves for every run.
type Started struct {
	// State is the driver's own, such as addresses in guest memory. All instances share it, so it never changes.
	State any
	// Reseeds promises that each run seeds the guest's generators anew. Without it, a program that drew
	// randomness while starting is started afresh for each run.
	Reseeds bool
}

// Import is a host function.
type Import struct {
	Module, Name    string
	Params, Results []api.ValueType
	// Call finds its arguments in stack, and leaves its results there. in.Guest() is the driver's state.
	Call func(in *Instance, stack []uint64)
}

// Fault is the end of a run through the guest's own doing.
type Fault struct {
	Failure domain.Failure
	Detail  string
}

func (f *Fault) Error() string { return f.Detail }

func faultf(failure domain.Failure, format string, args ...any) *Fault {
	return &Fault{failure, fmt.Sprintf(format, args...)}
}
