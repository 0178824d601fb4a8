package delivery

import (
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections/history"
)

// Payload returns a delivery's request from wherever it is kept, checked against the log. A conflict says why there is
// none, and is a domain.ErrAltered if there is one that fails the check.
func (s *Service) Payload(d *history.Delivery) (domain.Payload, error) {
	refuse := func(why string) (domain.Payload, error) {
		return domain.Payload{}, domain.Errorf(domain.CodeConflict, "the body of %s %s", d.ID, why)
	}
	if !d.ErasedAt.IsZero() {
		return refuse("has been erased")
	}
	entry, err := s.entryOf(d)
	if err != nil {
		return domain.Payload{}, err
	}
	if entry != nil {
		// A body that has just been run, and so deleted, looks damaged.
		if payload, err := s.checkedBody(entry); !errors.Is(err, eventstore.ErrDamagedBody) {
			return payload, err
		}
	}
	switch run, ran := d.Last.Data.(*domain.RunFinished); {
	case d.Outcome == domain.Queued, d.Outcome == domain.Waiting:
		return refuse("cannot be read just now, as its run ends: try again")
	case d.DuplicateOf != "":
		return refuse("was not kept, since it repeats " + d.DuplicateOf)
	case d.Outcome == domain.Forwarded:
		return s.payloadOfForwards(d)
	case !ran:
		return refuse("is not kept, since the delivery is " + string(d.Outcome))
	case run.KeptUntil.IsZero() && !run.BodyUntil.IsZero():
		return refuse(`has expired: "keepFailedDays" says for how long that of a failure is kept`)
	}
	return KeptPayload(s.Store, d.Last)
}

// payloadOfForwards finds a request that has no export with any of its forwards that still has it.
func (s *Service) payloadOfForwards(d *history.Delivery) (payload domain.Payload, err error) {
	for i := range uint64(d.First.Data.(*domain.DeliveryReceived).Forwards) {
		var forward *history.Delivery
		if forward, err = s.Projections.History.Delivery(d.First.Position + 1 + i); err == nil {
			payload, err = s.Payload(forward)
		}
		if absent := domain.CodeOf(err) == domain.CodeConflict && !errors.Is(err, domain.ErrAltered); !absent {
			break
		}
	}
	return payload, err
}

// entryOf returns a delivery's entry, in the queue, waiting or set aside, or nil.
func (s *Service) entryOf(d *history.Delivery) (*eventstore.Entry, error) {
	switch {
	case d.Outcome == domain.Queued:
		return s.Store.Queue.Entry(d.PackageID, d.First.Position)
	case d.Outcome == domain.Waiting:
		target, _ := domain.TargetOf(d.First.Data)
		return s.waiting.Entry(target, d.RunAt, d.First.Position)
	case d.Outcome == domain.Failed && s.Store.Now().Before(d.BodyKeptUntil):
		return s.Store.Queue.FailedEntry(subject{Delivery: d}.failed())
	}
	return nil, nil
}

// checkedBody returns an entry's payload, if it is the one that the log stands for.
func (s *Service) checkedBody(e *eventstore.Entry) (domain.Payload, error) {
	encoded, err := s.Store.Queue.Body(e)
	if err == nil {
		err = s.Store.Vault.CheckPayload(e.Delivery, encoded)
	}
	if err != nil {
		return domain.Payload{}, err
	}
	return domain.DecodePayload(encoded), nil
}
