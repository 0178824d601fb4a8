package history

import (
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// A row of counts says how many entries each of a scope's indexes has in one block of positions. Counts go by
// position, as lists do, and not by hour. So for any span of time, in any zone, a total is the length of its list:
// whole blocks are added up, and the index itself is read for a block in which a period ends.
const blockPositions = 1024

// Counts says how many deliveries have each outcome.
type Counts map[domain.Outcome]int

// outcomes is in the order in which a row of counts has them.
var outcomes = domain.Outcomes()

// block is a scope's part of blockPositions positions, from first on.
type block struct {
	scope string
	first uint64
}

func blockOf(scope string, position uint64) block {
	return block{scope, position - position%blockPositions}
}

func (b block) key() kv.Key { return section('c').Text(b.scope).Number(b.first) }

// countChanges is what a batch adds to the blocks' counts, which may be less than nothing.
type countChanges map[block][]int64

func (c countChanges) add(b block, outcome domain.Outcome, by int64) {
	if c[b] == nil {
		c[b] = make([]int64, len(outcomes))
	}
	c[b][slices.Index(outcomes, outcome)] += by
}

// storeCounts is given the position of the batch's first event. A block that begins no earlier has no row yet.
func (h *History) storeCounts(batch kv.Batch, changes countChanges, from uint64) error {
	for b, counts := range changes {
		if b.first < from {
			_, err := h.store.Rows.View(b.key(), func(row []byte) error {
				eachCount(row, func(i int, count int64) { counts[i] += count })
				return nil
			})
			if err != nil {
				return err
			}
		}
		var row []byte
		for _, count := range counts {
			row = binary.AppendVarint(row, count)
		}
		batch.Set(b.key(), row)
	}
	return nil
}

// eachCount visits the counts of a row that are not zero, each with the place of its outcome.
func eachCount(row []byte, visit func(i int, count int64)) {
	for i := range outcomes {
		count, size := binary.Varint(row)
		if row = row[max(size, 0):]; count != 0 {
			visit(i, count)
		}
	}
}

// Tally counts the deliveries that came in a query's scopes and span, by their present outcomes. splits are rising
// times within the span that divide it into periods, so the result has one more entry than they have.
func (h *History) Tally(q Query, splits []time.Time) ([]Counts, error) {
	from, to, err := h.bounds(q)
	if err != nil {
		return nil, err
	}
	t := tally{edges: []uint64{from}, periods: []Counts{{}}}
	for _, split := range splits {
		position, err := h.store.Log.PositionAt(split)
		if err != nil {
			return nil, err
		}
		t.edges, t.periods = append(t.edges, max(from, min(position, to))), append(t.periods, Counts{})
	}
	t.edges = append(t.edges, max(from, to))
	rows, release := h.store.Snapshot()
	defer release()
	for _, scope := range q.scopes() {
		if err := t.addScope(rows, scope); err != nil {
			return nil, err
		}
	}
	return t.periods, nil
}

// tally has a period for each pair of edges: the positions from the first, and before the second.
type tally struct {
	edges   []uint64
	periods []Counts
}

// periodOf returns -1 for a position before the first period, and their number for one after the last.
func (t tally) periodOf(position uint64) int {
	return sort.Search(len(t.edges), func(i int) bool { return t.edges[i] > position }) - 1
}

func (t tally) addScope(rows kv.Rows, scope string) (failure error) {
	from, to := t.edges[0], t.edges[len(t.edges)-1]
	err := rows.Scan(blockOf(scope, from).key(), block{scope, to}.key(), func(key kv.Key, row []byte) bool {
		first := key.LastNumber()
		period := t.periodOf(first)
		whole := period == t.periodOf(first+blockPositions-1)
		eachCount(row, func(i int, count int64) {
			if whole && first >= from {
				t.periods[period][outcomes[i]] += int(count)
			} else if failure == nil {
				failure = t.addEntries(rows, scope, outcomes[i], max(first, from), min(first+blockPositions, to))
			}
		})
		return failure == nil
	})
	return errors.Join(err, failure)
}

func (t tally) addEntries(rows kv.Rows, scope string, outcome domain.Outcome, from, to uint64) error {
	index, counts := indexKey(scope, outcome), make([]int, len(t.periods))
	err := rows.Scan(index.Number(from), index.Number(to), func(key kv.Key, _ []byte) bool {
		counts[t.periodOf(key.LastNumber())]++
		return true
	})
	for period, count := range counts {
		if count > 0 {
			t.periods[period][outcome] += count
		}
	}
	return err
}
