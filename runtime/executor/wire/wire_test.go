package wire_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

var (
	run = executor.Run{
		Account: "a",
		Package: "p", Program: domain.Program{Module: "m", Script: "s"}, Timeout: 5, Record: true, Replay: []byte("r"),
		Input:       domain.Input{Head: []byte("h"), Body: []byte("b"), JSON: []byte("j"), Params: true},
		Environment: "A=b\x00", StartOnly: true, MayGuess: true,
	}
	outcome = executor.Outcome{Result: []byte("1"), Failure: "trap", Detail: "d", Logs: []byte("l"), Fuel: 1 << 63, Duration: 7, Recording: []byte("r")}
	call    = executor.Call{Op: "o", Args: []byte("a"), Body: []byte("b")}
	reply   = executor.Reply{Error: "e", Meta: []byte("m"), Body: []byte("b"), WriteRoom: 300}
)

// roundTrip also fails for a field that the sample leaves out, so that a new one is not forgotten.
func roundTrip[T any](t *testing.T, want T, message []byte, parse func([]byte) (T, error)) {
	t.Helper()
	for field, value := range reflect.ValueOf(want).Fields() {
		if staysInTheServer := field.Name == "AwaitDurable" || field.Name == "Delivery"; value.IsZero() && !staysInTheServer {
			t.Errorf("the sample has no %s", field.Name)
		}
	}
	if got, err := parse(message); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range len(message) + 2 {
		if _, err := parse(append(message, 0)[:size]); size != len(message) && !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%d of %d bytes: %v", size, len(message), err)
		}
	}
}

func TestRoundTrips(t *testing.T) {
	roundTrip(t, run, wire.AppendRun(nil, &run), wire.ParseRun)
	roundTrip(t, outcome, wire.AppendOutcome(nil, &outcome), wire.ParseOutcome)
	roundTrip(t, call, wire.AppendCall(nil, call), wire.ParseCall)
	roundTrip(t, reply, wire.AppendReply(nil, reply), wire.ParseReply)
}

func TestGuesses(t *testing.T) {
	guess := wire.Guess{Call: executor.Call{Op: executor.OpStorageGet, Args: call.Args}, Reply: reply}
	message := wire.AppendGuess(wire.AppendGuess(nil, guess), guess)
	if got, err := wire.ParseGuesses(message); err != nil || !reflect.DeepEqual(got, []wire.Guess{guess, guess}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for name, bad := range map[string][]byte{"cut short": message[:len(message)-1], "not storage": wire.AppendGuess(nil, wire.Guess{Call: call})} {
		if _, err := wire.ParseGuesses(bad); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnOutcomeIsHeldToTheRules(t *testing.T) {
	for name, bad := range map[string]executor.Outcome{
		"no result":    {},
		"not JSON":     {Result: []byte("{")},
		"too large":    {Result: bytes.Repeat([]byte("1"), executor.MaxResultBytes+1)},
		"failure name": {Failure: "\x1b[2J"},
	} {
		if _, err := wire.ParseOutcome(wire.AppendOutcome(nil, &bad)); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(wire.AppendRun(nil, &run))
	f.Add(wire.AppendOutcome(nil, &outcome))
	f.Add(wire.AppendCall(nil, call))
	f.Fuzz(func(t *testing.T, message []byte) {
		_, _ = wire.ParseRun(message)
		_, _ = wire.ParseCall(message)
		_, _ = wire.ParseReply(message)
		_, _ = wire.ParseGuesses(message)
		if first, err := wire.ParseOutcome(message); err == nil {
			if second, err := wire.ParseOutcome(wire.AppendOutcome(nil, &first)); !reflect.DeepEqual(first, second) {
				t.Fatalf("%+v came back as %+v, %v", first, second, err)
			}
		}
	})
}
