package server_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
)

// crashPoint is the disk after a power cut, and the deliveries that had got a 2xx before it.
// A delivery is known by the length of its body.
type crashPoint struct {
	disk         *vfs.MemFS
	acknowledged []int
}

// cutter takes a crashPoint just before one of the disk's writes.
type cutter struct {
	disk      *vfs.MemFS
	random    *rand.Rand
	countdown atomic.Int64
	cut       chan crashPoint

	mu           sync.Mutex
	acknowledged []int
}

func (c *cutter) beforeOperation(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && c.countdown.Add(-1) == 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		unsynced := []int{0, 0, 50, 100}[c.random.IntN(4)]
		c.cut <- crashPoint{c.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsynced, RNG: c.random}), c.acknowledged}
	}
	return nil
}

func TestEveryAcknowledgedDeliverySurvivesAPowerCutAndEndsOnce(t *testing.T) {
	// Most of a round is spent waiting for listeners to close, so chains overlap.
	var chains sync.WaitGroup
	for first := range uint64(5) {
		chains.Go(func() {
			for seed := first; seed < 20; seed += 5 {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { crashTenTimes(t, seed) })
			}
		})
	}
	chains.Wait()
}

// crashTenTimes starts each round on the disk that the last one's crash left, so recovery is crashed too.
func crashTenTimes(t *testing.T, seed uint64) {
	c := &cutter{disk: vfs.NewCrashableMem(), random: rand.New(rand.NewPCG(seed, 1)), cut: make(chan crashPoint, 1)}
	s := servertest.Start(t, func(config *server.Config) { config.Store.Dir, config.Store.FS = "/data", c.disk })
	hooks := []servertest.Hook{s.NewHook(`"rateLimitPerMinute": 600`), s.NewHook(`"rateLimitPerMinute": 600, "responseMode": "sync"`)}
	s.Stop()
	var length atomic.Int64
	for range 10 {
		c = &cutter{disk: c.disk, random: c.random, cut: c.cut, acknowledged: c.acknowledged}
		s.Config.Store.FS = errorfs.Wrap(c.disk, errorfs.InjectorFunc(c.beforeOperation))
		c.countdown.Store(1 + c.random.Int64N(110))
		erase := c.random.IntN(3) == 0
		s.Advance(domain.RatePeriod)
		s.Resume()
		point := c.loadUntilCut(s, hooks, &length, erase)
		s.Stop()
		c.disk, c.acknowledged = point.disk, point.acknowledged

		s.Config.Store.FS = point.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: c.random})
		s.Resume()
		checkRecovered(t, s, point.acknowledged)
		s.Stop()
	}
	if len(c.acknowledged) == 0 {
		t.Fatal("no delivery was acknowledged")
	}
}

func (c *cutter) loadUntilCut(s *servertest.Server, hooks []servertest.Hook, length *atomic.Int64, erase bool) crashPoint {
	var load sync.WaitGroup
	for i := range 4 {
		load.Go(func() {
			for len(c.cut) == 0 {
				size := int(length.Add(1))
				got, err := servertest.Send(http.MethodPost, hooks[i%2].URL+"?do=log", strings.NewReader(strings.Repeat("x", size)), "Idempotency-Key", fmt.Sprint(size))
				if err == nil && got.Status/100 == 2 {
					c.mu.Lock()
					c.acknowledged = append(c.acknowledged, size)
					c.mu.Unlock()
				}
			}
		})
	}
	if erase {
		testkit.OK(s.T, s.Store.Erase())
	}
	load.Wait()
	return <-c.cut
}

func checkRecovered(t *testing.T, s *servertest.Server, acknowledged []int) {
	t.Helper()
	s.AwaitBacklog(0)
	events, err := s.Store.Log.Events(1, int(s.Store.Log.Durable()))
	testkit.OK(t, errors.Join(err, s.Projections.CatchUp(t.Context())))
	deliveryOf, outcomes := map[int]uint64{}, map[uint64]int{}
	for _, e := range events {
		switch data := e.Data.(type) {
		case *domain.DeliveryReceived:
			deliveryOf[data.Bytes] = e.Position
		case *domain.RunFinished:
			outcomes[data.Delivery]++
		}
	}
	for _, size := range acknowledged {
		if deliveryOf[size] == 0 {
			t.Fatalf("the acknowledged delivery of %d bytes is lost", size)
		}
	}
	delivered, _, err := s.Projections.History.Positions(history.Query{Scope: s.Operator.ID, Outcomes: []domain.Outcome{domain.Delivered}, Limit: len(events)})
	if testkit.OK(t, err); len(delivered) != len(deliveryOf) {
		t.Fatalf("history shows %d of %d as delivered", len(delivered), len(deliveryOf))
	}
	for _, delivery := range deliveryOf {
		if outcomes[delivery] != 1 {
			t.Fatalf("delivery %d has %d outcomes", delivery, outcomes[delivery])
		}
	}
}
