// Package history projects indexes over the log: deliveries by scope and outcome, each delivery's later
// events, hourly counts, and each account's owner actions. What they point to is read from the log itself.
//
// A scope is the id of an account or a package, or a handle.
package history

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// History is the projection.
type History struct{ store *eventstore.Store }

// New returns the projection.
func New(store *eventstore.Store) *History { return &History{store} }

// Name implements eventstore.Projection.
func (*History) Name() string { return "history" }

// Table implements eventstore.Projection.
func (*History) Table() eventstore.Table { return eventstore.HistoryTable }

func section(letter byte) eventstore.Key {
	return eventstore.Key{byte(eventstore.HistoryTable), letter}
}

func indexKey(scope string, outcome domain.Outcome) eventstore.Key {
	return section('i').Text(scope, string(outcome))
}
func timelineKey(delivery uint64) eventstore.Key { return section('t').Number(delivery) }
func actionsKey(account string) eventstore.Key   { return section('a').Text(account) }
func countsKey(scope string, hour time.Time) eventstore.Key {
	return section('c').Text(scope).Number(uint64(hour.Unix()))
}

// move is all that one run does to a delivery, so that one which is queued and ends within it is indexed once.
type move struct {
	domain.Step
	account string
}

type counter struct {
	scope   string
	hour    time.Time
	outcome domain.Outcome
}

// Apply implements eventstore.Projection.
func (h *History) Apply(batch eventstore.Batch, events []*domain.Event) error {
	moves := make([]move, 0, len(events))
	moveOf := make(map[uint64]int, len(events))
	counts := map[counter]uint64{}
	for _, e := range events {
		step, aboutDelivery := domain.StepOf(e)
		if !aboutDelivery || e.Actor != "" {
			batch.Set(actionsKey(e.Account).Number(e.Position), nil)
		}
		if !aboutDelivery {
			continue
		}
		if step.Delivery != e.Position {
			batch.Set(timelineKey(step.Delivery).Number(e.Position), nil)
		}
		if i, moved := moveOf[step.Delivery]; moved {
			moves[i].To = step.To
		} else {
			moveOf[step.Delivery] = len(moves)
			moves = append(moves, move{step, e.Account})
		}
		if step.To != domain.Queued {
			hour, requests := e.Time.Truncate(time.Hour), uint64(1)
			if throttled, is := e.Data.(*domain.DeliveriesThrottled); is {
				requests = uint64(throttled.Added)
			}
			counts[counter{e.Account, hour, step.To}] += requests
			counts[counter{step.Package, hour, step.To}] += requests
		}
	}
	for _, m := range moves {
		m.index(batch)
	}
	return h.addCounts(batch, counts)
}

func (m move) index(batch eventstore.Batch) {
	if m.From == m.To {
		return
	}
	for _, scope := range [...]string{m.account, m.Package, m.Handle} {
		if m.From != "" {
			batch.DeleteOnce(indexKey(scope, m.From).Number(m.Delivery))
		}
		batch.Set(indexKey(scope, m.To).Number(m.Delivery), nil)
	}
}

func (h *History) addCounts(batch eventstore.Batch, counts map[counter]uint64) error {
	for c, count := range counts {
		key := countsKey(c.scope, c.hour).Text(string(c.outcome))
		before, found, err := h.store.Get(key)
		if err != nil {
			return err
		}
		if found {
			count += eventstore.Key(before).LastNumber()
		}
		batch.Set(key, eventstore.Key(nil).Number(count))
	}
	return nil
}
