package fleet_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/fleet/fleettest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// steppedHost tells of all that happens to it, and answers a fetch with the next of bodies.
type steppedHost struct{ events, bodies chan string }

func (h steppedHost) Reset() { h.events <- "reset" }

func (h steppedHost) Call(ctx context.Context, _ executor.Call) executor.Reply {
	h.events <- "call"
	select {
	case body := <-h.bodies:
		return executor.Reply{Meta: []byte(`{"status":200}`), Body: []byte(body)}
	case <-ctx.Done():
		h.events <- "cut short"
		return executor.Reply{Error: "cut short"}
	}
}

// sandboxLog reads a worker's log, for the process id of its first sandbox.
type sandboxLog struct{ pid atomic.Int64 }

func (l *sandboxLog) Write(line []byte) (int, error) {
	l.pid.CompareAndSwap(0, gjson.GetBytes(line, "pid").Int())
	return len(line), nil
}

func TestOnlyTheLastAttemptCounts(t *testing.T) {
	t.Parallel()
	modules := &guesttest.Modules{}
	f, config := startFleet(t, fleet.NATS{URL: fleettest.StartNATS(t).URL}, modules)
	run := &executor.Run{Program: modules.Program(t, "guests/probe"), Timeout: time.Minute, Input: guesttest.Params(`{"do": "fetch", "urls": ["https://example.com/"]}`)}
	host, result := steppedHost{make(chan string, 16), make(chan string)}, make(chan string, 1)
	expect := func(events ...string) {
		t.Helper()
		for _, want := range events {
			testkit.Eventually(t, want, func() bool { return len(host.events) > 0 })
			if got := <-host.events; got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	frozen := fleettest.StartWorker(t, config)
	go func() {
		outcome, _ := f.Execute(t.Context(), run, host)
		result <- string(outcome.Result)
	}()
	expect("call")

	// The first worker freezes with the answer that would end its attempt on the way to it.
	frozen.Freeze(t)
	host.bodies <- "superseded"
	var started sandboxLog
	config.Logger = slog.New(slog.NewJSONHandler(&started, &slog.HandlerOptions{Level: slog.LevelDebug}))
	startWorker(t, config)
	expect("reset", "call")
	frozen.Signal(syscall.SIGCONT)
	testkit.Eventually(t, "it has joined again", func() bool { return len(f.Status().Workers) == 2 })

	// A worker's own sandbox starts a run again within the attempt.
	pid := int(started.pid.Load())
	if pid == 0 {
		t.Fatal("the log names no sandbox")
	}
	testkit.OK(t, syscall.Kill(pid, syscall.SIGKILL))
	expect("cut short", "reset", "call")
	host.bodies <- "last"
	if got := <-result; got != `["last"]` || len(host.events) > 0 || f.Status().Restarts != 1 {
		t.Errorf("got %s, then %d events, with %+v", got, len(host.events), f.Status())
	}
}
