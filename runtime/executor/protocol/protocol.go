// Package protocol is how a run reaches a Runner in another process, over any reliable stream of bytes: the pipes
// of the sandbox process, or a worker's session.
//
// The Client is the end that has the runs. It sends each one, answers its host calls and its requests for
// modules, and trusts nothing that comes back. The Service is the end that has the Runner.
package protocol

import (
	"errors"
	"fmt"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// Version changes whenever the frames, a transport's included, or package wire do.
const Version = 4

// Kind says what a frame is. Payloads are encoded by package wire.
type Kind byte

// The frames from the Client.
const (
	KindRun     Kind = iota + 1 // a Run
	KindCheck                   // a Run, of which only the program counts
	KindCancel                  // the run's outcome is no longer wanted
	KindAnswer                  // the Reply to a call, or the module that was asked for
	KindWaiting                 // the call waits for other runs
	KindResumed                 // the call no longer waits for them
)

// The frames from the Service. Each run or check ends with one of the first four. The Client also
// sends the second and third, for a module that it cannot give.
const (
	KindOutcome      Kind = iota + 64 // an Outcome
	KindRefused                       // the Reason of a RefusedError
	KindError                         // why there is no outcome
	KindUnconfigured                  // the Reason of a RefusedError that MayLackSettings
	KindCall                          // a Call
	KindReset                         // the run is starting again
	KindWantModule                    // a module's hash
	KindGuesses                       // calls that the run has gone on from, with the replies that it was given
)

// KindTransport is the first of the kinds that a transport may define for itself. They have no payload.
const KindTransport Kind = 128

// Transport sees the header of every frame that comes in, and must not wait. An error ends the connection.
type Transport func(Header) error

// ErrLost says that the connection ended before the run did.
var ErrLost = errors.New("the connection to the runner ended")

// A run's host calls in flight may weigh callWindow together. The Service makes more wait, and the Client
// ends a connection on which they do not.
const (
	callWindow    = 4 * executor.MaxCallBytes
	minCallWeight = callWindow / 128
)

func callWeight(call executor.Call) int64 {
	return int64(max(len(call.Args)+len(call.Body), minCallWeight))
}

// What a Client takes from a Service.
const (
	framingBytes         = 256
	maxCallFrameBytes    = executor.MaxCallBytes + framingBytes
	maxOutcomeFrameBytes = executor.MaxResultBytes + 2*executor.MaxLogBytes + wire.MaxDetailBytes + framingBytes
	hashBytes            = 64
	maxResets            = 1000
	maxModuleRequests    = 4
)

type frame struct {
	kind    Kind
	payload []byte
}

// errorFrame is the frame that carries err.
func errorFrame(err error) frame {
	text := err.Error()
	f := frame{KindError, []byte(text[:min(len(text), wire.MaxDetailBytes)])}
	if executor.MayLackSettings(err) {
		f.kind = KindUnconfigured
	} else if _, refused := errors.AsType[*executor.RefusedError](err); refused {
		f.kind = KindRefused
	}
	return f
}

// err is the inverse of errorFrame, and nil for any other frame.
func (f frame) err() error {
	switch f.kind {
	case KindRefused, KindUnconfigured:
		return &executor.RefusedError{Reason: string(f.payload), MayLackSettings: f.kind == KindUnconfigured}
	case KindError:
		return errors.New(string(f.payload))
	}
	return nil
}

func violation(format string, args ...any) error {
	return fmt.Errorf("it broke the protocol: "+format, args...)
}

func verbatim[T string | []byte](payload T) func([]byte) []byte {
	return func(out []byte) []byte { return append(out, payload...) }
}
