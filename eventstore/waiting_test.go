package eventstore

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

var waitingTarget = domain.FollowUpTarget("pkg_1", "./slow")

// addWaiting adds the deliveries from first on, each due at a time that follows from its number.
func addWaiting(t *testing.T, s *Store, w *WaitingRuns, first, count uint64) {
	submit(t, s, func(tx *Tx) {
		for delivery := first; delivery < first+count; delivery++ {
			due := time.UnixMilli(rand.New(rand.NewPCG(delivery, 1)).Int64N(50) + 1)
			w.Add(tx, &Entry{Delivery: delivery, Target: waitingTarget, NotBefore: due}, nil)
		}
	})
}

func TestLoadingWhatWaitsReadsOneRowOfEachList(t *testing.T) {
	s := openForTest(t, Options{})
	w, err := LoadWaiting(s)
	testkit.OK(t, err)
	load := func() { w, err = LoadWaiting(s) }
	addWaiting(t, s, w, 1, 20_000)
	testkit.OK(t, s.db.Flush()) // or the scan passes over each earlier value of the count, which the memtable still has
	// Reading the entries would take several allocations for each. The bound leaves room for the store's own work.
	if allocations := testing.AllocsPerRun(3, load); allocations > 5000 || err != nil || w.CountIn("pkg_1") != 20_000 {
		t.Errorf("%d runs were loaded with %v allocations, and %v", w.CountIn("pkg_1"), allocations, err)
	}
}

func TestNoWaitingRunIsMissedWhileOthersAreAddedBeforeIt(t *testing.T) {
	const batches, each = 100, 5
	s := openForTest(t, Options{})
	w, err := LoadWaiting(s)
	testkit.OK(t, err)
	var adding sync.WaitGroup
	adding.Go(func() {
		for batch := range uint64(batches) {
			addWaiting(t, s, w, 1+batch*each, each)
		}
	})
	var taken []uint64
	testkit.Eventually(t, "all are taken", func() bool {
		if w.HasDue(waitingTarget, time.Now()) {
			front, err := w.First(waitingTarget, 7)
			testkit.OK(t, err)
			submit(t, s, func(tx *Tx) {
				for _, e := range front {
					w.Remove(tx, e)
					taken = append(taken, e.Delivery)
				}
			})
		}
		return len(taken) >= batches*each
	})
	adding.Wait()
	slices.Sort(taken)
	if distinct := len(slices.Compact(taken)); distinct != batches*each || w.CountIn("pkg_1") != 0 {
		t.Errorf("%d different runs were taken, and %d are left", distinct, w.CountIn("pkg_1"))
	}
}
