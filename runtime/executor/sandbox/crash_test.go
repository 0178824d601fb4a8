package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/protocol"
	"github.com/hookwell/hookwell/runtime/executor/wire"
	"github.com/hookwell/hookwell/runtime/hostcall/hostcalltest"
)

// gate is a host whose calls wait until it opens.
type gate struct {
	open          chan struct{}
	calls, resets atomic.Int64
}

func (g *gate) Reset() { g.resets.Add(1) }

func (g *gate) Call(ctx context.Context, _ executor.Call) executor.Reply {
	g.calls.Add(1)
	select {
	case <-g.open:
	case <-ctx.Done():
	}
	return executor.Reply{}
}

func (g *gate) await(t testing.TB, calls int64) {
	t.Helper()
	testkit.Eventually(t, "the runs are waiting", func() bool { return g.calls.Load() >= calls })
}

// bystanders starts a run of each package that waits until finish is called, and must then succeed.
func bystanders(t *testing.T, s *Sandbox, packages ...string) (g *gate, finish func()) {
	g = &gate{open: make(chan struct{})}
	var runs sync.WaitGroup
	for _, name := range packages {
		run := trick("call", "")
		run.Package = name
		runs.Go(func() { execute(t, s, run, g, "") })
	}
	g.await(t, int64(len(packages)))
	return g, func() { close(g.open); runs.Wait() }
}

func TestOnlyTheGuiltyRunFails(t *testing.T) {
	s, calls := start(t, Config{}), hostcalltest.New(t)
	guilty := trick("write and crash", "")
	g, finish := bystanders(t, s, "a", "a", "b", guilty.Package)
	outcome, writes, err := calls.Run(t.Context(), s, guilty, nil)
	if err != nil || outcome.Failure != domain.FailureSandboxCrashed || !strings.Contains(outcome.Detail, "a bug in the engine") {
		t.Errorf("got %+v, %v", outcome, err)
	}
	if usage, _ := calls.Usage(guilty.Package); writes != nil || usage.Keys != 0 {
		t.Error("a crashed run left a write")
	}
	finish()
	if g.resets.Load() < 4 {
		t.Errorf("%d resets for 4 runs that went again", g.resets.Load())
	}

	// The package now runs apart, so its next crash touches nobody else.
	g, finish = bystanders(t, s, "a")
	execute(t, s, guilty, nil, domain.FailureSandboxCrashed)
	finish()
	if s.Restarts() != 1 || g.resets.Load() != 0 {
		t.Errorf("%d restarts and %d resets", s.Restarts(), g.resets.Load())
	}
}

func TestBystandersOfManyPackagesSurviveACrash(t *testing.T) {
	s := start(t, Config{})
	var packages []string
	for n := range 5 * maxIsolatedPackages {
		packages = append(packages, fmt.Sprint(n))
	}
	g, finish := bystanders(t, s, packages...)
	testkit.OK(t, syscall.Kill(s.PID(), syscall.SIGSEGV))
	g.await(t, 2*int64(len(packages))) // None waits for another to end.
	finish()
}

func TestKillsFromOutsideFailNoRun(t *testing.T) {
	s := start(t, Config{})
	g, finish := bystanders(t, s, "a", "b")
	defer finish()
	for kills := uint64(1); kills <= killsToSuspect+1; kills++ {
		testkit.OK(t, syscall.Kill(s.PID(), syscall.SIGKILL))
		testkit.Eventually(t, "it has restarted", func() bool { return s.Restarts() == kills })
		g.await(t, 2*int64(min(kills, killsToSuspect)+1))
	}
}

func TestTheChildLeavesShutdownToTheServer(t *testing.T) {
	s := start(t, Config{})
	if group, err := syscall.Getpgid(s.PID()); err != nil || group == syscall.Getpgrp() {
		t.Errorf("it is in the terminal's process group: %v", err)
	}
	testkit.OK(t, errors.Join(syscall.Kill(s.PID(), syscall.SIGINT), syscall.Kill(s.PID(), syscall.SIGTERM)))
	if execute(t, s, trick("nothing", ""), nil, ""); s.Restarts() != 0 {
		t.Error("it ended")
	}
}

