package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Two indexes say what is left of a delivery that has run, so that neither a search nor the list of failures reads
// the many deliveries of which nothing is:
//
//	'k', account, delivery:        until, package, handle    its latest run kept its body until that time
//	'f', account, until, delivery: package, handle, cause    that run failed, and nothing has happened since
//
// For a forward, its DestinationScope stands for the handle.
// A projection has no clock, so both keep what has expired. Readers pass over it.
func keptKey(account string) kv.Key     { return section('k').Text(account) }
func failuresKey(account string) kv.Key { return section('f').Text(account) }

// untilNextAttempt stands for the time of a body that is kept because its delivery will go again.
const untilNextAttempt = math.MaxInt64

// keptUntil returns when the last copy of a run's body expires, in Unix milliseconds, or 0 if none is kept.
func keptUntil(run *domain.RunFinished) uint64 {
	if !run.RetryAt.IsZero() {
		return untilNextAttempt
	}
	return uint64(max(run.BodyUntil.UnixMilli(), run.KeptUntil.UnixMilli(), 0))
}

// indexKept brings both indexes up to date with a move.
func (h *History) indexKept(batch kv.Batch, m move) error {
	if m.mayHaveRun {
		key := keptKey(m.account).Number(m.Delivery)
		_, err := h.store.Rows.View(key, func(row []byte) error {
			until, _ := kv.Key(row).CutNumber()
			if batch.Delete(failuresKey(m.account).Number(until, m.Delivery)); m.run != nil || m.erased {
				batch.Delete(key)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if m.run == nil || m.erased || keptUntil(m.run) == 0 {
		return nil
	}
	until, handle := keptUntil(m.run), cmp.Or(DestinationScope(m.run.Target), m.run.Handle)
	batch.Set(keptKey(m.account).Number(m.Delivery), kv.Key(nil).Number(until).Text(m.run.Package, handle))
	if m.endsWithRun && m.run.Failure != "" {
		value := kv.Key(nil).Text(m.run.Package, handle, CauseID(m.run))
		batch.Set(failuresKey(m.account).Number(until, m.Delivery), value)
	}
	return nil
}

// WithBodies returns, newest first, the deliveries in a query's scopes and span that have yet to run or whose bodies
// have not expired. It looks at up to Limit entries, and returns the Before with which to go on, or 0 at the end.
func (h *History) WithBodies(q Query, now time.Time) (positions []uint64, next uint64, err error) {
	from, to, err := h.bounds(q)
	if err != nil {
		return nil, 0, err
	}
	rows, release := h.store.Snapshot()
	defer release()
	queued, err := newestIn(rows, q.scopes(), []domain.Outcome{domain.Queued, domain.Waiting}, from, to, q.Limit)
	if err != nil {
		return nil, 0, err
	}
	if len(queued) >= q.Limit {
		queued, next = queued[:q.Limit], queued[q.Limit-1]
	}
	index, seen := keptKey(q.Account), 0
	err = rows.ScanBack(index.Number(max(from, next)), index.Number(to), func(key kv.Key, row []byte) bool {
		until, rest := kv.Key(row).CutNumber()
		if until > uint64(now.UnixMilli()) && q.coversRow(rest) {
			positions = append(positions, key.LastNumber())
		}
		if seen++; seen == q.Limit {
			next = key.LastNumber()
		}
		return seen < q.Limit
	})
	queued = slices.DeleteFunc(queued, func(position uint64) bool { return position < next })
	return newestFirst(append(positions, queued...)), next, err
}

// coversRow reports whether a row that begins with a package and a handle is in the query's scopes.
func (q Query) coversRow(row kv.Key) bool {
	if q.Scope == q.Account {
		return true
	}
	pkg, rest := row.CutText()
	narrowest, _ := rest.CutText()
	handle, _, _ := strings.Cut(narrowest, "/")
	return q.covers(pkg, handle, narrowest)
}
