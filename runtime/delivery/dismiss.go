package delivery

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Dismiss cancels deliveries that are waiting, queued or running, drops the bodies of those that failed, and reports on each
// with nil or the conflict that refused it.
func (s *Service) Dismiss(ctx context.Context, actor string, positions []uint64, report func(refusal error)) error {
	plan := func(d subject) (change, error) { return s.planDismissal(actor, d) }
	return s.serve(ctx, request{actor: actor, interrupts: true, plan: plan, report: report}, positions)
}

func (s *Service) planDismissal(actor string, d subject) (change, error) {
	if !d.CanBeDismissed() {
		return nil, d.refuse("is %s, and only a delivery that is queued or waiting, or whose run failed can be dismissed", d.Outcome)
	}
	if d.Outcome == domain.Queued && d.entry == nil {
		return nil, d.refuse("has only just been queued: try again")
	}
	received := d.First.Data.(*domain.DeliveryReceived)
	return func(tx *eventstore.Tx, _ *projections.WriterState) error {
		tx.Append(d.First.Account, actor, &domain.DeliveryDismissed{
			Target: received.Target, Delivery: d.First.Position, Idempotency: received.Idempotency, From: d.Outcome,
		})
		switch {
		case d.Outcome == domain.Queued:
			tx.Dequeue(d.entry)
			s.backlog.addQueued(d.entry, -1)
			tx.OnDurable(func() { s.callers.tell(dismissed(d.First.Position)) })
		case d.Outcome == domain.Waiting && d.entry != nil:
			s.waiting.Remove(tx, d.entry)
			tx.Dequeue(d.entry)
		case d.entry != nil:
			s.dropFailed(tx, d.failed())
		}
		return nil
	}, nil
}
