package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// maxTimeline bounds the events that Timeline returns.
const maxTimeline = 1000

// Query selects deliveries. Scope and Limit are required.
type Query struct {
	Scope string
	// MoreScopes are selected as well. No two of the scopes may overlap.
	MoreScopes []string
	// Account is that of the scopes. Only Waiting and WithBodies need it.
	Account  string
	Waiting  Waiting
	Outcomes []domain.Outcome
	// SenderDigests, unless nil, selects the deliveries whose key or GUID is one of them.
	SenderDigests []string
	// Since is inclusive and Until is not.
	Since, Until time.Time
	// Before continues a listing, from the position of the last delivery seen.
	Before uint64
	Limit  int
}

func (q Query) scopes() []string { return append([]string{q.Scope}, q.MoreScopes...) }

// covers reports whether any of a delivery's scopes is one of the query's.
func (q Query) covers(scopes ...string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool {
		return scope != "" && (scope == q.Scope || slices.Contains(q.MoreScopes, scope))
	})
}

func (q Query) hasOutcome(outcome domain.Outcome) bool {
	return len(q.Outcomes) == 0 || slices.Contains(q.Outcomes, outcome)
}

// Selects reports whether a delivery is in the query's scope, outcomes and times.
func (q Query) Selects(d *Delivery) bool {
	target, _ := domain.TargetOf(d.First.Data)
	inScope := q.covers(d.First.Account, target.Package, target.Handle, DestinationScope(target))
	inTime := !d.ReceivedAt.Before(q.Since) && (q.Until.IsZero() || d.ReceivedAt.Before(q.Until))
	return inScope && inTime && q.hasOutcome(d.Outcome) && q.Waiting.selects(d) && q.hasSenderID(d)
}

// List returns deliveries, newest first, and whether there are more.
func (h *History) List(q Query) (deliveries []*Delivery, more bool, err error) {
	positions, more, err := h.Positions(q)
	if err != nil {
		return nil, false, err
	}
	deliveries = make([]*Delivery, len(positions))
	for i, position := range positions {
		if deliveries[i], err = h.Delivery(position); err != nil {
			return nil, false, err
		}
	}
	return deliveries, more, nil
}

// Positions is List without reading the deliveries.
func (h *History) Positions(q Query) (positions []uint64, more bool, err error) {
	switch {
	case q.SenderDigests != nil:
		positions, err = h.positionsBySender(q)
	case q.Waiting.At.IsZero():
		positions, err = h.indexedPositions(q)
	default:
		positions, err = h.waitingPositions(q)
	}
	return positions[:min(q.Limit, len(positions))], len(positions) > q.Limit, err
}

func (h *History) indexedPositions(q Query) ([]uint64, error) {
	from, to, err := h.bounds(q)
	if err != nil {
		return nil, err
	}
	if len(q.Outcomes) == 0 {
		q.Outcomes = outcomes
	}
	// One view of all the indexes, or a delivery that is moving between two could be in neither.
	rows, release := h.store.Snapshot()
	defer release()
	return newestIn(rows, q.scopes(), q.Outcomes, from, to, q.Limit+1)
}

// newestIn merges the newest entries of several indexes, up to limit of each.
func newestIn(rows kv.Rows, scopes []string, of []domain.Outcome, from, to uint64, limit int) ([]uint64, error) {
	var positions []uint64
	for _, scope := range scopes {
		for _, outcome := range of {
			newest, err := newestUnder(rows, indexKey(scope, outcome), from, to, limit)
			if err != nil {
				return nil, err
			}
			positions = append(positions, newest...)
		}
	}
	return newestFirst(positions), nil
}

func newestFirst(positions []uint64) []uint64 {
	slices.Sort(positions)
	positions = slices.Compact(positions)
	slices.Reverse(positions)
	return positions
}

func (h *History) bounds(q Query) (from, to uint64, err error) {
	to = cmp.Or(q.Before, math.MaxUint64)
	if !q.Until.IsZero() {
		until, err := h.store.Log.PositionAt(q.Until)
		if err != nil {
			return 0, 0, err
		}
		to = min(to, until)
	}
	if !q.Since.IsZero() {
		from, err = h.store.Log.PositionAt(q.Since)
	}
	return from, to, err
}

// Timeline returns a delivery's events, oldest first.
func (h *History) Timeline(d *Delivery) ([]*domain.Event, error) {
	events, err := h.eventsUnder(timelineKey(d.First.Position), 0, maxTimeline)
	events = append(events, d.First)
	slices.Reverse(events)
	return events, err
}

// Actions returns an account's owner actions, newest first. A before of 0 starts at the newest.
// Large events make it return fewer than limit, and only none means that there are no more.
func (h *History) Actions(account string, before uint64, limit int) ([]*domain.Event, error) {
	return h.eventsUnder(actionsKey(account), before, limit)
}

// eventsUnder reads the events that the rows under a prefix point to, newest first, up to a batch's size.
func (h *History) eventsUnder(prefix kv.Key, before uint64, limit int) ([]*domain.Event, error) {
	positions, err := newestUnder(h.store.Rows, prefix, 0, cmp.Or(before, math.MaxUint64), limit)
	if err != nil {
		return nil, err
	}
	events, size := make([]*domain.Event, 0, len(positions)), 0
	for _, position := range positions {
		e, err := h.store.Log.Event(position)
		if err != nil {
			return nil, err
		}
		if events, size = append(events, e), size+len(e.Line); size >= eventstore.BatchBytes {
			break
		}
	}
	return events, nil
}

func newestUnder(rows kv.Rows, prefix kv.Key, from, to uint64, limit int) (positions []uint64, err error) {
	err = rows.ScanBack(prefix.Number(from), prefix.Number(to), func(key kv.Key, _ []byte) bool {
		positions = append(positions, key.LastNumber())
		return len(positions) < limit
	})
	return positions, err
}