func TestAHungChildIsReplaced(t *testing.T) {
	s := start(t, Config{PingEvery: 40 * time.Millisecond})
	testkit.OK(t, syscall.Kill(s.PID(), syscall.SIGSTOP))
	// More than the pipe holds, so that senders are waiting for room when it is replaced.
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() { execute(t, s, trick("nothing", strings.Repeat("a", 1<<20)), nil, "") })
	}
	runs.Wait()
	if detail := execute(t, s, trick("hang", ""), nil, domain.FailureSandboxCrashed).Detail; !strings.Contains(detail, "stopped answering") {
		t.Error(detail)
	}
}

func frame(kind protocol.Kind, run uint64, size int, payload []byte) string {
	header := binary.LittleEndian.AppendUint64(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), byte(kind)), run)
	return string(slices.Concat(header, make([]byte, 4), payload))
}

func TestAChildThatBreaksTheProtocolIsEnded(t *testing.T) {
	call := wire.AppendCall(nil, executor.Call{Op: "wait"})
	guess := wire.AppendGuess(nil, wire.Guess{Call: executor.Call{Op: executor.OpStorageGet}, Reply: executor.Reply{Body: []byte("wrong")}})
	for want, run := range map[string]*executor.Run{
		"not JSON":            trick("result", "{"),
		"malformed":           trick("result", strings.Repeat("1", executor.MaxResultBytes+1)),
		"no run of its own":   trick("raw", frame(protocol.KindWantModule, 0, 64, bytes.Repeat([]byte("0"), 64))),
		"unknown kind":        trick("raw", frame(protocol.KindRun, 1, 0, nil)),
		"never given":         trick("raw", frame(protocol.KindOutcome, 99, 0, nil)),
		"2147483647 bytes":    trick("raw", frame(protocol.KindOutcome, 1, 1<<31-1, nil)),
		"9000000 bytes":       trick("raw", frame(protocol.KindCall, 1, 9e6, nil)),
		"malformed message":   trick("raw", frame(protocol.KindOutcome, 1, 0, nil)),
		"too many host calls": trick("raw", strings.Repeat(frame(protocol.KindCall, 1, len(call), call), 200)),
		"may make none":       trick("raw", frame(protocol.KindGuesses, 1, len(guess), guess)),
		"where 0 are allowed": trick("raw", strings.Repeat(frame(protocol.KindGuesses, 1, 0, nil), 512)+frame(protocol.KindGuesses, 1, 1, []byte{0})),
		"again without end":   trick("raw", strings.Repeat(frame(protocol.KindReset, 1, 0, nil), 1001)),
	} {
		t.Run(want, func(t *testing.T) {
			s, host := start(t, Config{}), &gate{open: make(chan struct{})}
			if want == "may make none" {
				close(host.open)
			}
			if detail := execute(t, s, run, host, domain.FailureSandboxCrashed).Detail; !strings.Contains(detail, want) {
				t.Error(detail)
			}
			execute(t, s, trick("nothing", ""), nil, "")
		})
	}
}

// diary is a host that notes the order of things.
type diary struct {
	entries []string
	began   chan struct{}
}

func (d *diary) Reset() { d.entries = append(d.entries, "reset") }

func (d *diary) Call(ctx context.Context, call executor.Call) executor.Reply {
	switch call.Op {
	case "after first":
		<-d.began
		return executor.Reply{}
	case "first":
		close(d.began)
		<-ctx.Done()
	}
	d.entries = append(d.entries, call.Op)
	return executor.Reply{}
}

func TestAResetFromTheChildFallsBetweenTheAttemptsCalls(t *testing.T) {
	d := &diary{began: make(chan struct{})}
	if execute(t, start(t, Config{}), trick("reset", ""), d, ""); !slices.Equal(d.entries, []string{"first", "reset", "second"}) {
		t.Error(d.entries)
	}
}
