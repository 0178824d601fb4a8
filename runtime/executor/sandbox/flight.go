package sandbox

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// flight is a run that a child has been given.
type flight struct {
	process *process
	id      uint64
	ctx     context.Context
	host    executor.Host // nil if the run may make no host call
	records bool
	duePing int64
	// landed gets the outcome, or is closed if the child died, by whoever takes the flight out of the map.
	landed chan []byte

	mu     sync.Mutex
	calls  *callGroup // nil until the first host call
	resets int
	over   bool
}

// callGroup is the host calls of one attempt at a run.
type callGroup struct {
	ctx    context.Context
	cancel context.CancelFunc
	open   chan struct{} // closed once the attempt before has been cleared away
	active sync.WaitGroup
	weight atomic.Int64
}

func (g *callGroup) stop() {
	if g != nil {
		g.cancel()
		g.active.Wait()
	}
}

// execute gives the child a run or a check. If the child ends first, the error is a *death. No host call
// is in flight when it returns.
func (p *process) execute(ctx context.Context, kind link.Kind, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return executor.Outcome{}, err
	}
	f := &flight{process: p, ctx: ctx, records: run.Record, landed: make(chan []byte, 1)}
	if run.Replay == nil {
		f.host = host
	}
	if !p.add(f, run) {
		return executor.Outcome{}, p.death
	}
	defer f.finish()
	p.out.Send(ctx, link.Header{Kind: kind, Run: f.id}, func(out []byte) []byte { return wire.AppendRun(out, run) })
	select {
	case <-ctx.Done():
		p.remove(f.id)
		p.out.Signal(link.Header{Kind: kindCancel, Run: f.id})
		return executor.Outcome{}, ctx.Err()
	case message, answered := <-f.landed:
		if answered {
			outcome, err := wire.ParseOutcome(message)
			if err == nil {
				return outcome, nil
			}
			p.condemn(err)
		}
		<-p.ended
		return executor.Outcome{}, p.death
	}
}

func (p *process) add(f *flight, run *executor.Run) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flights == nil {
		return false
	}
	p.lastRun++
	f.id, f.duePing = p.lastRun, p.pings+int64(run.Timeout/p.config.pingEvery)+overduePings
	p.flights[f.id] = f
	p.modules[run.Program.Module] = run.Program
	if run.Program.Script != "" {
		p.modules[run.Program.Script] = run.Program
	}
	return true
}

func (p *process) remove(id uint64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, present := p.flights[id]
	delete(p.flights, id)
	return present
}

func (f *flight) finish() {
	f.mu.Lock()
	f.over = true
	f.mu.Unlock()
	f.calls.stop()
}

func (f *flight) newGroup() *callGroup {
	group := &callGroup{open: make(chan struct{})}
	group.ctx, group.cancel = context.WithCancel(f.ctx)
	return group
}

// call starts to answer a host call.
func (f *flight) call(number uint32, message []byte) error {
	call, err := wire.ParseCall(message)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.over {
		return nil
	}
	if f.calls == nil {
		f.calls = f.newGroup()
		close(f.calls.open)
	}
	group, weight := f.calls, callWeight(len(call.Args)+len(call.Body))
	if group.weight.Add(weight) > callWindow {
		return errors.New("too many host calls at once")
	}
	group.active.Go(func() {
		<-group.open
		reply := executor.Reply{Error: "this run may make no host call"}
		if f.host != nil && group.ctx.Err() == nil {
			reply = f.host.Call(group.ctx, call)
		}
		if group.ctx.Err() != nil {
			return // The guest must not act on the failure of a call that was cut short.
		}
		f.process.out.Send(group.ctx, link.Header{Kind: kindReply, Run: f.id, Call: number}, func(out []byte) []byte {
			group.weight.Add(-weight) // before the child can see the reply and call again
			return wire.AppendReply(out, reply)
		})
	})
	return nil
}

// reset passes on Host.Reset, after the calls made so far and before any that follow.
func (f *flight) reset() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.resets++; f.resets > maxResets {
		return errors.New("a run that starts again without end")
	}
	if f.over || f.host == nil {
		return nil
	}
	old, next := f.calls, f.newGroup()
	f.calls = next
	next.active.Go(func() {
		old.stop()
		f.host.Reset()
		close(next.open)
	})
	return nil
}
