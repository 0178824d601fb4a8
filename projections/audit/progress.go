package audit

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// phase is which event a delivery may have next.
type phase uint64

const (
	over       phase = iota // none: it succeeded and was not kept, was dismissed, or was never queued
	running                 // RunFinished, or its owner's DeliveryDismissed
	backingOff              // DeliveryRequeued, or its owner's DeliveryDismissed
	failed                  // its owner's DeliveryRequeued or DeliveryDismissed
	delivered               // its owner's DeliveryRequeued
	waiting                 // DeliveryRequeued, or its owner's DeliveryDismissed
)

func (p phase) String() string {
	return [...]string{
		"was not queued", "was waiting for its run", "was waiting out a backoff", "had failed", "had been delivered",
		"was waiting for its time",
	}[p]
}

func (p phase) queued() bool { return p == running || p == backingOff }

func (p phase) isToRun() bool { return p.queued() || p == waiting }

type deliveryState struct {
	phase
	// identity is a hash of what none of the delivery's events may change.
	identity, attempt, version uint64
	// due is the time that a follow-up run waits for, in Unix milliseconds.
	due    uint64
	stored bool
}

// deliveryStates holds each delivery that is not over. Most are within one batch, and never reach the disk.
type deliveryStates struct {
	rows   kv.Rows
	recent map[uint64]deliveryState
	seed   maphash.Seed
}

func newDeliveryStates(rows kv.Rows) *deliveryStates {
	return &deliveryStates{rows, map[uint64]deliveryState{}, maphash.MakeSeed()}
}

func deliveryKey(delivery uint64) kv.Key {
	return kv.CheckerTable.Key().Number(delivery)
}

func (s *deliveryStates) identity(account string, target domain.Target, idempotency domain.Idempotency) uint64 {
	return maphash.Comparable(s.seed, [...]string{account, target.Package, target.Webhook, target.Handle, target.Destination, idempotency.Key, idempotency.Payload})
}

func (s *deliveryStates) get(delivery uint64) (deliveryState, error) {
	if state, found := s.recent[delivery]; found {
		return state, nil
	}
	row, found, err := s.rows.Get(deliveryKey(delivery))
	if !found {
		return deliveryState{}, err
	}
	return decodeState(row), nil
}

func decodeState(row kv.Key) deliveryState {
	next := func() (number uint64) {
		number, row = row.CutNumber()
		return number
	}
	return deliveryState{phase(next()), next(), next(), next(), next(), true}
}

func (s *deliveryStates) flush(batch kv.Batch) {
	for delivery, state := range s.recent {
		if state.phase != over {
			batch.Set(deliveryKey(delivery), kv.Key(nil).Number(uint64(state.phase), state.identity, state.attempt, state.version, state.due))
		} else if state.stored {
			batch.Delete(deliveryKey(delivery))
		}
	}
	clear(s.recent)
}

