package dispatch

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// world is a scheduler on simulated time, whose runs each take a second unless run is set.
type world struct {
	*Scheduler
	t      *testing.T
	policy Policy
	run    func(ctx context.Context, job Job) Next
	paused atomic.Bool
	offset atomic.Int64

	mu      sync.Mutex
	started []string
}

func simulate(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, run: func(ctx context.Context, _ Job) Next { return sleep(ctx, time.Second) }}
		w.Scheduler = Start(Config{
			Now: func() time.Time { return time.Now().Add(time.Duration(w.offset.Load())) }, Accounts: func() int { return 2 },
			Policy: func(Queue) Policy { return w.policy }, MayStart: func(int) bool { return !w.paused.Load() },
			Run: func(ctx context.Context, queue Queue, job Job) Next {
				w.mu.Lock()
				w.started = append(w.started, fmt.Sprint(queue.Webhook, job.Delivery))
				w.mu.Unlock()
				return w.run(ctx, job)
			},
		})
		defer w.Stop()
		test(w)
	})
}

func sleep(ctx context.Context, length time.Duration) Next {
	select {
	case <-time.After(length):
		return Next{}
	case <-ctx.Done():
		return Next{Again: time.Now()}
	}
}

// in names the queue of a webhook, whose package is the webhook's first letter.
func in(webhook string) Queue {
	return Queue{Account: webhook[:1], Package: webhook[:1], Webhook: webhook}
}

func (w *world) add(webhook string, first, last uint64) {
	for delivery := first; delivery <= last; delivery++ {
		w.Add(in(webhook), Job{Delivery: delivery})
	}
}

// after lets time pass, and returns the jobs that have started since it was last called.
func (w *world) after(length time.Duration) []string {
	time.Sleep(length)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	started := w.started
	w.started = nil
	return started
}

func (w *world) expect(length time.Duration, want string) {
	w.t.Helper()
	if got := strings.Join(w.after(length), " "); got != want {
		w.t.Fatalf("after %v more, %q started, and not %q", length, got, want)
	}
}

func TestAnOrderedQueueRunsOneAtATimeAndIsThenForgotten(t *testing.T) {
	simulate(t, func(w *world) {
		w.policy.Concurrency = 1
		w.add("a", 1, 3)
		w.expect(0, "a1")
		w.expect(time.Second, "a2")
		w.expect(time.Minute, "a3")
		if len(w.queues)+len(w.packages)+len(w.turns)+w.usedSlots != 0 {
			t.Errorf("something is left: %v %v %v %d", w.queues, w.packages, w.turns, w.usedSlots)
		}
	})
}

func TestAFloodTakesHalfOfTheSlotsAndOthersStillStart(t *testing.T) {
	simulate(t, func(w *world) {
		w.add("a", 1, 5000)
		if started := len(w.after(0)); started != slots/2 {
			t.Fatalf("%d started", started)
		}
		for _, webhook := range strings.Split("bcdefghijklmnop", "") {
			w.add(webhook, 1, 5000)
		}
		w.after(0)
		w.add("z", 1, 1)
		w.expect(0, "z1")
	})
}

func TestALargeBodyTakesMoreSlots(t *testing.T) {
	simulate(t, func(w *world) {
		for delivery := range uint64(100) {
			w.Add(in("a"), Job{Delivery: delivery, Bytes: 15 * slotBytes})
		}
		if started := len(w.after(0)); started != slots/2/16 {
			t.Fatalf("%d started", started)
		}
	})
}

func TestTheWebhooksOfAPackageTakeTurns(t *testing.T) {
	simulate(t, func(w *world) {
		w.paused.Store(true)
		w.add("a-flood", 1, 5000)
		w.add("a-quiet", 1, 10)
		w.expect(time.Minute, "")
		w.paused.Store(false)
		if started := strings.Join(w.after(tick), " "); strings.Count(started, "quiet") != 10 {
			t.Fatalf("these started: %s", started)
		}
	})
}

func TestAJobWaitsUntilItIsDue(t *testing.T) {
	simulate(t, func(w *world) {
		w.run = func(context.Context, Job) Next { return Next{Again: time.Now().Add(time.Hour)} }
		w.Add(in("a"), Job{Delivery: 1, Due: time.Now().Add(time.Minute).UnixMilli()})
		w.add("a", 2, 2)
		w.expect(time.Minute-tick, "a2")
		w.expect(2*tick, "a1")
		w.expect(58*time.Minute, "")
		w.expect(3*time.Minute, "a2 a1")
	})
}

