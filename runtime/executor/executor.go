// Package executor is the seam between the server, which holds the keys and the log, and whatever runs
// guest code: the sandbox process or a remote worker.
package executor

import (
	"context"
	"errors"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// Executor is the server's Runner: its own sandbox, or its workers.
type Executor interface {
	Runner
	// Capacity never waits.
	Capacity() Capacity
}

// Runner runs exports. It is safe for concurrent use.
type Runner interface {
	// Check compiles and starts the program under caps, so that a bad one is refused at publish.
	// A fault of the program's is a *RefusedError.
	Check(ctx context.Context, program domain.Program) error

	// Execute runs the export to its end. What the guest does wrong is in the Outcome. An error means that there
	// is no outcome, and that the run may be tried again: ctx ended, the executor was closed, or the host is at
	// fault, as when a module is missing or memory is short. A program that cannot be compiled or started is a
	// *RefusedError. A run that is cut short through no fault of its own is started again here, after host.Reset.
	Execute(ctx context.Context, run *Run, host Host) (Outcome, error)
}

// Modules finds a module or script by its hex SHA-256.
type Modules interface {
	Get(hash string) ([]byte, error)
}

// ErrClosed is returned by an executor that has been shut down.
var ErrClosed = errors.New("the executor is closed")

// ErrWrongGuess ends a run that went on from a reply which the Host did not give. It has made no call but to storage.
var ErrWrongGuess = errors.New("the run guessed wrong what storage would reply")

// RefusedError says why a program cannot be published.
type RefusedError struct {
	Reason string
	// MayLackSettings says that the program read its environment before it failed to start. Check gives it none.
	MayLackSettings bool
}

func (e *RefusedError) Error() string { return e.Reason }

// MayLackSettings reports whether a program was refused for what its environment may mend. It has been compiled.
func MayLackSettings(err error) bool {
	refused, is := errors.AsType[*RefusedError](err)
	return is && refused.MayLackSettings
}

// Unchecked wraps an Execute whose program has not passed Check, so that a refusal is the program's own failure.
func Unchecked(outcome Outcome, err error) (Outcome, error) {
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return Outcome{Failure: domain.FailureInvalidModule, Detail: err.Error()}, nil
	}
	return outcome, err
}

// The limits of a run.
const (
	DefaultTimeout = 90 * time.Second
	MaxMemoryBytes = 128 << 20
	MaxResultBytes = 1 << 20
	MaxLogBytes    = 64 << 10
	MaxModuleBytes = 64 << 20
)

// LogCutNotice ends a log that has reached MaxLogBytes.
const LogCutNotice = "\n[the rest of the log is over the limit]\n"

// Run is one call of an export.
type Run struct {
	// Account and Package are ids. Processor time and memory are shared fairly between accounts, and then between each
	// one's packages. Account is empty on a server that has no other, and may then use them all.
	Account string
	Package string
	Program domain.Program
	Input   domain.Input
	// Environment has NAME=VALUE and a NUL for each variable. It may hold secrets, so it is never logged or stored.
	// If the program then fails to start, that is the run's outcome.
	Environment string
	// StartOnly leaves the export uncalled, to find out whether the program starts with the Environment.
	StartOnly bool
	// Timeout bounds the run's own time, which leaves out all that it waits for other runs.
	Timeout time.Duration
	// Record asks for Outcome.Recording.
	Record bool
	// Replay is an earlier Outcome.Recording. The clock, randomness and host-call answers come from it,
	// and the Host is never called.
	Replay []byte
	// MayGuess lets the Runner go on from what it expects storage to reply. Execute may then return ErrWrongGuess.
	MayGuess bool
	// AwaitDurable, if set, returns once the run's delivery is durable. It stays in the server, with the Host.
	AwaitDurable func()
	// Delivery, if set, answers for the Host the calls about steps and follow-up runs. It stays in the server too.
	Delivery Host
}

// Outcome is how a run ended.
type Outcome struct {
	// Result is valid JSON, unless Failure is set.
	Result  []byte
	Failure domain.Failure
	// Detail explains Failure to the owner. It may hold the guest's text, so it is kept with the logs.
	// A replay that succeeds has one only if it left out some of the recorded host calls.
	Detail    string
	Logs      []byte
	Fuel      uint64
	Duration  time.Duration // the time that counted against Run.Timeout
	Recording []byte
}
