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
	changes := map[string]*healthChange{}
	for _, e := range events {
		transition, aboutDelivery := domain.TransitionOf(e)
		if !aboutDelivery || transition.Handle == "" {
			continue
		}
		change := changes[transition.Handle]
		if change == nil {
			change = &healthChange{key: healthKey(e.Account).Text(transition.Handle)}
			row, found, err := h.store.Rows.Get(change.key)
			if found && err == nil {
				err = json.Unmarshal(row, &change.before)
			}
			if err != nil {
				return err
			}
			change.after, changes[transition.Handle] = change.before, change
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

// Health returns that of each of an account's webhooks that has had a request, by handle.
func (h *History) Health(account string) (map[string]domain.Health, error) {
	all, prefix := map[string]domain.Health{}, healthKey(account)
	var failure error
	err := h.store.Rows.Scan(prefix, prefix.End(), func(key kv.Key, row []byte) bool {
		handle, _ := key[len(prefix):].CutText()
		var health domain.Health
		failure = json.Unmarshal(row, &health)
		all[handle] = health
		return failure == nil
	})
	return all, errors.Join(err, failure)
}
