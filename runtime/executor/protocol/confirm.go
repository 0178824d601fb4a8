package protocol

import (
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// confirm makes the calls whose replies the Service has guessed: see guess.go. The run's later calls and its outcome
// wait for that, and count for nothing if a guess was wrong.
func (a *attempt) confirm(in *reader, frame Header) error {
	payload, err := in.payload(nil, maxGuessedBytes-a.guessedBytes)
	if err != nil {
		return err
	}
	guesses, err := wire.ParseGuesses(payload)
	if err != nil {
		return violation("%w", err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		return nil
	}
	a.guessedBytes += max(len(payload), framingBytes)
	group := a.group()
	earlier, confirmed := group.open, make(chan struct{})
	group.open = confirmed
	ahead, placed := a.client.order.last(a.pkg), func() {}
	if isClosed(earlier) { // Otherwise it may be waiting for a lock, and must not hold up the lock's holder.
		placed = a.client.order.add(a.pkg)
	}
	before, done := a.client.order.follow(a.pkg, guesses, confirmed)
	if group.mayHoldLocks {
		before = nil // They could be waiting for one, and the host would not see that deadlock.
	}
	group.mayHoldLocks = true
	tellWaiting := a.client.waitingSignaller(frame.Request)
	ctx := executor.ObserveWaiting(group.ctx, func(waiting bool) {
		if placed(); frame.Request != 0 {
			tellWaiting(waiting)
		}
	})
	group.active.Go(func() {
		defer done()
		defer placed()
		<-earlier
		group.await(ahead)
		for _, other := range before {
			if !isClosed(other) {
				executor.SetWaiting(ctx, true)
				group.await(other)
				executor.SetWaiting(ctx, false)
			}
		}
		for _, guess := range guesses {
			if reply := a.answer(ctx, guess.Call); !sameReply(reply, guess.Reply) && ctx.Err() == nil {
				a.refute()
			}
		}
	})
	return nil
}

// refute ends a run that has guessed wrong.
func (a *attempt) refute() {
	if a.mayGuess {
		a.cancel(executor.ErrWrongGuess)
	} else {
		a.cancel(ErrLost)
		a.client.abort(violation("a wrong guess, in a run that may make none"))
	}
}

// confirmed waits for the guesses of a run that has ended, and reports whether they were all right.
func (a *attempt) confirmed() bool {
	a.mu.Lock()
	if a.guessedBytes == 0 {
		a.mu.Unlock()
		return true
	}
	group, open := a.calls, a.calls.open
	a.mu.Unlock()
	group.await(open)
	return a.ctx.Err() == nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
