package sandbox

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func errandRun(t testing.TB, modules *guesttest.Modules, pkg, params string) *executor.Run {
	return &executor.Run{Package: pkg, Program: modules.Program(t, "guests/errand"), Input: guesttest.Params(params)}
}

// spin keeps 50 runs of one package spinning until the test ends.
func spin(t testing.TB, s *Sandbox, modules *guesttest.Modules) {
	const spinners = 50
	ctx, stop := context.WithCancel(t.Context())
	var runs sync.WaitGroup
	t.Cleanup(func() { stop(); runs.Wait() })
	// The fetch tells the test that a run has begun.
	run, g := errandRun(t, modules, "hostile", `{"fetch":["x"],"spin":true}`), &gate{open: make(chan struct{})}
	for range spinners {
		runs.Go(func() {
			if outcome, err := s.Execute(ctx, run, g); err == nil {
				t.Errorf("a spinning run ended: %s", outcome.Detail)
			}
		})
	}
	g.await(t, spinners)
	close(g.open)
}

func TestWaitingAndSpinningRunsLeaveRoom(t *testing.T) {
	const waiters = 500
	modules := &guesttest.Modules{}
	s := start(t, Config{Modules: modules})
	run, g := errandRun(t, modules, "patient", `{"fetch":["x"]}`), &gate{open: make(chan struct{})}
	var runs sync.WaitGroup
	defer runs.Wait()
	defer close(g.open)
	for range waiters {
		runs.Go(func() { execute(t, s, run, g, "") })
	}
	g.await(t, waiters)
	spin(t, s, modules)
	execute(t, s, errandRun(t, modules, "good", "{}"), nil, "")
}

func BenchmarkBesideSpinningGuests(b *testing.B) {
	modules := &guesttest.Modules{}
	s, run := start(b, Config{Modules: modules}), errandRun(b, modules, "good", "{}")
	spin(b, s, modules)
	var took []time.Duration
	for b.Loop() {
		began := time.Now()
		execute(b, s, run, nil, "")
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
