package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor"
)

func runsOf(s *servertest.Server, id string) []control.Run {
	return servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: id}).Runs
}

// gate holds runs back, before they reach the real sandbox, until it is opened.
type gate struct {
	open chan struct{}
	// only is the package whose runs are held. The default is all.
	only string
}

func (g *gate) install(c *server.Config) {
	g.open = make(chan struct{})
	c.Executor = func(modules executor.Modules) executor.Executor {
		return gated{servertest.SharedSandbox(modules), g}
	}
}

// gated is one server's executor behind a gate, which may outlast that server.
type gated struct {
	executor.Executor
	*gate
}

func (g gated) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	if strings.Contains(string(run.Input.Head), g.only) {
		select {
		case <-g.open:
		case <-ctx.Done():
			return executor.Outcome{}, ctx.Err()
		}
	}
	return g.Executor.Execute(ctx, run, host)
}

func TestRunawaysTimeOutWhileOthersAreServed(t *testing.T) {
	const deadline = 2 * time.Second
	s := servertest.Start(t, func(c *server.Config) { c.RunTimeout = deadline })
	runaway, calm := s.NewHook(""), s.NewHook(`"responseMode": "sync"`)
	for _, action := range []string{"spin", "recurse", "sleep&with=3600000"} {
		runaway.Post("?do="+action, "")
	}
	testkit.Eventually(t, "all three run", func() bool { return s.Deliveries.Running() == 3 })
	if got := calm.Post("?do=return&with=1", ""); got.Body != "1" || s.Deliveries.Backlog() != 3 {
		t.Errorf("got %+v, with %d runaways left", got, s.Deliveries.Backlog())
	}
	for _, row := range runaway.History() {
		if row.Outcome != domain.Failed || *row.Error != "timeout" || row.Micros < deadline.Microseconds() {
			t.Errorf("got %s after %d µs", row.Outcome, row.Micros)
		}
	}
}

func TestConcurrencyOneRunsInArrivalOrderAcrossARestart(t *testing.T) {
	var held gate
	s := servertest.Start(t, held.install)
	hook := s.NewHook(`"concurrency": 1, "rateLimitPerMinute": 600`)
	for i := range 150 { // more than the scheduler lists at once
		if hook.Post("?do=sleep&with=1", ""); i == 100 {
			s.Restart()
		}
	}
	close(held.open)
	rows, previousEnd := hook.History(), int64(0)
	for _, row := range slices.Backward(rows) {
		var span struct{ Start, End int64 }
		testkit.OK(t, json.Unmarshal(runsOf(s, row.ID)[0].Result, &span))
		if span.Start < previousEnd {
			t.Fatalf("%s began before the one ahead of it had ended", row.ID)
		}
		previousEnd = span.End
	}
	if len(rows) != 150 {
		t.Fatalf("%d deliveries", len(rows))
	}
}

func TestAPackageThatWaitsCannotTakeEverySlot(t *testing.T) {
	held := gate{only: "greedy"}
	s := servertest.Start(t, held.install)
	s.Publish(servertest.Probe(t, "greedy", `"name": "a", "rateLimitPerMinute": 600`, `"name": "b", "rateLimitPerMinute": 600`))
	var sending sync.WaitGroup
	for _, hook := range []servertest.Hook{s.Mint("greedy", "a"), s.Mint("greedy", "b")} {
		for range 6 {
			sending.Go(func() {
				for range 100 {
					hook.Post("", "")
				}
			})
		}
	}
	sending.Wait()
	if got := s.NewHook(`"responseMode": "sync"`).Post("?do=return&with=1", ""); got.Body != "1" || s.Deliveries.Backlog() != 1200 || s.Deliveries.Running() != 512 {
		t.Fatalf("got %+v, with %d queued and %d running", got, s.Deliveries.Backlog(), s.Deliveries.Running())
	}
}

func TestAQueuedDeliveryRunsTheVersionThatAcceptedIt(t *testing.T) {
	var held gate
	s := servertest.Start(t, held.install)
	s.Publish(servertest.Probe(t, "p", `"name": "a", "responseMode": "ack", "concurrency": 1`))
	kept, removed := s.Mint("p", "a"), s.NewHook(`"concurrency": 1`)
	for range 2 {
		kept.Post("?do=return&with=1", "")
		removed.Post("", "")
	}
	s.Publish(servertest.Probe(t, "p", `"name": "renamed"`))
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: removed.Package, Force: true})
	s.Restart()
	close(held.open)
	s.AwaitBacklog(0)

	var got []string
	for _, row := range servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{}).Deliveries {
		run := runsOf(s, row.ID)[0]
		got = append(got, fmt.Sprintf("v%d:%s%s", run.Version, run.Failure, []byte(run.Result)))
	}
	if want := "v1:package_removed v1:1 v1:package_removed v1:1"; strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
	if got := kept.Post("", ""); got.Status != 404 {
		t.Errorf("the renamed webhook answers %d", got.Status)
	}
	servertest.Do(s, api.RollbackPackage, control.Rollback{Package: "@me/p"})
	if got := kept.Post("", ""); got.Status != 202 {
		t.Errorf("after the rollback it answers %d", got.Status)
	}
}

func TestADrainAnswersItsCallersAndNewOnes(t *testing.T) {
	var held gate
	s := servertest.Start(t, held.install)
	hook := s.NewHook(`"responseMode": "sync", "concurrency": 1, "rateLimitPerMinute": 600`)
	held.only = hook.Package
	answers := make(chan servertest.Response, 2)
	for range cap(answers) {
		go func() { answers <- hook.Post("?do=return&with=1", "") }()
	}
	late := s.NewHook(`"responseMode": "sync", "rateLimitPerMinute": 600`)
	s.AwaitBacklog(2)
	closed := make(chan error)
	go func() { closed <- s.Close(context.Background()) }()
	testkit.Eventually(t, "the drain has begun", s.Deliveries.Draining)
	if got := late.Post("?do=return&with=2", ""); got.Body != "2" {
		t.Errorf("a new caller got %+v", got)
	}
	close(held.open)
	for range cap(answers) {
		if got := <-answers; got.Body != "1" {
			t.Errorf("got %+v", got)
		}
	}
	testkit.OK(t, <-closed)
}
