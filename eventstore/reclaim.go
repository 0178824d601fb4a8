package eventstore

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/eventstore/kv"
)

const (
	reclaimInterval = 5 * time.Second
	// reclaimPause keeps an account that is always at its quota from keeping the store compacting.
	reclaimPause = 100 * time.Millisecond
)

// reclaimer gives space back to the disk. Pebble does that only when new writes push it to.
type reclaimer struct {
	wake chan struct{}
	// modulesInDoubt says that there may be modules which no package uses.
	modulesInDoubt atomic.Bool

	mu sync.Mutex
	// deleted covers the rows of each table that have been deleted and not yet compacted.
	deleted map[byte]span
}

func (s *Store) wakeReclaimer() {
	select {
	case s.reclaimer.wake <- struct{}{}:
	default:
	}
}

// compactSoon has the space of deleted rows freed.
func (s *Store) compactSoon(deleted ...span) {
	r := &s.reclaimer
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.deleted == nil {
		r.deleted = map[byte]span{}
	}
	for _, next := range deleted {
		if bytes.Equal(next.from, next.to) {
			continue
		}
		if earlier, has := r.deleted[next.from[0]]; has {
			if bytes.Compare(earlier.from, next.from) < 0 {
				next.from = earlier.from
			}
			if bytes.Compare(earlier.to, next.to) > 0 {
				next.to = earlier.to
			}
		}
		r.deleted[next.from[0]] = next
		s.wakeReclaimer()
	}
}

func (s *Store) reclaimRegularly() {
	ctx, cancel := context.WithCancel(context.Background())
	s.background.Go(func() {
		<-s.stop
		cancel()
	})
	// A compaction can take long, and eviction must not wait for it.
	evicted := make(chan struct{}, 1)
	s.background.Go(func() { s.compactRegularly(ctx, evicted) })
	s.reclaimer.modulesInDoubt.Store(true) // after a crash
	for ctx.Err() == nil {
		pause(ctx, reclaimInterval, s.reclaimer.wake)
		freed, err := s.evict()
		s.compactSoon(freed...)
		if err = errors.Join(err, s.sweepModules()); err != nil && ctx.Err() == nil {
			s.options.Logger.Error("cannot free space", "error", err)
		}
		select {
		case evicted <- struct{}{}:
		default:
		}
		pause(ctx, reclaimPause, nil)
	}
}

func (s *Store) compactRegularly(ctx context.Context, due <-chan struct{}) {
	var bodiesAt uint64
	for ctx.Err() == nil {
		if pause(ctx, reclaimInterval, due); s.Disk.reached(diskFull) {
			continue
		}
		// A low disk refuses the new writes that would push out the bodies that have been run.
		if durable := s.Log.Durable(); durable != bodiesAt && s.Disk.reached(diskLow) {
			bodiesAt = durable
			s.compactSoon(spanUnder(kv.BodyTable.Key()))
		}
		s.reclaimer.mu.Lock()
		deleted := s.reclaimer.deleted
		s.reclaimer.deleted = nil
		s.reclaimer.mu.Unlock()
		began := time.Now()
		for _, rows := range deleted {
			if s.db.Compact(ctx, rows.from, rows.to, false) != nil {
				s.compactSoon(rows)
			}
		}
		if len(deleted) > 0 {
			// At most a fifth of the time goes to this.
			pause(ctx, max(4*time.Since(began), time.Second), nil)
		}
	}
}
