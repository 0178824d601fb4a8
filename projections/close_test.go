package projections_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/projections/logtest"
)

// The store is closed right after the Set, and a write to it then ends the process.
func TestNoHandlerOutlivesClose(t *testing.T) {
	store, err := logtest.Open(t.TempDir())
	testkit.OK(t, err)
	defer store.Close()
	testkit.OK(t, store.Fill(logtest.Plan{Deliveries: 1, Packages: 1}))
	var late atomic.Int32
	for range 300 {
		set, err := projections.Start(context.Background(), store.Store, slog.New(slog.DiscardHandler))
		testkit.OK(t, err)
		var closed atomic.Bool
		var followers []*eventstore.Subscriber
		for i := range 4 {
			follower, err := set.Follow(fmt.Sprint("follower ", i), func([]*domain.Event) error {
				if time.Sleep(time.Millisecond); closed.Load() {
					late.Add(1)
				}
				return nil
			})
			testkit.OK(t, err)
			followers = append(followers, follower)
		}
		testkit.OK(t, store.Submit(func(tx *eventstore.Tx) error {
			tx.Append("acc", "", &domain.BackupRequested{})
			return nil
		}))
		// This sets each follower's message on its way, and does not wait for it.
		hurried, cancel := context.WithCancel(t.Context())
		cancel()
		for _, follower := range followers {
			_ = follower.CatchUp(hurried)
		}
		testkit.OK(t, set.Close())
		closed.Store(true)
	}
	if late.Load() > 0 {
		t.Errorf("%d handlers were running after Close", late.Load())
	}
}
