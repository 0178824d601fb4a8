// Package ratestate projects the recent places taken in rate windows, so that limits survive a restart.
// Rows are in time order: writing them needs no read, and each minute drops the old ones with one write.
package ratestate

import (
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// RateState is the projection.
type RateState struct {
	rows kv.Rows
	// pruned is the minute in which old rows were last dropped. Dropping them again changes nothing.
	pruned time.Time
}

// New returns the projection.
func New(rows kv.Rows) *RateState { return &RateState{rows: rows} }

// Name implements eventstore.Projection.
func (*RateState) Name() string { return "ratestate" }

// Version implements eventstore.Projection.
func (*RateState) Version() uint64 { return 1 }

// Table implements eventstore.Projection.
func (*RateState) Table() kv.Table { return kv.RateTable }

func timeKey(t time.Time) kv.Key {
	return kv.RateTable.Key().Number(uint64(t.UnixMilli()))
}

// Apply implements eventstore.Projection. Only the rows of the newest event's minute and the one before it are
// needed. A batch drops the older ones with one write, and writes no row that it would drop: Pebble's cost is
// quadratic in range deletions that overlap, and a batch of a rebuild may cover thousands of minutes.
func (r *RateState) Apply(batch kv.Batch, events []*domain.Event) error {
	var kept []*domain.Event
	var latest, last time.Time
	for _, e := range slices.Backward(events) {
		if _, spends := domain.RateSpend(e.Data); !spends {
			continue
		}
		if minute := e.Time.Truncate(domain.RatePeriod); minute.After(latest) {
			latest = minute
		}
		if last.IsZero() {
			last = latest
		}
		if !e.Time.Before(latest.Add(-domain.RatePeriod)) {
			kept = append(kept, e)
		}
	}
	if last.IsZero() {
		return nil
	}
	if !latest.Equal(r.pruned) {
		batch.DeleteRange(kv.RateTable.Key(), timeKey(latest.Add(-domain.RatePeriod)))
	}
	r.pruned = last
	for _, e := range slices.Backward(kept) {
		key, _ := domain.RateSpend(e.Data)
		batch.Set(timeKey(e.Time).Number(e.Position), append([]byte{byte(key.Lane)}, key.Handle...))
	}
	return nil
}

// Load returns the windows as they are now.
func (r *RateState) Load(now time.Time) (domain.Rates, error) {
	rates := domain.Rates{}
	err := r.rows.Scan(timeKey(now.Add(-domain.RatePeriod)), kv.RateTable.Key().End(), func(key kv.Key, value []byte) bool {
		at, _ := key[1:].CutNumber()
		rates.Spend(domain.RateKey{Handle: string(value[1:]), Lane: domain.Lane(value[0])}, time.UnixMilli(int64(at)))
		return true
	})
	return rates, err
}
