package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestSpinnersEachGetTheirDeadlineAndNoMore(t *testing.T) {
	const spinners, timeout = 8, 100 * time.Millisecond
	f := setUp(t, Config{Turns: 1})
	job := f.job("zoo/loop.wat", "{}")
	job.Timeout = timeout
	before := time.Now()
	var all sync.WaitGroup
	for range spinners {
		all.Go(func() {
			if got := f.run(job, nil); got.Failure != domain.FailureTimeout || got.Duration > 2*timeout {
				t.Errorf("%q after %v", got.Failure, got.Duration)
			}
		})
	}
	if all.Wait(); time.Since(before) < spinners*timeout/2 {
		t.Errorf("all had ended after %v, so they were charged for each other's turns", time.Since(before))
	}
}

func TestAGuestThatComputesWhileItsCallWaitsIsStopped(t *testing.T) {
	f := setUp(t, Config{})
	job := f.job(goProbe, `{"do":"spin-beside-fetch","urls":["u"]}`)
	job.Timeout = 100 * time.Millisecond
	got := f.run(job, mockHost(func(ctx context.Context, _ string) {
		executor.SetWaiting(ctx, true)
		<-ctx.Done()
	}))
	if got.Failure != domain.FailureTimeout {
		t.Errorf("got %+v", got)
	}
}

// lockingHost has one lock, which a run takes with its first storage call and keeps until it is reset or unlocks.
type lockingHost struct {
	lock   chan struct{}
	locked bool
	before func() // is called once the lock is taken
	resets *atomic.Int32
}

func (h *lockingHost) Reset() { h.resets.Add(1) }

func (h *lockingHost) Call(ctx context.Context, _ executor.Call) executor.Reply {
	if !h.locked {
		executor.SetWaiting(ctx, true)
		defer executor.SetWaiting(ctx, false)
		select {
		case h.lock <- struct{}{}:
			h.locked = true
			h.before()
		case <-ctx.Done():
		}
	}
	return executor.Reply{Meta: []byte("{}")}
}

func TestARunGivesUpTheReserveToTheHolderOfTheLockThatItWaitsFor(t *testing.T) {
	f := setUp(t, Config{MemoryBudget: MinMemoryBudget})
	holder, waiter := f.job(goProbe, `{"do":"lock-then-remember","text":"k","n":70}`), f.job(goProbe, "")
	waiter.Input = guesttest.Params(`{"do":"remember-then-lock","text":"k","n":70}`)
	lock, resets := make(chan struct{}, 1), &atomic.Int32{}
	var all sync.WaitGroup
	f.expect(holder, &lockingHost{lock: lock, resets: resets, before: func() {
		all.Go(func() { f.expect(waiter, &lockingHost{lock: lock, resets: resets, before: func() {}}, "1") })
		testkit.Eventually(t, "the other run has the reserve", func() bool {
			return f.inspect(func(s *scheduler) bool { return s.reserveUser != nil && s.reserveUser.mayHoldLocks.Load() })
		})
	}}, `{"kept":70,"runs":1}`)
	<-lock
	if all.Wait(); resets.Load() != 1 {
		t.Errorf("%d runs started again", resets.Load())
	}
}
