package history

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// CauseID names the group of a run that failed: those of its webhook or destination with the same failure and cause.
func CauseID(run *domain.RunFinished) string {
	sum := sha256.Sum256(kv.Key(nil).Text(run.Package, run.Webhook+DestinationScope(run.Target), string(run.Failure), run.Cause))
	return hex.EncodeToString(sum[:6])
}

// Waiting selects the failures that wait at a time, for their owner or for their next attempt. With a Cause, it
// selects one group of them. The zero value leaves a query as it is.
type Waiting struct {
	At    time.Time
	Cause string
	// Removed, unless nil, reports whether a package has been removed, and its failures with it.
	Removed func(pkg string) bool
}

// has reports whether a package's failures with a cause are selected.
func (w Waiting) has(pkg, cause string) bool {
	return cmp.Or(w.Cause, cause) == cause && (w.Removed == nil || !w.Removed(pkg))
}

func (w Waiting) selects(d *Delivery) bool {
	if w.At.IsZero() {
		return true
	}
	cause := d.WaitingCause(w.At)
	return cause != "" && w.has(d.PackageID, cause)
}

// WaitingCause returns the CauseID of a failure that waits at a time, and nothing for any other delivery.
func (d *Delivery) WaitingCause(at time.Time) string {
	run, ran := d.Last.Data.(*domain.RunFinished)
	if !ran || run.Failure == "" || !d.ErasedAt.IsZero() || keptUntil(run) <= uint64(at.UnixMilli()) {
		return ""
	}
	return CauseID(run)
}

// FailureGroup is the waiting failures that have one cause.
type FailureGroup struct {
	Cause   string
	Package string
	// Count is how many there are. Retrying of them will go again by themselves.
	Count, Retrying int
	// Oldest and Newest are the positions of deliveries.
	Oldest, Newest uint64
	// FirstExpiry is when the first of their bodies expires. It is zero if all are retrying.
	FirstExpiry time.Time
}

// eachWaiting visits the failures that a query selects, the first to expire first, for as long as visit returns true.
// Those of one group share a *FailureGroup, in which it counts nothing.
func (h *History) eachWaiting(q Query, visit func(group *FailureGroup, delivery, until uint64) bool) error {
	from, to, err := h.bounds(q)
	if err != nil {
		return err
	}
	wantsQueued, wantsFailed := q.hasOutcome(domain.Queued), q.hasOutcome(domain.Failed)
	// A row's group is nil if the query leaves it out. A webhook has two rows for a cause if it failed before its mint.
	byRow, byCause := map[string]*FailureGroup{}, map[string]*FailureGroup{}
	index := failuresKey(q.Account)
	return h.store.Rows.Scan(index.Number(uint64(q.Waiting.At.UnixMilli())+1), index.End(), func(key kv.Key, row []byte) bool {
		group, known := byRow[string(row)]
		if !known {
			pkg, rest := kv.Key(row).CutText()
			_, rest = rest.CutText()
			if cause, _ := rest.CutText(); q.coversRow(row) && q.Waiting.has(pkg, cause) {
				group = cmp.Or(byCause[cause], &FailureGroup{Cause: cause, Package: pkg})
				byCause[cause] = group
			}
			byRow[string(row)] = group
		}
		until, _ := key[len(index):].CutNumber()
		delivery := key.LastNumber()
		wanted := until == untilNextAttempt && wantsQueued || until != untilNextAttempt && wantsFailed
		return group == nil || !wanted || delivery < from || delivery >= to || visit(group, delivery, until)
	})
}

func (h *History) waitingPositions(q Query) (positions []uint64, err error) {
	err = h.eachWaiting(q, func(_ *FailureGroup, delivery, _ uint64) bool {
		positions = append(positions, delivery)
		return true
	})
	return newestFirst(positions), err
}

// Failures groups up to Limit of the failures that a query with Waiting selects, the largest group first, and says
// whether there are more.
func (h *History) Failures(q Query) (groups []*FailureGroup, more bool, err error) {
	seen := 0
	err = h.eachWaiting(q, func(group *FailureGroup, delivery, until uint64) bool {
		if seen++; seen > q.Limit {
			return false
		}
		if group.Count++; group.Count == 1 {
			groups, group.Oldest = append(groups, group), delivery
		}
		group.Oldest, group.Newest = min(group.Oldest, delivery), max(group.Newest, delivery)
		if until == untilNextAttempt {
			group.Retrying++
		} else if group.FirstExpiry.IsZero() {
			group.FirstExpiry = time.UnixMilli(int64(until)).UTC()
		}
		return true
	})
	slices.SortFunc(groups, func(a, b *FailureGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(b.Newest, a.Newest))
	})
	return groups, seen > q.Limit, err
}
