package dispatch

import (
	"bytes"
	"context"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// maxRequeued is how many due retries one tick queues.
const maxRequeued = 4096

// requeueDue moves the tickets whose backoff is over to the end of their queues.
func (d *Dispatcher) requeueDue() error {
	type due struct {
		row eventstore.Key
		ticket
		received *domain.Event
	}
	var all []due
	err := d.Store.ScanHeld(delayedRows(), dueKey(d.Store.Now()), func(key eventstore.Key, row []byte) bool {
		all = append(all, due{row: bytes.Clone(key), ticket: decodeTicket(row)})
		return len(all) < maxRequeued
	})
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].received, err = d.Store.Event(all[i].Delivery)
	}
	if err != nil || len(all) == 0 {
		return err
	}
	return d.Store.Submit(func(tx *eventstore.Tx) error {
		for _, t := range all {
			t.Attempt++
			data := requeued(t.received, t.ticket, false)
			tx.Delete(t.row)
			tx.Hold(readyKey(data.Target, tx.Append(t.received.Account, "", data).Position), t.encode())
		}
		return nil
	})
}

func requeued(received *domain.Event, t ticket, manual bool) *domain.DeliveryRequeued {
	data := received.Data.(*domain.DeliveryReceived)
	return &domain.DeliveryRequeued{
		Target: data.Target, Delivery: t.Delivery, Attempt: int(t.Attempt), Version: int(t.Version), Claim: data.Claim, Manual: manual,
	}
}

// Retry queues a failed delivery again, for the package's current version.
func (d *Dispatcher) Retry(ctx context.Context, actor string, position uint64) error {
	d.retrying.Lock()
	defer d.retrying.Unlock()
	if err := d.Projections.CatchUp(ctx, d.Projections.History); err != nil {
		return err
	}
	delivery, err := d.Projections.History.Delivery(position)
	if err != nil {
		return err
	}
	run, ran := delivery.Last.Data.(*domain.RunFinished)
	if !ran || delivery.Outcome != domain.Failed {
		return domain.Errorf(domain.CodeConflict, "%s is %s, and only a delivery whose run failed can be retried", delivery.ID, delivery.Outcome)
	}
	kept, err := KeptPayload(d.Store, delivery.Last)
	if err != nil {
		return err
	}
	pkg, webhook := d.Projections.Catalog.Package(run.Package), d.declaration(run.Target)
	if pkg == nil || webhook == nil || kept.Params != (webhook.InputMode == manifest.Params) {
		return domain.Errorf(domain.CodeConflict, "%s cannot be retried: its webhook has since been removed, or has another inputMode", delivery.ID)
	}
	t := ticket{Delivery: position, Attempt: uint32(run.Attempt + 1), Version: uint32(pkg.Release.Version), Bytes: uint32(delivery.PayloadBytes)}
	var sealed []byte
	t.BodyKey, sealed = sealPayload(nil, kept)
	return d.Projections.Submit(func(tx *eventstore.Tx, head *projections.Head) error {
		holder, taken, err := holderOf(head, run.Handle, run.Claim, tx.Now())
		if err = errors.Join(err, d.Store.Room(), d.backlog.room(run.Package, d.MaxBacklog)); err != nil {
			return err
		}
		if taken && holder.Delivery != position {
			return domain.Errorf(domain.CodeConflict, "%s cannot be retried: the sender has since delivered it again, as %s", delivery.ID, domain.DeliveryID(holder.Delivery))
		}
		if head.Catalog.Packages.ByID(run.Package) == nil {
			return errPackageRemoved
		}
		d.enqueue(tx, tx.Append(delivery.First.Account, actor, requeued(delivery.First, t, true)), run.Target, t, sealed)
		return nil
	})
}

// KeptPayload returns the payload that was kept with a RunFinished, or says why there is none.
func KeptPayload(store *eventstore.Store, run *domain.Event) (domain.Payload, error) {
	encoded, found, err := store.Kept(run, eventstore.KeptPayload)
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
