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
	host            executor.Host // nil if the run may make no host call
	maxOutcomeBytes int
	timeout, age    time.Duration // under the client's lock
	// last gets the frame that ends the run, or is closed if the connection ends first.
	last chan frame

	mu     sync.Mutex
	calls  *callGroup // nil until the first host call
	resets int
	over   bool
}

// callGroup is the host calls that a run has made since it last started.
type callGroup struct {
	ctx    context.Context
	cancel context.CancelFunc
	open   chan struct{} // closed once the group before it has ended, and the host has been reset
	active sync.WaitGroup
	weight atomic.Int64
	// storing says that a storage call is in flight.
	storing atomic.Bool
	promise promise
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
	a := &attempt{client: c, ctx: ctx, timeout: run.Timeout, last: make(chan frame, 1)}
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
	case <-ctx.Done():
		c.remove(id)
		c.Signal(Header{Kind: KindCancel, Run: id})
		return executor.Outcome{}, ctx.Err()
	case last := <-a.last:
		return c.decode(last)
	}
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
	return a.calls != nil && a.calls.weight.Load() > 0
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

func readCall(in *reader) (call executor.Call, err error) {
	payload, err := in.payload(nil, maxCallFrameBytes)
	if err != nil {
		return call, err
	}
	if call, err = wire.ParseCall(payload); err != nil {
		return call, violation("%w", err)
	}
	return call, nil
}

// write makes a promised write before the next frame is read, so that the run's outcome cannot pass it.
func (a *attempt) write(in *reader) error {
	call, err := readCall(in)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch group := a.calls; {
	case a.over:
	case group == nil || !group.promise.take(call):
		return violation("a write that was not promised")
	case a.host.Call(group.ctx, call).Error != "" && group.ctx.Err() == nil:
		return violation("a promised write that failed")
	}
	return nil
}

// call starts to answer a host call.
func (a *attempt) call(in *reader, request Header) error {
	call, err := readCall(in)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		return nil
	}
	if a.calls == nil {
		a.calls = a.newGroup()
		close(a.calls.open)
	}
	group := a.calls
	if group.weight.Add(callWeight(call)) > callWindow {
		return violation("too many host calls at once")
	}
	if call.IsStorage() && group.storing.Swap(true) {
		// The second could hold up a promised write, and with it the whole connection.
		return violation("two storage calls at once")
	}
	group.promise.take(call)
	group.active.Go(func() {
		<-group.open
		reply := executor.Reply{Error: "this run may make no host call"}
		if a.host != nil && group.ctx.Err() == nil {
			reply = a.host.Call(executor.ObserveWaiting(group.ctx, a.client.waitingSignaller(request.Request)), call)
		}
		if group.ctx.Err() != nil {
			return // The guest must not act on the failure of a call that was cut short.
		}
		if group.promise.note(call, reply); call.IsStorage() {
			group.storing.Store(false)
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
	next.active.Go(func() {
		old.stop()
		a.host.Reset()
		close(next.open)
	})
	return nil
}
