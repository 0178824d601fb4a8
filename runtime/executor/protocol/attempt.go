package protocol

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// attempt is a run that has been sent on one connection.
type attempt struct {
	client          *Client
	ctx             context.Context
	cancel          context.CancelCauseFunc
	host            executor.Host // nil if the run may make no host call
	pkg             string
	mayGuess        bool
	maxOutcomeBytes int
	timeout, age    time.Duration // under the client's lock
	// last gets the frame that ends the run, or is closed if the connection ends first.
	last chan frame

	mu           sync.Mutex
	calls        *callGroup // nil until the first host call
	resets       int
	guessedBytes int // written only by the goroutine that reads
	over         bool
}

// callGroup is the host calls that a run has made since it last started.
type callGroup struct {
	ctx    context.Context
	cancel context.CancelFunc
	// open is closed once the group before it has ended, the host has been reset, and the guesses so far have been
	// confirmed or refuted. It is replaced under the attempt's lock.
	open   chan struct{}
	active sync.WaitGroup
	weight atomic.Int64
	// mayHoldLocks says that a storage call has come. It is under the attempt's lock.
	mayHoldLocks bool
}

// await waits for a channel, if there is one, for as long as the calls are wanted.
func (g *callGroup) await(done <-chan struct{}) {
	if done != nil {
		select {
		case <-done:
		case <-g.ctx.Done():
		}
	}
}

func (g *callGroup) stop() {
	if g != nil {
		g.cancel()
		g.active.Wait()
	}
}

// Do sends a KindRun or a KindCheck, under an id that is new to the connection, and returns what the Runner at
// the other end did. No host call is in flight when it returns.
func (c *Client) Do(
	ctx context.Context, kind Kind, id uint64, run *executor.Run, host executor.Host,
) (executor.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return executor.Outcome{}, err
	}
	a := &attempt{client: c, pkg: run.Package, mayGuess: run.MayGuess, timeout: run.Timeout, last: make(chan frame, 1)}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	defer a.cancel(nil)
	if run.Replay == nil {
		a.host = host
	}
	if a.maxOutcomeBytes = maxOutcomeFrameBytes; run.Record {
		a.maxOutcomeBytes += wire.MaxRecordingBytes
	}
	if !c.add(id, a, run.Program) {
		return executor.Outcome{}, ErrLost
	}
	defer a.finish()
	c.send(ctx, Header{Kind: kind, Run: id}, func(out []byte) []byte { return wire.AppendRun(out, run) })
	select {
	case <-a.ctx.Done():
		c.remove(id)
		c.Signal(Header{Kind: KindCancel, Run: id})
	case last := <-a.last:
		if last.kind != KindOutcome || a.confirmed() {
			return c.decode(last)
		}
	}
	return executor.Outcome{}, cmp.Or(ctx.Err(), context.Cause(a.ctx))
}

func (c *Client) decode(last frame) (executor.Outcome, error) {
	if last.kind != KindOutcome {
		return executor.Outcome{}, cmp.Or(last.err(), ErrLost)
	}
	outcome, err := wire.ParseOutcome(last.payload)
	if err != nil {
		c.abort(violation("%w", err))
		return executor.Outcome{}, ErrLost
	}
	return outcome, nil
}

// calling reports whether a host call is in flight.
func (a *attempt) calling() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls != nil && (a.calls.weight.Load() > 0 || !isClosed(a.calls.open))
}

func (a *attempt) finish() {
	a.mu.Lock()
	a.over = true
	a.mu.Unlock()
	a.calls.stop()
}

func (a *attempt) newGroup() *callGroup {
	group := &callGroup{open: make(chan struct{})}
	group.ctx, group.cancel = context.WithCancel(a.ctx)
	return group
}

// group returns the calls since the run last started. a.mu is held.
func (a *attempt) group() *callGroup {
	if a.calls == nil {
		a.calls = a.newGroup()
		close(a.calls.open)
	}
	return a.calls
}

func (a *attempt) answer(ctx context.Context, call executor.Call) executor.Reply {
	if a.host == nil || ctx.Err() != nil {
		return executor.Reply{Error: "this run may make no host call"}
	}
	return a.host.Call(ctx, call)
}

// call starts to answer a host call.
func (a *attempt) call(in *reader, request Header) error {
	payload, err := in.payload(nil, maxCallFrameBytes)
	if err != nil {
		return err
	}
	call, err := wire.ParseCall(payload)
	if err != nil {
		return violation("%w", err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		return nil
	}
	group := a.group()
	if group.weight.Add(callWeight(call)) > callWindow {
		return violation("too many host calls at once")
	}
	var guessesAhead <-chan struct{}
	if call.IsStorage() {
		guessesAhead, group.mayHoldLocks = a.client.order.last(a.pkg), true
	}
	open := group.open
	group.active.Go(func() {
		<-open
		group.await(guessesAhead)
		reply := a.answer(executor.ObserveWaiting(group.ctx, a.client.waitingSignaller(request.Request)), call)
		if group.ctx.Err() != nil {
			return // The guest must not act on the failure of a call that was cut short.
		}
		request.Kind = KindAnswer
		a.client.send(group.ctx, request, func(out []byte) []byte {
			group.weight.Add(-callWeight(call)) // before the other side can see the reply and call again
			return wire.AppendReply(out, reply)
		})
	})
	return nil
}

// reset passes on Host.Reset, after the calls made so far and before any that follow.
func (a *attempt) reset() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.resets++; a.resets > maxResets {
		return violation("a run that starts again without end")
	}
	if a.over || a.host == nil {
		return nil
	}
	old, next := a.calls, a.newGroup()
	a.calls = next
	open := next.open
	next.active.Go(func() {
		old.stop()
		a.host.Reset()
		close(open)
	})
	return nil
}
