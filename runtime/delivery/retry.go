package delivery

import (
	"context"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Retry queues a failed delivery again, for the package's current version.
func (s *Service) Retry(ctx context.Context, actor string, position uint64) error {
	s.owning.Lock()
	defer s.owning.Unlock()
	if err := s.Projections.CatchUp(ctx, s.Projections.History); err != nil {
		return err
	}
	delivery, err := s.Projections.History.Delivery(position)
	if err != nil {
		return err
	}
	run, ran := delivery.Last.Data.(*domain.RunFinished)
	if !ran || delivery.Outcome != domain.Failed {
		return domain.Errorf(domain.CodeConflict, "%s is %s, and only a delivery whose run failed can be retried", delivery.ID, delivery.Outcome)
	}
	kept, err := KeptPayload(s.Store, delivery.Last)
	if err != nil {
		return err
	}
	release, webhook := s.live(run.Package, run.Webhook)
	if webhook == nil || kept.Params != (webhook.InputMode == manifest.Params) {
		return domain.Errorf(domain.CodeConflict, "%s cannot be retried: its webhook has since been removed, or has another inputMode", delivery.ID)
	}
	entry, body := eventstore.NewEntry(delivery.First), seal(nil, kept)
	entry.Attempt, entry.Version = run.Attempt+1, release.Version
	return s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
		holder, taken, err := holderOf(state, run.Handle, run.Idempotency, tx.Now())
		if err = errors.Join(err, s.Store.Disk.Room(), s.backlog.room(run.Package, s.MaxBacklog)); err != nil {
			return err
		}
		if taken && holder.Delivery != position {
			return domain.Errorf(domain.CodeConflict, "%s cannot be retried: the sender has since delivered it again, as %s", delivery.ID, domain.DeliveryID(holder.Delivery))
		}
		if state.Catalog.Packages.ByID(run.Package) == nil {
			return errPackageRemoved
		}
		data := requeued(entry)
		data.Manual = true
		tx.Append(entry.Account, actor, data)
		s.enqueue(tx, entry, body, false)
		return nil
	})
}

// KeptPayload returns the payload that was kept with a RunFinished, or says why there is none.
func KeptPayload(store *eventstore.Store, run *domain.Event) (domain.Payload, error) {
	encoded, found, err := store.Vault.Kept(run, eventstore.KeptPayload)
	if err != nil {
		return domain.Payload{}, err
	}
	if !found {
		data := run.Data.(*domain.RunFinished)
		cause := `was not kept: set "retainDays" on the webhook to keep the bodies of later deliveries`
		if !data.KeptUntil.IsZero() {
			cause = `has expired: raise "retainDays" on the webhook to keep the bodies of later deliveries for longer`
		}
		return domain.Payload{}, domain.Errorf(domain.CodeConflict, "the body of %s %s", domain.DeliveryID(data.Delivery), cause)
	}
	return domain.DecodePayload(encoded), nil
}
