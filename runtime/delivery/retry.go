package delivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Retry runs deliveries again now, on their packages' live versions: those that failed, those that wait for their
// time, and those that were delivered and whose body is kept. It reports on each with nil or the conflict that
// refused it.
func (s *Service) Retry(ctx context.Context, actor string, positions []uint64, report func(refusal error)) error {
	plan := func(d subject) (change, error) { return s.planRetry(actor, d) }
	return s.serve(ctx, request{actor: actor, plan: plan, report: report}, positions)
}

func (s *Service) planRetry(actor string, d subject) (change, error) {
	if d.Outcome == domain.Queued {
		return s.planHastening(actor, d)
	}
	if d.Outcome == domain.Waiting {
		return s.planRunningNow(actor, d)
	}
	if !d.ErasedAt.IsZero() {
		return nil, d.refuse("cannot be retried: it has been erased")
	}
	run, ran := d.Last.Data.(*domain.RunFinished)
	if !ran {
		return nil, d.refuse("is %s, and only a delivery that has run can be retried", d.Outcome)
	}
	if run.Failure == domain.FailurePackageRemoved || s.Projections.Catalog.Package(d.PackageID) == nil {
		return nil, d.refuse("cannot be retried: its package has been removed")
	}
	setAside := d.entry != nil && s.Store.Now().Before(d.BodyKeptUntil)
	payload, err := s.payloadOf(d, setAside)
	if err != nil {
		return nil, err
	}
	entry := eventstore.NewEntry(d.First)
	entry.Attempt = run.Attempt + 1
	if entry.Version = s.liveVersion(entry, payload); entry.Version == 0 && run.Destination != "" {
		return nil, d.refuse("cannot be retried: its destination has since been removed")
	} else if entry.Version == 0 {
		return nil, d.refuse("cannot be retried: its webhook has since been removed, or has no export or another inputMode")
	}
	var body sealedBody
	if !setAside {
		body = seal(nil, payload.Body, payload)
	}
	return func(tx *eventstore.Tx, state *projections.WriterState) error {
		holder, taken, err := holderOf(state, run.Handle, run.Idempotency, tx.Now())
		if err = cmp.Or(err, s.Store.Disk.Room(), s.queueRoom(state, queueOf(entry.Account, entry.Target))); err != nil {
			return err
		}
		if err := d.checkHolder(holder, s.Store.Log.Epochs()); taken && err != nil {
			return err
		}
		tx.Append(entry.Account, actor, requeuedByOwner(entry, d.Outcome))
		if setAside {
			entry.BodyKey, entry.StoredBytes, entry.Steps = d.entry.BodyKey, d.entry.StoredBytes, d.entry.Steps
			entry.SharedBody, entry.SharedBytes = d.entry.SharedBody, d.entry.SharedBytes
			tx.Requeue(d.failed(), entry)
			s.backlog.addFailed(d.PackageID, -1)
			s.schedule(tx, entry, false)
			return nil
		}
		if d.entry != nil {
			s.dropFailed(tx, d.failed()) // it has expired, and the copy that retainDays keeps takes its place
		}
		s.enqueue(tx, entry, body, false)
		return nil
	}, nil
}

// planHastening ends a queued delivery's backoff, or its wait for the rate limit.
func (s *Service) planHastening(actor string, d subject) (change, error) {
	e := d.entry
	switch {
	case e == nil:
		return nil, d.refuse("is running")
	case e.RetryAt.IsZero() && !e.Paced:
		return nil, d.refuse("is queued, and runs in its turn")
	}
	payload, err := s.payloadOf(d, true)
	if err != nil {
		return nil, err
	}
	version := cmp.Or(s.liveVersion(e, payload), e.Version)
	return func(tx *eventstore.Tx, _ *projections.WriterState) error {
		s.backlog.addQueued(e, -1)
		if !e.RetryAt.IsZero() {
			e.Attempt, e.Version = e.Attempt+1, version
			tx.Append(e.Account, actor, requeuedByOwner(e, domain.Queued))
		}
		e.RetryAt, e.Paced, e.NotBefore = time.Time{}, false, time.Time{}
		tx.UpdateEntry(e)
		s.backlog.addQueued(e, 1)
		return nil
	}, nil
}

func requeuedByOwner(e *eventstore.Entry, from domain.Outcome) *domain.DeliveryRequeued {
	data := requeued(e)
	data.Manual, data.From = true, from
	return data
}

// payloadOf returns the payload of a delivery's entry or else the one that was kept with its last run.
func (s *Service) payloadOf(d subject, fromEntry bool) (domain.Payload, error) {
	if fromEntry {
		payload, err := s.checkedBody(d.entry)
		if errors.Is(err, eventstore.ErrDamagedBody) {
			return domain.Payload{}, d.refuse("cannot be retried: %v", err)
		}
		return payload, err
	}
	payload, err := KeptPayload(s.Store, d.Last)
	if d.Outcome == domain.Failed && domain.CodeOf(err) == domain.CodeConflict && !errors.Is(err, domain.ErrAltered) {
		if d.BodyKeptUntil.IsZero() {
			return payload, d.refuse(`cannot be retried, since its body was not kept: see "keepFailedDays" in the webhook's declaration`)
		}
		return payload, d.refuse(`cannot be retried, since its body has expired: "keepFailedDays" says for how long one is kept`)
	}
	return payload, err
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
		return domain.Payload{}, domain.Errorf(domain.CodeConflict, "the body of %s %s", store.Log.DeliveryID(data.Delivery), cause)
	}
	return domain.DecodePayload(encoded), nil
}
