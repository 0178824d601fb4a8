package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections/ledger"
)

func TestKeysAreDroppedByTimeThatHasPassedAndNotByAWrongClock(t *testing.T) {
	store, err := eventstore.OpenScratch(t.TempDir())
	testkit.OK(t, err)
	defer store.Close()
	l, start, count := ledger.New(store.Rows), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), uint64(0)
	// take takes a new key every ten minutes, for less than an hour or for more, and returns the first.
	take := func(from time.Duration, keys time.Duration) (first uint64) {
		for i := range keys {
			count++
			received := &domain.DeliveryReceived{Idempotency: domain.Idempotency{Key: fmt.Sprint(count)}}
			e := &domain.Event{Position: count, Time: start.Add(from + i*10*time.Minute), Data: received}
			testkit.OK(t, store.Project(l, []*domain.Event{e}))
		}
		return count + 1 - uint64(keys)
	}
	has := func(key uint64) bool {
		entry, err := l.Entry(domain.LedgerKey{Key: fmt.Sprint(key)})
		testkit.OK(t, err)
		return entry.Delivery == key
	}
	const period, year, short, long = domain.LedgerRetention + 24*time.Hour, 365 * 24 * time.Hour, 3, 9
	first, second := take(0, long), take(period, long)
	last := take(period+time.Hour*2, 1)
	ahead, further := take(year, short), take(2*year, short)
	behind, right := take(-year, short), take(period+time.Hour*3, long)
	for _, key := range []uint64{first, second, last, ahead, further, behind, right} {
		if !has(key) {
			t.Errorf("key %d is gone", key)
		}
	}
	if take(2*period, long); has(first) || !has(last) || !has(ahead) {
		t.Errorf("a period later, the first key is there: %t, and later ones: %t, %t", has(first), has(last), has(ahead))
	}
}
