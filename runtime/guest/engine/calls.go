package engine

import (
	"bytes"
	"context"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

const (
	// maxPendingCalls and maxPendingBytes bound the calls whose replies a guest has not taken.
	maxPendingCalls = 4096
	maxPendingBytes = 32 << 20
	// maxActiveCalls of them are with the host at once. The others wait in order.
	maxActiveCalls = 16
	maxOpBytes     = 64
	// callOverheadBytes is what a pending call is charged besides its content.
	callOverheadBytes = 256
)

// Forever is the moment to give Wait when there is no timer.
const Forever = time.Duration(math.MaxInt64)

// call is one host call, from its start until the guest takes its reply.
type call struct {
	id      uint32
	request executor.Call
	reply   executor.Reply
	// size and replySize are what the run is charged for it.
	size, replySize int
	active          bool
	digest          digest // set if the run is recorded or replayed
}

// Storage calls go to the host one at a time, so that they take effect in the order in which they were made.
func (c *call) ordered() bool { return strings.HasPrefix(c.request.Op, "storage.") }

// calls are the host calls of a run.
type calls struct {
	host    executor.Host
	lastID  uint32
	pending []*call // not yet answered, oldest first
	bytes   int
	arrived *call // answered, and not yet taken
	// lastReplySize stays charged until the next reply, since a driver may still hold this one.
	lastReplySize int
	answered      chan *call
	ctx           context.Context
	cancel        context.CancelFunc
	active        sync.WaitGroup
	// waiting counts the active calls that wait for other runs.
	waiting        atomic.Int32
	waitingChanged chan struct{}
}

func (cs *calls) observeWaiting(waiting bool) {
	if waiting {
		cs.waiting.Add(1)
	} else {
		cs.waiting.Add(-1)
	}
	select {
	case cs.waitingChanged <- struct{}{}:
	default:
	}
}

// StartCall begins a host call and returns its id, which is above zero. It copies the request.
// Calls that are still pending when the run ends are cancelled.
func (in *Instance) StartCall(request executor.Call) uint32 {
	r, cs := in.run, &in.run.calls
	size := len(request.Args) + len(request.Body)
	if size > executor.MaxCallBytes || len(request.Op) > maxOpBytes {
		r.abort(faultf(domain.FailureBadHostCall, "a host call is over the limit of %d bytes", executor.MaxCallBytes))
	}
	size += callOverheadBytes
	if len(cs.pending) >= maxPendingCalls || cs.bytes+size > maxPendingBytes {
		r.abort(faultf(domain.FailureBadHostCall, "more than %d host calls or %d MiB are pending", maxPendingCalls, maxPendingBytes>>20))
	}
	r.charge(size)
	cs.bytes += size
	cs.lastID++
	request.Args, request.Body = bytes.Clone(request.Args), bytes.Clone(request.Body)
	c := &call{id: cs.lastID, request: request, size: size}
	if r.world.recorder != nil || r.world.replayer != nil {
		c.digest = digestOf(request)
	}
	cs.pending = append(cs.pending, c)
	r.launch()
	return c.id
}

// Pending returns how many calls have been started whose replies Wait has not yet returned.
func (in *Instance) Pending() int {
	if in.run.calls.arrived != nil {
		return len(in.run.calls.pending) + 1
	}
	return len(in.run.calls.pending)
}

// Wait returns the next reply, or id 0 once Monotonic has reached until. Other runs use the processor meanwhile.
// To wait Forever with no call pending ends the run as never settled.
func (in *Instance) Wait(until time.Duration) (id uint32, reply executor.Reply) {
	if !in.run.poll(until, true) {
		return 0, reply
	}
	c := in.run.calls.arrived
	in.run.calls.arrived = nil
	return c.id, c.reply
}

// poll waits until the guest's clock reaches until or, if replies are wanted, one has arrived.
func (r *execution) poll(until time.Duration, replies bool) (arrived bool) {
	cs, w := &r.calls, &r.world
	if replies && cs.arrived != nil {
		return true
	}
	replies = replies && len(cs.pending) > 0
	if until == Forever && !replies {
		r.abort(faultf(domain.FailureNeverSettled, "the guest waits, with no timer set and no host call pending"))
	}
	r.spend(hostCallFuel)
	var c *call
	switch {
	case w.starting:
		if replies {
			c = cs.pending[0]
			c.reply.Error = "host calls cannot be made while the module starts: make them in the handler"
		}
	case w.replayer != nil:
		var fault *Fault
		if c, fault = w.replayer.wait(cs.pending, replies, until-w.base, until != Forever); fault != nil {
			r.abort(fault)
		}
	default:
		c = r.receive(until, replies)
		if replies {
			w.recorder.wait(c)
		}
	}
	if c == nil {
		w.elapsed = max(w.elapsed, until-w.base)
		return false
	}
	cs.pending, cs.arrived = without(cs.pending, c), c
	cs.bytes -= c.size
	r.engine.scheduler.returnMemory(&r.usage, c.size+cs.lastReplySize)
	cs.lastReplySize = c.replySize
	r.launch()
	return true
}

// receive really waits. It returns nil when the time has come.
func (r *execution) receive(until time.Duration, replies bool) *call {
	var answered chan *call
	if replies {
		answered = r.calls.answered
	}
	select {
	case c := <-answered:
		return c
	default:
	}
	var moment time.Time
	if until != Forever {
		if moment = r.began.Add(until - r.world.base); !moment.After(time.Now()) {
			return nil
		}
	}
	return r.park(answered, moment)
}

// launch hands the host as many of the pending calls as it may have.
func (r *execution) launch() {
	cs := &r.calls
	if r.world.starting || r.world.replayer != nil {
		return
	}
	if cs.answered == nil {
		cs.answered, cs.waitingChanged = make(chan *call, maxActiveCalls), make(chan struct{}, 1)
		cs.ctx, cs.cancel = context.WithCancel(executor.ObserveWaiting(r.ctx, cs.observeWaiting))
	}
	active, inOrder := 0, false
	for _, c := range cs.pending {
		if c.active {
			active++
		}
	}
	for _, c := range cs.pending {
		behind := inOrder && c.ordered()
		inOrder = inOrder || c.ordered()
		if c.active || behind || active == maxActiveCalls {
			continue
		}
		if c.active = true; c.ordered() {
			r.usage.mayHoldLocks.Store(true)
		}
		active++
		r.send(c)
	}
}

// send hands a call to the host. If that answers at once, the guest keeps its turn and its place in the caches.
func (r *execution) send(c *call) {
	cs := &r.calls
	if cs.host == nil {
		r.answer(c, executor.Reply{Error: "this run may make no host calls"})
		return
	}
	if prompt, ok := cs.host.(executor.PromptHost); ok {
		if reply, answered := prompt.CallAtOnce(cs.ctx, c.request); answered {
			r.answer(c, reply)
			return
		}
	}
	cs.active.Go(func() { r.answer(c, cs.host.Call(cs.ctx, c.request)) })
}

// answer never waits, since the channel has room for every active call.
func (r *execution) answer(c *call, reply executor.Reply) {
	c.reply, c.replySize = reply, len(reply.Error)+len(reply.Meta)+len(reply.Body)
	r.engine.scheduler.noteMemory(&r.usage, c.replySize)
	r.calls.answered <- c
}

// stop returns once the host has no call of this run.
func (cs *calls) stop() {
	if cs.cancel != nil {
		cs.cancel()
		cs.active.Wait()
	}
}