// checkProgress sees that each event of a delivery is one that may come next.
func (c *checker) checkProgress(e *domain.Event) error {
	transition, is := domain.TransitionOf(e)
	if !is {
		return nil
	}
	switch d := e.Data.(type) {
	case *domain.DeliveryReceived:
		first := deliveryState{phase: running, attempt: 1, version: uint64(d.Version)}
		if transition.To == domain.Waiting {
			first.phase, first.attempt, first.due = waiting, 0, uint64(d.RunAt.UnixMilli())
		} else if transition.To != domain.Queued {
			return nil
		}
		c.report.Deliveries++
		first.identity = c.deliveries.identity(e.Account, d.Target, d.Idempotency)
		c.move(e.Position, deliveryState{}, first)
	case *domain.RunFinished:
		next := failed
		switch {
		case d.Failure == "" && !d.KeptUntil.IsZero():
			next = delivered
		case d.Failure == "":
			next = over // even if it names a time to retry
		case transition.To == domain.Queued:
			next = backingOff
		}
		return c.advance(e, d.Idempotency, deliveryState{phase: next, attempt: uint64(d.Attempt), version: uint64(d.Version)}, running)
	case *domain.DeliveryRequeued:
		next := deliveryState{phase: running, attempt: uint64(d.Attempt), version: uint64(d.Version)}
		if !d.Manual && d.From == domain.Waiting {
			return errors.Join(c.checkDue(e, d), c.advance(e, d.Idempotency, next, waiting))
		}
		if !d.Manual {
			return c.advance(e, d.Idempotency, next, backingOff)
		}
		c.checkOwnerAsked(e, d.Delivery)
		from := map[domain.Outcome][]phase{
			domain.Queued: {backingOff}, domain.Failed: {failed}, domain.Delivered: {delivered}, domain.Waiting: {waiting},
		}
		return c.advance(e, d.Idempotency, next, from[transition.From]...)
	case *domain.DeliveryDismissed:
		c.checkOwnerAsked(e, d.Delivery)
		from := map[domain.Outcome][]phase{domain.Queued: {running, backingOff}, domain.Failed: {failed}, domain.Waiting: {waiting}}
		return c.advance(e, d.Idempotency, deliveryState{phase: over}, from[d.From]...)
	}
	return nil
}

func (c *checker) checkOwnerAsked(e *domain.Event, delivery uint64) {
	if e.Actor == "" {
		c.violate(RuleOutcome, e.Position, "%s has a %s that only an owner can ask for, and none did", c.id(delivery), e.Type())
	}
}

// advance moves a delivery, which must be in one of some phases, to its next state.
func (c *checker) advance(e *domain.Event, idempotency domain.Idempotency, next deliveryState, from ...phase) error {
	transition, _ := domain.TransitionOf(e)
	state, err := c.deliveries.get(transition.Delivery)
	if err != nil {
		return err
	}
	attempt := state.attempt
	if state.phase != running {
		attempt++
	}
	// A delivery may move on to a later version, which has then been live while it was queued.
	pkg := c.catalog.Packages.ByID(transition.Package)
	wasLive := next.version == state.version || next.version > state.version && (pkg == nil || next.version <= uint64(pkg.Release.Version))
	switch id := transition.Delivery; {
	case !slices.Contains(from, state.phase):
		c.violate(RuleOutcome, e.Position, "%s has a %s when it %s", c.id(id), e.Type(), state.phase)
		return nil
	case c.deliveries.identity(e.Account, transition.Target, idempotency) != state.identity:
		c.violate(RuleOutcome, e.Position, "%s has a %s with another webhook or key than it was accepted with", c.id(id), e.Type())
	case transition.To == domain.Dismissed:
	case next.attempt != attempt:
		c.violate(RuleOutcome, e.Position, "%s has attempt %d where %d was next", c.id(id), next.attempt, attempt)
	case !wasLive:
		c.violate(RuleVersion, e.Position, "%s was queued for version %d, and went on with version %d, which had not been live since", c.id(id), state.version, next.version)
	}
	next.identity, next.stored = state.identity, state.stored
	c.move(transition.Delivery, state, next)
	return nil
}

func (c *checker) move(delivery uint64, from, to deliveryState) {
	if from.queued() {
		c.report.Queued--
	}
	if to.queued() {
		c.report.Queued++
	}
	c.deliveries.recent[delivery] = to
}

// checkQueue sees that the server still has each delivery that the log leaves without an outcome.
func (c *checker) checkQueue(live kv.Rows) error {
	var failure error
	table := c.Table().Key()
	err := c.deliveries.rows.Scan(table, table.End(), func(key kv.Key, row []byte) bool {
		if delivery, state := key.LastNumber(), decodeState(row); state.isToRun() {
			var has bool
			if has, failure = eventstore.HasBody(live, delivery); !has {
				c.violate(RuleOutcome, delivery, "%s has no outcome, and the server no longer has it queued", c.id(delivery))
			}
		}
		return failure == nil
	})
	if err != nil {
		return err
	}
	return failure
}
