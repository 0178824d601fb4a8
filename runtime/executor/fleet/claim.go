package fleet

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// claim is a ticket in a worker's hands, and the executor.Host of its run.
type claim struct {
	shift  *shift
	number uint64
	ticket jetstream.Msg
	cancel context.CancelFunc
}

// redeem does what a ticket stands for, and settles it with JetStream. If that word is lost, the ticket is
// only delivered again.
func (s *shift) redeem(ticket jetstream.Msg) {
	if len(ticket.Data()) != ticketBytes {
		_ = ticket.Term()
		return
	}
	ctx, cancel := context.WithCancel(s.pipe.ctx)
	defer cancel()
	s.mu.Lock()
	s.lastClaim++
	c := &claim{s, s.lastClaim, ticket, cancel}
	s.claims[c.number] = c
	s.mu.Unlock()

	answer, _ := s.ask(ctx, kindClaim, c.number, verbatim(ticket.Data()))
	if answer.Kind == kindRun || answer.Kind == kindCheck {
		if outcome, err := c.perform(ctx, answer); err == nil {
			s.out.Send(ctx, link.Header{Kind: kindOutcome, Run: c.number}, func(out []byte) []byte { return wire.AppendOutcome(out, &outcome) })
		} else if ctx.Err() == nil {
			s.pipe.abort(err)
		}
	}

	s.mu.Lock()
	delete(s.claims, c.number)
	s.mu.Unlock()
	switch {
	case s.pipe.ctx.Err() != nil:
		_ = ticket.Nak()
	case answer.Kind == kindHeld:
		_ = ticket.NakWithDelay(s.beat()) // It is wanted again if that attempt is lost.
	default:
		_ = ticket.Ack()
	}
}

func (c *claim) perform(ctx context.Context, order frame) (executor.Outcome, error) {
	run, err := wire.ParseRun(order.payload)
	if err != nil {
		return executor.Outcome{}, err
	}
	if order.Kind == kindRun {
		return c.shift.worker.sandbox.Execute(ctx, &run, c)
	}
	err = c.shift.worker.sandbox.Check(ctx, run.Program)
	if refused, ok := errors.AsType[*executor.RefusedError](err); ok {
		return executor.Outcome{Failure: domain.FailureInvalidModule, Detail: refused.Reason}, nil
	}
	if err != nil {
		return executor.Outcome{Failure: domain.FailureSandboxCrashed, Detail: err.Error()}, ctx.Err()
	}
	return executor.Outcome{Result: []byte("null")}, nil
}

// Call implements executor.Host.
func (c *claim) Call(ctx context.Context, call executor.Call) executor.Reply {
	answer, err := c.shift.ask(ctx, kindCall, c.number, func(out []byte) []byte { return wire.AppendCall(out, call) })
	var reply executor.Reply
	if err == nil {
		reply, err = wire.ParseReply(answer.payload)
	}
	if err != nil {
		return executor.Reply{Error: err.Error()}
	}
	return reply
}

// Reset implements executor.Host.
func (c *claim) Reset() { c.shift.out.Signal(link.Header{Kind: kindReset, Run: c.number}) }
