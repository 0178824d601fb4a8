package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// maxCallsInFlight is more host calls than a worker's sandbox lets one run have.
const maxCallsInFlight = 256

var errAttemptLost = errors.New("the worker's session ended")

// attempt is one worker's go at a job.
type attempt struct {
	session *session
	claim   link.Header
	// frames is what the worker says of it, in order. It is closed when the session ends.
	frames chan frame
	ended  chan struct{}
	landed bool // the outcome has come
}

// serve gives the worker the run and answers its host calls. None is in flight when it returns.
func (a *attempt) serve(ctx context.Context, kind link.Kind, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	a.session.answer(ctx, a.claim, kind, func(out []byte) []byte { return wire.AppendRun(out, run) })
	calls := hostCalls{session: a.session, host: host}
	defer calls.stop()
	for {
		var next frame
		var open bool
		select {
		case <-ctx.Done():
			return executor.Outcome{}, context.Cause(ctx)
		case next, open = <-a.frames:
		}
		var fault error
		switch {
		case !open:
			return executor.Outcome{}, errAttemptLost
		case next.Kind == kindCall:
			fault = calls.start(ctx, next)
		case next.Kind == kindReset && host != nil:
			calls.stop()
			host.Reset()
		case next.Kind == kindOutcome:
			var outcome executor.Outcome
			if outcome, fault = wire.ParseOutcome(next.payload); fault == nil {
				a.landed = true
				a.session.finished.Add(1)
				return outcome, nil
			}
		}
		if fault != nil {
			a.session.pipe.abort(fault)
			return executor.Outcome{}, errAttemptLost
		}
	}
}

// end makes the session deaf to the attempt, and stops the guest if it may still be running.
func (a *attempt) end() {
	a.session.forget(a)
	close(a.ended)
	if !a.landed {
		a.session.out.Signal(link.Header{Kind: kindCancel, Run: a.claim.Run})
	}
}

// hostCalls are the host calls that an attempt has in flight.
type hostCalls struct {
	session *session
	host    executor.Host // nil if the run may make none

	ctx    context.Context // nil until a call is started
	cancel context.CancelFunc
	active sync.WaitGroup
	count  atomic.Int32
}

func (h *hostCalls) start(ctx context.Context, question frame) error {
	call, err := wire.ParseCall(question.payload)
	if err != nil {
		return err
	}
	if h.count.Add(1) > maxCallsInFlight {
		return errors.New("too many host calls at once")
	}
	if h.ctx == nil {
		h.ctx, h.cancel = context.WithCancel(ctx)
	}
	h.active.Go(func() {
		defer h.count.Add(-1)
		reply := executor.Reply{Error: "this run may make no host call"}
		if h.host != nil {
			reply = h.host.Call(h.ctx, call)
		}
		// The guest must not act on the failure of a call that was cut short.
		if h.ctx.Err() == nil {
			h.session.answer(h.ctx, question.Header, kindReply, func(out []byte) []byte { return wire.AppendReply(out, reply) })
		}
	})
	return nil
}

func (h *hostCalls) stop() {
	if h.ctx != nil {
		h.cancel()
		h.active.Wait()
		h.ctx = nil
	}
}
