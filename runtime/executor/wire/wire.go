// Package wire encodes what passes between the server and whatever runs guests.
//
// A message is its fields in a fixed order. A number is an unsigned varint; text and bytes are their
// length and then themselves. Both ends are the same version of Hookwell. Parsing trusts nothing, and the
// byte slices that it returns point into the message.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// The limits of what has none in package executor.
const (
	MaxDetailBytes    = 64 << 10
	MaxRecordingBytes = 64 << 20
	// MaxMessageBytes bounds any message, and a module too.
	MaxMessageBytes = 72 << 20

	maxOpBytes = 64
	// logSlack leaves room for the note that the logs were cut short.
	logSlack = 1 << 10
)

// ErrMalformed is in every error of this package.
var ErrMalformed = errors.New("malformed message")

var failureName = regexp.MustCompile(`^[a-z_]{1,32}$`)

// AppendRun appends the encoding of run to out.
func AppendRun(out []byte, run *executor.Run) []byte {
	out = appendField(out, run.Account)
	out = appendField(appendField(appendField(out, run.Package), run.Program.Module), run.Program.Script)
	out = binary.AppendUvarint(out, uint64(max(run.Timeout, 0)))
	out = appendBool(appendBool(out, run.Record), run.Input.Params)
	out = appendBool(appendField(out, run.Environment), run.StartOnly)
	out = appendBool(out, run.MayGuess)
	// An empty recording is still one to replay.
	out = appendField(appendBool(out, run.Replay != nil), run.Replay)
	return appendField(appendField(appendField(out, run.Input.Head), run.Input.JSON), run.Input.Body)
}

// ParseRun is the inverse of AppendRun.
func ParseRun(message []byte) (run executor.Run, err error) {
	r := reader{rest: message}
	run.Account, run.Package = string(r.field(MaxMessageBytes)), string(r.field(MaxMessageBytes))
	run.Program = domain.Program{Module: string(r.field(MaxMessageBytes)), Script: string(r.field(MaxMessageBytes))}
	run.Timeout = time.Duration(r.number(math.MaxInt64))
	run.Record, run.Input.Params = r.number(1) == 1, r.number(1) == 1
	run.Environment, run.StartOnly = string(r.field(MaxMessageBytes)), r.number(1) == 1
	run.MayGuess = r.number(1) == 1
	if replays, recording := r.number(1) == 1, r.field(MaxRecordingBytes); replays {
		if run.Replay = recording; recording == nil {
			run.Replay = []byte{}
		}
	}
	run.Input.Head, run.Input.JSON, run.Input.Body = r.field(MaxMessageBytes), r.field(MaxMessageBytes), r.field(MaxMessageBytes)
	return run, r.end()
}

// AppendOutcome appends the encoding of outcome to out. Detail and Logs are cut at their limits.
func AppendOutcome(out []byte, outcome *executor.Outcome) []byte {
	out = appendField(appendField(out, outcome.Failure), outcome.Detail[:min(len(outcome.Detail), MaxDetailBytes)])
	out = binary.AppendUvarint(binary.AppendUvarint(out, outcome.Fuel), uint64(max(outcome.Duration, 0)))
	out = appendField(out, outcome.Logs[:min(len(outcome.Logs), executor.MaxLogBytes+logSlack)])
	return appendField(appendField(out, outcome.Result), outcome.Recording)
}

// ParseOutcome is the inverse of AppendOutcome. It holds the sender to the rules of executor.Outcome.
func ParseOutcome(message []byte) (outcome executor.Outcome, err error) {
	r := reader{rest: message}
	outcome.Failure, outcome.Detail = domain.Failure(r.field(MaxDetailBytes)), string(r.field(MaxDetailBytes))
	outcome.Fuel, outcome.Duration = r.number(math.MaxUint64), time.Duration(r.number(math.MaxInt64))
	outcome.Logs = r.field(executor.MaxLogBytes + logSlack)
	outcome.Result, outcome.Recording = r.field(executor.MaxResultBytes), r.field(MaxRecordingBytes)
	switch err := r.end(); {
	case err != nil:
		return executor.Outcome{}, err
	case outcome.Failure == "" && !domain.IsJSON(outcome.Result):
		return executor.Outcome{}, fmt.Errorf("%w: the result is not JSON", ErrMalformed)
	case outcome.Failure != "" && !failureName.MatchString(string(outcome.Failure)):
		return executor.Outcome{}, fmt.Errorf("%w: the failure has no proper name", ErrMalformed)
	}
	return outcome, nil
}

