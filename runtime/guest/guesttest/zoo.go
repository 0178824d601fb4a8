package guesttest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
)

// Hostile is a guest of the zoo, and what must become of it: a refusal or a failure.
type Hostile struct {
	Name string
	// Source is for Build. It is empty for a module that is generated.
	Source string
	// Params is the run's params object.
	Params string
	// Refusal is a part of the reason that Check gives.
	Refusal string
	Failure domain.Failure
	// NeedsCaps marks a module that exhausts the compiler, which only a capped process survives. Any reason will do.
	NeedsCaps bool

	generate func() []byte
}

// Zoo lists the hostile guests of testdata/zoo.
func Zoo() []Hostile {
	inGo := func(name string, failure domain.Failure) Hostile {
		return Hostile{Name: "go-" + name, Source: "zoo/go", Params: `{"do":"` + name + `"}`, Failure: failure}
	}
	fails := func(file string, failure domain.Failure) Hostile {
		return Hostile{Name: file, Source: "zoo/" + file, Params: "{}", Failure: failure}
	}
	refused := func(file, reason string) Hostile { return Hostile{Name: file, Source: "zoo/" + file, Refusal: reason} }
	return []Hostile{
		inGo("spin", domain.FailureTimeout),
		inGo("recurse", domain.FailureTimeout),
		inGo("sleep", domain.FailureTimeout),
		inGo("flood-log", domain.FailureTimeout),
		inGo("allocate", domain.FailureOutOfMemory),
		inGo("huge-result", domain.FailureResultTooLarge),
		inGo("exit", domain.FailureExit),
		inGo("deadlock", domain.FailureTrap),
		inGo("panic", domain.FailureException),
		inGo("read-file", domain.FailureException),
		inGo("huge-call", domain.FailureBadHostCall),
		fails("loop.wat", domain.FailureTimeout),
		fails("recursion.wat", domain.FailureTimeout),
		fails("memory-fill.wat", domain.FailureTimeout),
		fails("memory-copy.wat", domain.FailureTimeout),
		fails("table-fill.wat", domain.FailureTimeout),
		fails("ref-func.wat", domain.FailureTimeout),
		fails("random-flood.wat", domain.FailureTimeout),
		fails("stderr-flood.wat", domain.FailureTimeout),
		fails("stdout-flood.wat", domain.FailureResultTooLarge),
		fails("stack-overflow.wat", domain.FailureStackOverflow),
		fails("deep-sleep.wat", domain.FailureStackOverflow),
		fails("memory-grow.wat", domain.FailureOutOfMemory),
		fails("table-grow.wat", domain.FailureTrap),
		fails("out-of-bounds.wat", domain.FailureTrap),
		fails("not-json.wat", domain.FailureInvalidResult),
		fails("exit-deadline.wat", domain.FailureExit),
		fails("bad-pointer.wat", domain.FailureBadHostCall),
		fails("no-memory.wat", domain.FailureBadHostCall),
		fails("call-flood.wat", domain.FailureBadHostCall),
		fails("wait-for-nothing.wat", domain.FailureNeverSettled),
		refused("go-init-spins", "fails to start (timeout)"),
		refused("start-spins.wat", "fails to start (timeout)"),
		refused("unknown-import.wat", `imports "system" from "env"`),
		refused("wrong-import.wat", "fd_write must be"),
		refused("wrong-export.wat", "hookwell_run must be"),
		refused("imported-memory.wat", "not a function"),
		refused("huge-memory.wat", "memory starts at 4096 MiB"),
		refused("huge-table.wat", "table of 134217727 entries"),
		refused("data-out-of-bounds.wat", "out of bounds"),
		refused("fuel-global.wat", "refers to global 0"),
		refused("fuel-export.wat", "refers to global 0"),
		refused("fuel-name.wat", "reserved"),
		refused("fuel-import.wat", "reserved"),
		refused("tail-call.wat", "instruction 0x12"),
		refused("shared-memory.wat", "shared"),
		refused("many-types.hex", "4294967295 types"),
		refused("many-locals.hex", "locals"),
		refused("many-names.hex", "exports neither"),
		refused("huge-data.hex", "cut short"),
		refused("component.hex", "components are not supported"),
		{Name: "branches-times-values", NeedsCaps: true, generate: branchesTimesValues},
	}
}

// branchesTimesValues is a small, valid module whose compilation takes memory by the product of the two.
func branchesTimesValues() []byte {
	const branches, values = 500_000, 1000
	sized := func(content ...[]byte) []byte {
		joined := slices.Concat(content...)
		return append(binary.AppendUvarint(nil, uint64(len(joined))), joined...)
	}
	body := sized(
		[]byte{0, 0x02, 1},                          // no locals; a block of type 1
		bytes.Repeat([]byte{0x41, 0}, values+1),     // i32.const
		[]byte{0x0e}, sized(make([]byte, branches)), // br_table
		[]byte{0, 0x0b, 0x0f, 0x0b}) // its default; end, return, end
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		[]byte{1}, sized([]byte{2, 0x60, 0, 0, 0x60, 0}, sized(bytes.Repeat([]byte{0x7f}, values))),
		[]byte{3}, sized([]byte{1, 0}),
		[]byte{7}, sized([]byte("\x01\x06_start\x00\x00")),
		[]byte{10}, sized([]byte{1}, body))
}

// Module builds the guest.
func (h Hostile) Module(t testing.TB) []byte {
	t.Helper()
	if h.generate != nil {
		return h.generate()
	}
	return Build(t, h.Source)
}

// Verify publishes and runs the guest on an executor that reads from modules, and checks what becomes of it.
func (h Hostile) Verify(t *testing.T, ex executor.Runner, modules *Modules) {
	program := domain.Program{Module: modules.Put(h.Module(t))}
	err := ex.Check(t.Context(), program)
	if h.Failure == "" {
		var refusal *executor.RefusedError
		if !errors.As(err, &refusal) || !strings.Contains(refusal.Reason, h.Refusal) {
			t.Fatalf("Check = %v, want a refusal with %q", err, h.Refusal)
		}
		return
	}
	testkit.OK(t, err)

	// Only a guest that is meant to time out gets a deadline that a slow machine might pass.
	run := &executor.Run{Package: h.Name, Program: program, Input: Params(h.Params), Timeout: time.Minute}
	if h.Failure == domain.FailureTimeout {
		run.Timeout = 150 * time.Millisecond
	}
	outcome, err := ex.Execute(t.Context(), run, HostFunc(func(context.Context, executor.Call) executor.Reply {
		return executor.Reply{Error: "refused"}
	}))
	testkit.OK(t, err)
	if outcome.Failure != h.Failure || outcome.Detail == "" || len(outcome.Result) > 0 {
		t.Errorf("failure %q (%.300s), result %.40q, want failure %q", outcome.Failure, outcome.Detail, outcome.Result, h.Failure)
	}
	if late := outcome.Duration - run.Timeout; late > time.Second || h.Failure == domain.FailureTimeout && late < 0 {
		t.Errorf("it ended after %v, with a deadline of %v", outcome.Duration, run.Timeout)
	}
	if len(outcome.Logs) > executor.MaxLogBytes {
		t.Errorf("%d bytes of logs", len(outcome.Logs))
	}
}
