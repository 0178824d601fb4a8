package audit

import (
	"hash/maphash"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// phase is which event a delivery may have next.
type phase uint64

const (
	over       phase = iota // none: it succeeded, or was never queued
	running                 // RunFinished
	backingOff              // DeliveryRequeued
	failed                  // DeliveryRequeued by its owner
)

func (p phase) String() string {
	return [...]string{"was not queued", "was waiting for its run", "was waiting out a backoff", "had failed"}[p]
}

func (p phase) queued() bool { return p == running || p == backingOff }

type deliveryState struct {
	phase
	// identity is a hash of what none of the delivery's events may change.
	identity, attempt, version uint64
	stored                     bool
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
	return maphash.Comparable(s.seed, [...]string{account, target.Package, target.Webhook, target.Handle, idempotency.Key, idempotency.Payload})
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
	return deliveryState{phase(next()), next(), next(), next(), true}
}

func (s *deliveryStates) flush(batch kv.Batch) {
	for delivery, state := range s.recent {
		if state.phase != over {
			batch.Set(deliveryKey(delivery), kv.Key(nil).Number(uint64(state.phase), state.identity, state.attempt, state.version))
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
		if transition.To == domain.Queued {
			c.report.Deliveries++
			c.move(e.Position, deliveryState{}, deliveryState{running, c.deliveries.identity(e.Account, d.Target, d.Idempotency), 1, uint64(d.Version), false})
		}
	case *domain.RunFinished:
		next := failed
		if d.Failure == "" {
			next = over // even if it names a time to retry
		} else if transition.To == domain.Queued {
			next = backingOff
		}
		return c.advance(e, transition, d.Idempotency, running, deliveryState{phase: next, attempt: uint64(d.Attempt), version: uint64(d.Version)})
	case *domain.DeliveryRequeued:
		from := backingOff
		if d.Manual {
			from = failed
			c.checkLiveVersion(e, d.Delivery, d.Target, d.Version)
			if e.Actor == "" {
				c.violate(RuleOutcome, e.Position, "%s was retried after its outcome, and no owner asked", domain.DeliveryID(d.Delivery))
			}
		}
		return c.advance(e, transition, d.Idempotency, from, deliveryState{phase: running, attempt: uint64(d.Attempt), version: uint64(d.Version)})
	}
	return nil
}

func (c *checker) advance(e *domain.Event, transition domain.Transition, idempotency domain.Idempotency, from phase, next deliveryState) error {
	state, err := c.deliveries.get(transition.Delivery)
	if err != nil {
		return err
	}
	attempt := state.attempt
	if from != running {
		attempt++
	}
	switch id := transition.Delivery; {
	case state.phase != from:
		c.violate(RuleOutcome, e.Position, "%s has a %s when it %s", domain.DeliveryID(id), e.Type(), state.phase)
		return nil
	case c.deliveries.identity(e.Account, transition.Target, idempotency) != state.identity:
		c.violate(RuleOutcome, e.Position, "%s has a %s with another webhook or key than it was accepted with", domain.DeliveryID(id), e.Type())
	case next.attempt != attempt:
		c.violate(RuleOutcome, e.Position, "%s has attempt %d where %d was next", domain.DeliveryID(id), next.attempt, attempt)
	case next.version != state.version && from != failed:
		c.violate(RuleVersion, e.Position, "%s was queued for version %d, and went on with version %d", domain.DeliveryID(id), state.version, next.version)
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
		if delivery := key.LastNumber(); decodeState(row).queued() {
			var has bool
			if has, failure = eventstore.HasBody(live, delivery); !has {
				c.violate(RuleOutcome, delivery, "%s has no outcome, and the server no longer has it queued", domain.DeliveryID(delivery))
			}
		}
		return failure == nil
	})
	if err != nil {
		return err
	}
	return failure
}
