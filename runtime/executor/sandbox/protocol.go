package sandbox

import (
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// The frames from the server. Payloads are encoded by package wire.
const (
	kindRun    link.Kind = iota + 1 // a Run
	kindCheck                       // a Run, of which only the program counts
	kindCancel                      // the run's outcome is no longer wanted
	kindReply                       // a Reply, to the call of that number
	kindModule                      // for the request of that number, a byte 1 and the module, or a byte 0 and why not
	kindPing
)

// The frames from the child.
const (
	kindOutcome    link.Kind = iota + 64 // an Outcome, for a run or a check
	kindCall                             // a Call
	kindReset                            // the run is starting again
	kindWantModule                       // a module's hash
	kindPong
)

// The child's descriptors, after standard input, output and error.
const (
	fdFromServer = 3 + iota
	fdToServer
)

// childFlag marks a child, and is followed by its settings. A program that does not call RunIfChild refuses
// it as an unknown flag, and so cannot start children without end.
const childFlag = "--sandbox-child"

// settings are all that a child is told. Its arguments are public, so they hold nothing secret.
type settings struct {
	CacheDir     string
	WriteCache   bool
	MemoryBudget int
	// CheckBytes makes it a child that checks one program, and is its memory cap.
	CheckBytes uint64
}

// exitOverCap is the exit code of a child that passed its memory cap.
const exitOverCap = 42

// A run's host calls in flight may weigh callWindow together. The child makes more wait, and the server
// ends a child that does not.
const (
	callWindow    = 4 * executor.MaxCallBytes
	minCallWeight = callWindow / 128
)

func callWeight(payloadBytes int) int64 { return int64(max(payloadBytes, minCallWeight)) }

// What the server takes from a child.
const (
	framingBytes         = 256
	maxCallFrameBytes    = executor.MaxCallBytes + framingBytes
	maxOutcomeFrameBytes = executor.MaxResultBytes + 2*executor.MaxLogBytes + wire.MaxDetailBytes + framingBytes
	hashBytes            = 64
	maxResets            = 1000
	maxModuleRequests    = 4
)
