package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
)

// occupy keeps runs going in the background, spread over so many packages, until the test ends.
func (f *fixture) occupy(job executor.Run, host executor.Host, runs, packages int) {
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			own := job
			own.Package = fmt.Sprint("hostile-", i%packages)
			_, _ = f.Execute(f.t.Context(), &own, host)
		})
	}
	f.t.Cleanup(all.Wait)
}

func (f *fixture) inspect(see func(*scheduler) bool) bool {
	f.scheduler.mu.Lock()
	defer f.scheduler.mu.Unlock()
	return see(f.scheduler)
}

func (f *fixture) spin(runs, packages int) {
	f.occupy(f.job("zoo/go", `{"do":"spin"}`), nil, runs, packages)
	testkit.Eventually(f.t, "all are spinning", func() bool {
		return f.inspect(func(s *scheduler) bool {
			long := 0
			for _, account := range s.all.queued {
				for _, sh := range account.queued {
					long += len(sh.long)
				}
			}
			return long >= runs-2*f.config.Turns
		})
	})
}

// A run that stood in line with the spinners would let each of them have a time slice before each of its three turns.
func TestAPackageIsServedWhileOthersSpin(t *testing.T) {
	const spinners = 50
	f := setUp(t, Config{Turns: 2})
	job := f.job(goProbe, `{"do":"count","text":"k"}`)
	f.spin(spinners, 5)
	spun := func() (total time.Duration) {
		f.inspect(func(s *scheduler) bool {
			for _, sh := range s.all.children[""].children {
				total += sh.used
			}
			return true
		})
		return total
	}
	host := mockHost(nil)
	var meanwhile []time.Duration
	for n := range 21 {
		before := spun()
		f.expect(job, host, fmt.Sprint(n+1))
		meanwhile = append(meanwhile, spun()-before)
	}
	slices.Sort(meanwhile)
	if median, bound := meanwhile[len(meanwhile)/2], spinners*timeSlice; median > bound {
		t.Errorf("the spinners computed for %v during a typical run, want at most %v", median, bound)
	}
}

func TestTheOrderOfTurns(t *testing.T) {
	s := newScheduler(1, MinMemoryBudget)
	runs := map[string]*usage{}
	request := func(name, pkg string, long bool) {
		runs[name] = &usage{}
		s.join(runs[name], owner{pkg: pkg})
		s.requestTurn(runs[name], long, long)
	}
	request("running", "busy", true)
	request("busy long", "busy", true)
	request("busy fresh", "busy", false)
	request("withdrawn", "other", false)
	request("quiet", "quiet", false)
	s.withdraw(runs["withdrawn"])
	var order []string
	for holder := "running"; len(order) < 3; order = append(order, holder) {
		s.endTurn(runs[holder], timeSlice)
		for name, u := range runs {
			if len(u.granted) > 0 {
				<-u.granted
				holder = name
			}
		}
	}
	if want := []string{"quiet", "busy fresh", "busy long"}; !slices.Equal(order, want) {
		t.Errorf("turns went to %q, want %q", order, want)
	}
}

func TestFiveHundredWaitingRunsFitTheBudget(t *testing.T) {
	const runs = 500
	f := setUp(t, Config{})
	if f.pages == nil {
		t.Skip("instances share their snapshot only on Linux")
	}
	job, host := f.job(goProbe, `{"do":"fetch","urls":["u"]}`), meeting(runs)
	job.Timeout = 30 * time.Second
	var all sync.WaitGroup
	for range runs {
		all.Go(func() { f.expect(job, host, `["u"]`) })
	}
	all.Wait()
}

func TestRunsThatOutgrowTheBudgetTogetherAllFinish(t *testing.T) {
	f := setUp(t, Config{MemoryBudget: MinMemoryBudget})
	job := f.job(goProbe, `{"do":"remember","n":70,"urls":["u"]}`)
	var holding atomic.Int32
	host := mockHost(func(context.Context, string) {
		if n := holding.Add(1); n*70<<20 > MinMemoryBudget {
			t.Errorf("%d runs hold 70 MiB each", n)
		}
		time.Sleep(50 * time.Millisecond)
		holding.Add(-1)
	})
	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() {
			own := job
			own.Package = fmt.Sprint(i % 3)
			f.expect(own, host, `{"kept":70,"runs":1}`)
		})
	}
	all.Wait()
}

func TestOnePackageCannotTakeAllMemory(t *testing.T) {
	f := setUp(t, Config{MemoryBudget: 2 * MinMemoryBudget})
	stuck := mockHost(func(ctx context.Context, _ string) { <-ctx.Done() })
	f.occupy(f.job(goProbe, `{"do":"remember","n":50,"urls":["u"]}`), stuck, 20, 1)
	testkit.Eventually(t, "the package has all it can get", func() bool {
		return f.inspect(func(s *scheduler) bool { return len(s.memoryQueue) > 0 && s.freeTurns == f.config.Turns })
	})
	f.expect(f.job(goProbe, `{"do":"remember","n":20}`), nil, `{"kept":20,"runs":1}`)
}

func TestARunThatHasBegunGoesBeforeOneThatHasNot(t *testing.T) {
	s := newScheduler(1, 2*reserveBytes)
	var holder, unbegun, begun usage
	for _, u := range []*usage{&holder, &unbegun, &begun} {
		s.join(u, owner{"a", "p"})
		s.requestTurn(u, false, u == &begun)
	}
	if s.endTurn(&holder, 0); len(begun.granted) != 1 || len(unbegun.granted) != 0 {
		t.Error("the turn went to the run that has not begun")
	}
}