// AppendCall appends the encoding of call to out.
func AppendCall(out []byte, call executor.Call) []byte {
	// No operation has so long a name, and the guest is told that like any other unknown one.
	return appendField(appendField(appendField(out, call.Op[:min(len(call.Op), maxOpBytes)]), call.Args), call.Body)
}

// ParseCall is the inverse of AppendCall.
func ParseCall(message []byte) (call executor.Call, err error) {
	r := reader{rest: message}
	call = r.call()
	return call, r.end()
}

func (r *reader) call() (call executor.Call) {
	call.Op, call.Args = string(r.field(maxOpBytes)), r.field(executor.MaxCallBytes)
	call.Body = r.field(executor.MaxCallBytes - len(call.Args))
	return call
}

// AppendReply appends the encoding of reply to out. A reply that is too large becomes an error.
func AppendReply(out []byte, reply executor.Reply) []byte {
	if len(reply.Meta)+len(reply.Body) > executor.MaxCallBytes {
		reply = executor.Reply{Error: fmt.Sprintf("the answer is over %d MiB", executor.MaxCallBytes>>20)}
	}
	out = binary.AppendUvarint(out, uint64(reply.WriteRoom))
	return appendField(appendField(appendField(out, reply.Error[:min(len(reply.Error), MaxDetailBytes)]), reply.Meta), reply.Body)
}

// ParseReply is the inverse of AppendReply.
func ParseReply(message []byte) (reply executor.Reply, err error) {
	r := reader{rest: message}
	reply = r.reply()
	return reply, r.end()
}

func (r *reader) reply() (reply executor.Reply) {
	reply.WriteRoom = int(r.number(executor.MaxCallBytes))
	reply.Error, reply.Meta = string(r.field(MaxDetailBytes)), r.field(executor.MaxCallBytes)
	reply.Body = r.field(executor.MaxCallBytes - len(reply.Meta))
	return reply
}

// Guess is a storage call, and the reply that a run was given without asking.
type Guess struct {
	Call  executor.Call
	Reply executor.Reply
}

// AppendGuess appends the encoding of guess to out, which may have others.
func AppendGuess(out []byte, guess Guess) []byte {
	return AppendReply(AppendCall(out, guess.Call), guess.Reply)
}

// ParseGuesses is the inverse of one AppendGuess after another.
func ParseGuesses(message []byte) (guesses []Guess, err error) {
	r := reader{rest: message}
	for len(r.rest) > 0 {
		guess := Guess{r.call(), r.reply()}
		if !guess.Call.IsStorage() {
			return nil, fmt.Errorf("%w: a guess is not about storage", ErrMalformed)
		}
		guesses = append(guesses, guess)
	}
	return guesses, r.end()
}

func appendField[T ~string | ~[]byte](out []byte, field T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(field))), field...)
}

func appendBool(out []byte, value bool) []byte {
	if value {
		return append(out, 1)
	}
	return append(out, 0)
}

// reader gives zero values after its first fault.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number(limit uint64) uint64 {
	value, width := binary.Uvarint(r.rest)
	if width <= 0 || value > limit {
		r.rest, r.failed = nil, true
		return 0
	}
	r.rest = r.rest[width:]
	return value
}

func (r *reader) field(limit int) []byte {
	size := int(r.number(uint64(limit)))
	if size > len(r.rest) {
		r.rest, r.failed = nil, true
	}
	if r.failed || size == 0 {
		return nil
	}
	field := r.rest[:size:size]
	r.rest = r.rest[size:]
	return field
}

func (r *reader) end() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}
