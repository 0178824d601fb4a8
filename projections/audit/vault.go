package audit

import (
	"context"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// RuleVault is checked only where the vault can be read: in a data directory, with its master key.
const RuleVault = "vault"

// checkVault holds what the store has of deliveries against the log that has been replayed.
func (b *rebuild) checkVault(ctx context.Context, store *eventstore.Store) error {
	if store.Vault == nil {
		return nil
	}
	b.report.VaultChecked = true
	b.report.Rules = append(b.report.Rules, Rule{
		Name: RuleVault, Says: "every stored body, result, log and recording is the one that the log records, and was not erased",
	})
	return store.CheckVault(ctx, b.report.Events, func(delivery, position uint64, fault error) error {
		erasedAt, err := b.views.History.ErasedAt(delivery)
		if errors.Is(fault, eventstore.ErrUnchecked) {
			b.report.UncheckedBodies, fault = b.report.UncheckedBodies+1, nil
		}
		if fault != nil {
			b.checker.violate(RuleVault, position, "%v", fault)
		} else if !erasedAt.IsZero() {
			b.checker.violate(RuleVault, position, "%s was erased, and the vault has something of it", b.checker.id(delivery))
		}
		return err
	})
}

// checkRemark judges an event about a delivery that is no transition of it.
func (c *checker) checkRemark(e *domain.Event) error {
	delivery, is := domain.RemarkOn(e)
	if !is {
		return nil
	}
	state, err := c.deliveries.get(delivery)
	if err != nil {
		return err
	}
	switch d := e.Data.(type) {
	case *domain.RunInterrupted:
		if state.phase != running || state.attempt != uint64(d.Attempt) {
			c.violate(RuleOutcome, e.Position, "%s has attempt %d interrupted when it %s", c.id(delivery), d.Attempt, state.phase)
		}
	case *domain.BodyRead:
		c.checkOwnerAsked(e, delivery)
	case *domain.DeliveryErased:
		if c.checkOwnerAsked(e, delivery); state.isToRun() {
			c.violate(RuleOutcome, e.Position, "%s was erased when it %s", c.id(delivery), state.phase)
		}
		c.move(delivery, state, deliveryState{phase: over, stored: state.stored}) // so it can never run again
	}
	return nil
}
