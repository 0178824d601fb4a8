package history

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

func healthKey(account string) kv.Key { return section('h').Text(account) }

// healthChange is a webhook's health before a batch and after it.
type healthChange struct {
	key           kv.Key
	before, after domain.Health
}

// storeHealth writes a row only if it has changed, which that of a webhook whose deliveries go well does not.
func (h *History) storeHealth(batch kv.Batch, events []*domain.Event) error {
	changes := map[domain.Target]*healthChange{}
	for _, e := range events {
		transition, aboutDelivery := domain.TransitionOf(e)
		if !aboutDelivery || transition.Handle == "" {
			continue
		}
		change := changes[transition.Target]
		if change == nil {
			change = &healthChange{key: healthKey(e.Account).Text(transition.Handle, transition.Destination)}
			row, found, err := h.store.Rows.Get(change.key)
			if found && err == nil {
				err = json.Unmarshal(row, &change.before)
			}
			if err != nil {
				return err
			}
			change.after, changes[transition.Target] = change.before, change
		}
		change.after.Apply(e, transition.Delivery)
	}
	for _, change := range changes {
		if change.after == change.before {
			continue
		}
		row, err := json.Marshal(change.after)
		if err != nil {
			return err
		}
		batch.Set(change.key, row)
	}
	return nil
}

// HealthID names a minted webhook or, with Destination, where it forwards to. Each destination fares on its own.
type HealthID struct{ Handle, Destination string }

// Health returns that of each of an account's webhooks and destinations that has had a delivery.
func (h *History) Health(account string) (map[HealthID]domain.Health, error) {
	all, prefix := map[HealthID]domain.Health{}, healthKey(account)
	var failure error
	err := h.store.Rows.Scan(prefix, prefix.End(), func(key kv.Key, row []byte) bool {
		handle, rest := key[len(prefix):].CutText()
		destination, _ := rest.CutText()
		var health domain.Health
		failure = json.Unmarshal(row, &health)
		all[HealthID{handle, destination}] = health
		return failure == nil
	})
	return all, errors.Join(err, failure)
}
