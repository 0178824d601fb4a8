package delivery

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Erase destroys all that is stored of deliveries but their events, and first dismisses any that is still to run. It
// reports on each with nil or the conflict that refused it.
func (s *Service) Erase(ctx context.Context, actor string, positions []uint64, report func(refusal error)) error {
	plan := func(d subject) (change, error) { return s.planErasure(actor, d) }
	return s.serve(ctx, request{actor: actor, interrupts: true, plan: plan, report: report}, positions)
}

func (s *Service) planErasure(actor string, d subject) (_ change, err error) {
	if err := d.RefuseErasure(); err != nil {
		return nil, err
	}
	var dismiss change
	if d.Outcome == domain.Queued || d.Outcome == domain.Waiting {
		if dismiss, err = s.planDismissal(actor, d); err != nil {
			return nil, err
		}
	}
	var kept eventstore.Shredding
	plan := func(run *domain.Event) error { return s.Store.Vault.PlanShredding(&kept, run) }
	if err := s.Projections.History.EachRun(d.Delivery, plan); err != nil {
		return nil, err
	}
	target, _ := domain.TargetOf(d.First.Data)
	return func(tx *eventstore.Tx, state *projections.WriterState) error {
		if dismiss != nil {
			if err := dismiss(tx, state); err != nil {
				return err
			}
		} else if d.entry != nil {
			s.dropFailed(tx, d.failed())
		}
		tx.Append(d.First.Account, actor, &domain.DeliveryErased{Target: target, Delivery: d.First.Position})
		tx.Shred(&kept)
		return nil
	}, nil
}
