// Package history projects indexes over the log: deliveries by scope and outcome, each delivery's later
// events, counts, kept bodies, waiting failures, and each account's owner actions. What they point to is read from
// the log itself.
//
// A scope is the id of an account or a package, a handle, or a DestinationScope.
package history

import (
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
func (*History) Version() uint64 { return 2 }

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

// DestinationScope returns the scope of the forwards to a target's destination, or nothing if it has none.
func DestinationScope(target domain.Target) string {
	if target.Destination == "" {
		return ""
	}
	return target.Handle + "/" + target.Destination
}

// move is all that one batch does to a delivery, so that one which is queued and ends within it is indexed once.
type move struct {
	domain.Transition
	account string
	// run is the last of the batch's runs of it, and endsWithRun says that no event came after that.
	run         *domain.RunFinished
	endsWithRun bool
	// mayHaveRun is false if no earlier batch had a run of it, which saves a read for nearly every delivery.
	mayHaveRun bool
	erased     bool
}

// Apply implements eventstore.Projection.
func (h *History) Apply(batch kv.Batch, events []*domain.Event) error {
	moves := make([]move, 0, len(events))
	var erasures []*domain.Event
	moveOf := make(map[uint64]int, len(events))
	for _, e := range events {
		transition, aboutDelivery := domain.TransitionOf(e)
		if domain.IsAction(e) {
			batch.Set(actionsKey(e.Account).Number(e.Position), nil)
			if e.By != nil && e.By.Account != e.Account {
				batch.Set(actionsKey(e.By.Account).Number(e.Position), nil)
			}
		}
		indexEvidence(batch, e)
		indexSenderIDs(batch, e)
		if _, is := e.Data.(*domain.DeliveryErased); is {
			erasures = append(erasures, e)
		}
		if !aboutDelivery {
			continue
		}
		if transition.Delivery != e.Position {
			batch.Set(timelineKey(transition.Delivery).Number(e.Position), nil)
		}
		run, isRun := e.Data.(*domain.RunFinished)
		i, moved := moveOf[transition.Delivery]
		if !moved {
			i, moveOf[transition.Delivery] = len(moves), len(moves)
			isFirst := transition.From == "" || isRun && run.Attempt == 1
			moves = append(moves, move{Transition: transition, account: e.Account, mayHaveRun: !isFirst})
		}
		if moves[i].To, moves[i].endsWithRun = transition.To, isRun; isRun {
			moves[i].run = run
		}
	}
	// An erasure is no transition, and none follows it.
	for _, e := range erasures {
		delivery, _ := domain.RemarkOn(e)
		if i, moved := moveOf[delivery]; moved {
			moves[i].erased = true
		} else {
			moves = append(moves, move{Transition: domain.Transition{Delivery: delivery}, account: e.Account, mayHaveRun: true, erased: true})
		}
	}
	counts := countChanges{}
	for _, m := range moves {
		m.index(batch, counts)
		if err := h.indexKept(batch, m); err != nil {
			return err
		}
	}
	if err := h.storeHealth(batch, events); err != nil {
		return err
	}
	return h.storeCounts(batch, counts, events[0].Position)
}

func (m move) index(batch kv.Batch, counts countChanges) {
	if m.From == m.To {
		return
	}
	for _, scope := range [...]string{m.account, m.Package, m.Handle, DestinationScope(m.Target)} {
		if scope == "" {
			continue // a webhook that is not minted has no handle, and only a forward has a destination
		}
		if m.From != "" {
			batch.DeleteOnce(indexKey(scope, m.From).Number(m.Delivery))
			counts.add(blockOf(scope, m.Delivery), m.From, -1)
		}
		batch.Set(indexKey(scope, m.To).Number(m.Delivery), nil)
		counts.add(blockOf(scope, m.Delivery), m.To, 1)
	}
}
