package ratestate_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/projections/logtest"
	"github.com/hookwell/hookwell/projections/ratestate"
)

func TestPruningIsTheSameHoweverTheLogIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	store, err := logtest.Open(t.TempDir())
	testkit.OK(t, err)
	defer store.Close()
	state, now := ratestate.New(store.Rows), time.Unix(1_800_000_000, 0)
	var want []*domain.Event
	for position := uint64(1); position < 2000; {
		run := make([]*domain.Event, 1+random.IntN(30))
		for i := range run {
			if now = now.Add(time.Duration(random.IntN(20_000)) * time.Millisecond); random.IntN(25) == 0 {
				now = now.Add(-3 * time.Minute)
			}
			run[i] = &domain.Event{Position: position, Time: now, Data: &domain.DeliveryReceived{}}
			position++
			want = slices.DeleteFunc(append(want, run[i]), func(e *domain.Event) bool { return e.Time.Before(now.Truncate(time.Minute).Add(-time.Minute)) })
		}
		testkit.OK(t, store.Project(state, run))
		var got []uint64
		testkit.OK(t, store.Rows.Scan(state.Table().Key(), state.Table().Key().End(), func(key kv.Key, _ []byte) bool {
			got = append(got, key.LastNumber())
			return true
		}))
		slices.Sort(got)
		if !slices.EqualFunc(got, want, func(position uint64, e *domain.Event) bool { return position == e.Position }) {
			t.Fatalf("before event %d the rows are %v, and %d are wanted", position, got, len(want))
		}
	}
}
