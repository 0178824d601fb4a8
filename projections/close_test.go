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
	store, err := eventstore.Open(eventstore.Options{Dir: t.TempDir(), DiskReserve: 1 << 20})
	testkit.OK(t, err)
	defer store.Close()
	testkit.OK(t, logtest.Fill(store, logtest.Plan{Deliveries: 1, Packages: 1}))
	var late atomic.Int32
	for range 300 {
		set, err := projections.Start(context.Background(), store, slog.New(slog.DiscardHandler))
		testkit.OK(t, err)
		var closed atomic.Bool
		for i := range 4 {
			testkit.OK(t, set.Follow(fmt.Sprint("follower ", i), store.Durable()-1, func([]*domain.Event) {
				if time.Sleep(time.Millisecond); closed.Load() {
					late.Add(1)
				}
			}))
		}
		testkit.OK(t, set.Close())
		closed.Store(true)
	}
	if late.Load() > 0 {
		t.Errorf("%d handlers were running after Close", late.Load())
	}
}
