// Package history projects indexes over the log: deliveries by scope and outcome, each delivery's later
// events, hourly counts, and each account's owner actions. What they point to is read from the log itself.
//
// A scope is the id of an account or a package, or a handle.
package history

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// History is the projection.
type History struct{ store *eventstore.Store }

// New returns the projection.
func New(store *eventstore.Store) *History { return &History{store} }

// Name implements eventstore.Projection.
func (*History) Name() string { return "history" }

// Version implements eventstore.Projection.
func (*History) Version() uint64 { return 1 }

// Table implements eventstore.Projection.
func (*History) Table() kv.Table { return kv.HistoryTable }

func section(letter byte) kv.Key {
	return kv.Key{byte(kv.HistoryTable), letter}
}

func indexKey(scope string, outcome domain.Outcome) kv.Key {
	return section('i').Text(scope, string(outcome))
}
func timelineKey(delivery uint64) kv.Key { return section('t').Number(delivery) }
func actionsKey(account string) kv.Key   { return section('a').Text(account) }
func countsKey(scope string, hour time.Time) kv.Key {
	return section('c').Text(scope).Number(uint64(hour.Unix()))
}

// move is all that one batch does to a delivery, so that one which is queued and ends within it is indexed once.
type move struct {
	domain.Transition
	account string
}

type counter struct {
	scope   string
	hour    time.Time
	outcome domain.Outcome
}

// Apply implements eventstore.Projection.
func (h *History) Apply(batch kv.Batch, events []*domain.Event) error {
	moves := make([]move, 0, len(events))
	moveOf := make(map[uint64]int, len(events))
	counts := map[counter]uint64{}
	for _, e := range events {
		transition, aboutDelivery := domain.TransitionOf(e)
		if !aboutDelivery || e.Actor != "" {
			batch.Set(actionsKey(e.Account).Number(e.Position), nil)
		}
		if !aboutDelivery {
			continue
		}
		if transition.Delivery != e.Position {
			batch.Set(timelineKey(transition.Delivery).Number(e.Position), nil)
		}
		if i, moved := moveOf[transition.Delivery]; moved {
			moves[i].To = transition.To
		} else {
			moveOf[transition.Delivery] = len(moves)
			moves = append(moves, move{transition, e.Account})
		}
		if transition.To != domain.Queued {
			hour, requests := e.Time.Truncate(time.Hour), uint64(1)
			if throttled, is := e.Data.(*domain.DeliveriesThrottled); is {
				requests = uint64(throttled.Added)
			}
			counts[counter{e.Account, hour, transition.To}] += requests
			counts[counter{transition.Package, hour, transition.To}] += requests
		}
	}
	for _, m := range moves {
		m.index(batch)
	}
	return h.addCounts(batch, counts)
}

func (m move) index(batch kv.Batch) {
	if m.From == m.To {
		return
	}
	for _, scope := range [...]string{m.account, m.Package, m.Handle} {
		if scope == "" {
			continue // a webhook that is not minted has no handle
		}
		if m.From != "" {
			batch.DeleteOnce(indexKey(scope, m.From).Number(m.Delivery))
		}
		batch.Set(indexKey(scope, m.To).Number(m.Delivery), nil)
	}
}

func (h *History) addCounts(batch kv.Batch, counts map[counter]uint64) error {
	for c, count := range counts {
		key := countsKey(c.scope, c.hour).Text(string(c.outcome))
		before, found, err := h.store.Rows.Get(key)
		if err != nil {
			return err
		}
		if found {
			count += kv.Key(before).LastNumber()
		}
		batch.Set(key, kv.Key(nil).Number(count))
	}
	return nil
}