func TestADrainStartsOnlyWhatACallerWaitsFor(t *testing.T) {
	simulate(t, func(w *world) {
		w.policy.Concurrency = 1
		w.add("a", 1, 2)
		w.expect(0, "a1")
		w.add("b", 1, 2)
		w.Add(in("b"), Job{Delivery: 3, Awaited: true})
		w.add("b", 4, 4)
		began := time.Now()
		if <-w.Drain(); time.Since(began) != time.Second {
			t.Errorf("the runs under way took %v", time.Since(began))
		}
		<-w.Idle()
		if w.expect(0, "b1 b2 b3"); time.Since(began) != 3*time.Second {
			t.Errorf("the drain took %v", time.Since(began))
		}
		w.expect(time.Hour, "")
	})
}

func TestStopCancelsTheRuns(t *testing.T) {
	simulate(t, func(w *world) {
		w.add("a", 1, 300)
		began := time.Now()
		if w.Stop(); time.Since(began) != 0 || len(w.after(time.Hour)) != 300 {
			t.Error("Stop waited for the runs, or they began again")
		}
	})
}

func TestAnOrderedQueueWaitsForAJobThatBacksOff(t *testing.T) {
	simulate(t, func(w *world) {
		w.policy.Concurrency = 1
		w.run = func(_ context.Context, job Job) Next {
			if job.Delivery == 1 && job.Due == 0 {
				return Next{Again: time.Now().Add(time.Hour)}
			}
			return Next{}
		}
		w.add("a", 1, 3)
		w.expect(time.Minute, "a1")
		w.Hasten("b")
		w.expect(time.Minute, "")
		w.Hasten("a")
		w.expect(0, "a1 a2 a3")
	})
}

func TestPacedJobsStartAtThePaceAndOthersAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.policy.Pace = 130 * time.Millisecond // not a multiple of the tick
		for delivery := range uint64(2000) {
			w.Add(in("a"), Job{Delivery: delivery, Paced: true})
		}
		w.add("b", 1, 100)
		if started := len(w.after(130 * time.Second)); started < 100+1000 || started > 100+1002 {
			t.Errorf("%d started", started)
		}
	})
}

func TestAStalledQueueTriesOneJobASecondUntilItRuns(t *testing.T) {
	simulate(t, func(w *world) {
		var mended atomic.Bool
		w.run = func(ctx context.Context, _ Job) Next {
			sleep(ctx, time.Millisecond)
			return Next{Stalled: !mended.Load()}
		}
		w.add("a", 1, 100)
		w.after(tick)
		w.expect(3500*time.Millisecond, "a1 a1 a1")
		mended.Store(true)
		if started := len(w.after(2 * time.Second)); started != 100 {
			t.Errorf("%d started", started)
		}
	})
}

func TestAWithdrawnJobKeepsItsPlace(t *testing.T) {
	simulate(t, func(w *world) {
		w.policy.Concurrency = 1
		w.add("a", 1, 3)
		w.expect(0, "a1")
		jobs, resume := w.Withdraw(in("a"), map[uint64]bool{1: true, 2: true}, true)
		if w.expect(time.Minute, ""); len(jobs) != 2 || w.Running() != 0 {
			t.Fatalf("got %v, with %d running", jobs, w.Running())
		}
		w.add("a", 2, 2)
		resume()
		w.expect(time.Minute, "a2 a3")
	})
}

func TestAnAccountWithManyPackagesLeavesSlotsForAnother(t *testing.T) {
	simulate(t, func(w *world) {
		for pkg := range 10 {
			for delivery := range uint64(1000) {
				w.Add(Queue{Account: "flood", Package: fmt.Sprint(pkg)}, Job{Delivery: delivery})
			}
		}
		flood := len(w.after(0))
		w.add("a", 1, 1000)
		if other := len(w.after(0)); flood > slots/2+10 || other < slots/5 {
			t.Errorf("the flood has %d runs, and the other account %d", flood, other)
		}
	})
}

func TestAClockThatIsSetBackMakesEveryJobDue(t *testing.T) {
	simulate(t, func(w *world) {
		w.offset.Store(int64(365 * 24 * time.Hour))
		w.Add(in("a"), Job{Delivery: 1, Due: w.config.Now().Add(time.Minute).UnixMilli()})
		w.expect(time.Second, "")
		w.offset.Store(0)
		w.expect(time.Second, "a1")
	})
}
