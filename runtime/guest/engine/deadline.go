package engine

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// A run's deadline counts its own time: what it computes, what it sleeps, and what its host calls take. Time that
// it loses to other runs is excused: waiting for a turn or for memory, being kept off the processor by the system
// during a turn, and being idle while one of its host calls waits for another run. So load makes a run slower, and
// never makes it time out. A run that has the engine to itself has nobody to lose its turns to, and is stopped
// by the wall clock.

// deadlockCheck is how often a run that waits for other runs' locks looks whether they wait for its memory.
const deadlockCheck = time.Second

// deadlock ends a run that has to give up its memory. It starts again once the run that it gave way to has ended.
type deadlock struct{ resolved <-chan struct{} }

func (deadlock) Error() string { return "the run waits for a lock whose holder waits for its memory" }

// begin starts the guest's clock and gives it fuel.
func (r *execution) begin(timeout time.Duration) {
	r.timeout, r.began, r.excused = timeout, time.Now(), 0
	r.in.fuel.Set(fuelPerCheck)
}

func (r *execution) ownTime() time.Duration { return max(0, time.Since(r.began)-r.excused) }

// checkDeadline ends a run whose time is up, and otherwise returns how much it has left.
func (r *execution) checkDeadline() time.Duration {
	left := r.timeout - r.ownTime()
	if left <= 0 {
		r.abort(faultf(domain.FailureTimeout, "the guest was still running after %v", r.timeout))
	}
	return left
}

// check lets others go first once the run's time slice is used, and then ends a run that should be over.
func (r *execution) check() {
	r.chargeExtras()
	if time.Since(r.turn.began) < timeSlice {
		return
	}
	r.checkWanted()
	r.endTurn(true)
	r.checkDeadline()
	r.takeTurn()
}

func (r *execution) checkWanted() {
	if err := r.ctx.Err(); err != nil {
		r.abort(err)
	}
	if r.engine.ctx.Err() != nil {
		r.abort(executor.ErrClosed)
	}
}

// turn is a stretch in which a run may compute.
type turn struct {
	began time.Time // zero without a turn
	// A long run's turns are measured by the processor time of its thread. That takes system calls, which a
	// run that ends within one time slice is spared.
	long      bool
	threadCPU time.Duration
}

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Linux and macOS both have this clock.
	return time.Duration(now.Nano())
}

func (r *execution) takeTurn() {
	long := r.busy >= timeSlice
	if !r.engine.scheduler.requestTurn(&r.usage, long, r.busy > 0) {
		if err := r.awaitGrant(); err != nil {
			if r.engine.scheduler.withdraw(&r.usage) {
				r.turn = turn{began: time.Now()}
			}
			r.abort(err)
		}
	}
	if r.turn = (turn{began: time.Now(), long: long}); long {
		runtime.LockOSThread()
		r.turn.threadCPU = threadCPU()
	}
}

// endTurn hands the turn on, if the run has one. Guest code cannot be preempted, so a run that is going to ask for
// another yields to the process's other goroutines. That comes first, because Go would run the guest that is
// handed the turn ahead of them.
func (r *execution) endTurn(yield bool) {
	if r.turn.began.IsZero() {
		return
	}
	took := time.Since(r.turn.began)
	if r.turn.long {
		took = threadCPU() - r.turn.threadCPU
		runtime.UnlockOSThread()
	}
	if yield {
		runtime.Gosched()
	}
	if solo := r.engine.scheduler.endTurn(&r.usage, took); !solo && (yield || r.turn.long) {
		r.excused += time.Since(r.turn.began) - took
	}
	r.busy, r.turn = r.busy+took, turn{}
}

// awaitGrant waits for the turn or the memory that the run has asked for.
func (r *execution) awaitGrant() error {
	since := time.Now()
	select {
	case <-r.usage.granted:
		r.excused += time.Since(since)
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	case <-r.engine.ctx.Done():
		return executor.ErrClosed
	}
}

// awaitReply returns the next of replies, or nil at a moment that is zero for never.
func (r *execution) awaitReply(replies <-chan *call, until time.Time) (answered *call) {
	if r.timer == nil {
		r.timer = time.NewTimer(Forever)
	}
	defer r.timer.Stop()
	for answered == nil {
		since, limit, excused := time.Now(), r.checkDeadline(), r.calls.waiting.Load() > 0
		if excused {
			limit = deadlockCheck
		}
		if !until.IsZero() {
			if limit = min(limit, until.Sub(since)); limit <= 0 {
				return nil
			}
		}
		r.timer.Reset(limit)
		select {
		case answered = <-replies:
		case <-r.calls.waitingChanged:
		case <-r.timer.C:
			if excused && limit == deadlockCheck {
				if holderLeft := r.engine.scheduler.starvedLockHolder(&r.usage); holderLeft != nil {
					r.abort(deadlock{holderLeft})
				}
			}
		case <-r.ctx.Done():
			r.checkWanted()
		case <-r.engine.ctx.Done():
			r.checkWanted()
		}
		if excused {
			r.excused += time.Since(since)
		}
	}
	return answered
}
