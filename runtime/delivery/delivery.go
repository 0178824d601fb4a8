// Package delivery owns a delivery's life: it admits a request, queues it, has it run, and records how that ended.
//
// A delivery is queued exactly while its entry is in the store's queue. The entry is written in the batch that
// accepts the delivery and deleted in the batch that records its outcome, and one goroutine at a time runs it.
// So a crash can repeat a run that had not ended, and can neither lose a delivery nor end it twice.
package delivery

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
)

// DefaultMaxBacklog is how many deliveries may be queued before new ones get a 503.
const DefaultMaxBacklog = 1_000_000

// Config holds a Service's parts. RunTimeout and MaxBacklog have defaults.
type Config struct {
	Store       *eventstore.Store
	Projections *projections.Set
	Executor    executor.Executor
	Calls       *hostcall.Calls
	Engine      *Engine
	RunTimeout  time.Duration
	MaxBacklog  int
	Logger      *slog.Logger
}

// Service admits deliveries and runs them. It is safe for concurrent use.
type Service struct {
	Config
	scheduler *dispatch.Scheduler
	backlog   backlog
	throttled throttled
	callers   callers
	draining  atomic.Bool
	// owning lets one of the owners' requests at a time see where a delivery is and move it.
	owning sync.Mutex

	// alive ends when the service stops.
	alive context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// Start resumes the backlog. Nothing may be appended to the log until it returns.
func Start(config Config) (*Service, error) {
	config.RunTimeout = cmp.Or(config.RunTimeout, executor.DefaultTimeout)
	config.MaxBacklog = cmp.Or(config.MaxBacklog, DefaultMaxBacklog)
	s := &Service{Config: config}
	s.backlog.byPackage, s.throttled.rows = map[string]int{}, map[string]*throttledRow{}
	s.alive, s.stop = context.WithCancel(context.Background())
	var resumed atomic.Bool // no run may end while the backlog is being counted
	s.scheduler = dispatch.Start(dispatch.Config{
		Run: s.run, Policy: s.policy, Now: s.Store.Now,
		MayStart: func(running int) bool { return resumed.Load() && s.mayStart(running) },
	})
	err := s.Store.Queue.Each(func(e *eventstore.Entry) {
		s.backlog.add(e.Target.Package, 1)
		s.scheduler.Add(queueOf(e.Target), jobOf(e))
	})
	if err != nil {
		s.scheduler.Stop()
		return nil, fmt.Errorf("cannot read the queue: %w", err)
	}
	resumed.Store(true)
	s.tasks.Go(s.logThrottledRegularly)
	return s, nil
}

// policy follows the live declaration. A webhook that has lost its declaration runs in order.
func (s *Service) policy(queue dispatch.Queue) dispatch.Policy {
	if _, webhook := s.live(queue.Package, queue.Webhook); webhook != nil {
		return dispatch.Policy{Concurrency: webhook.Concurrency}
	}
	return dispatch.Policy{Concurrency: 1}
}

// mayStart keeps a package's deliveries in their queues, where they take turns, when the executor could only make
// them wait. Twice its slots keeps those busy while outcomes are being committed.
func (s *Service) mayStart(running int) bool {
	capacity := s.Executor.Capacity()
	unbounded := capacity.Slots == 0 && capacity.Unavailable == nil
	return !s.Store.Disk.Paused() && (unbounded || running == 0 || running < 2*capacity.Slots)
}

// live returns a package's live version and a webhook as that declares it. Either may be nil.
func (s *Service) live(packageID, webhook string) (*domain.Release, *manifest.Webhook) {
	pkg := s.Projections.Catalog.Package(packageID)
	if pkg == nil {
		return nil, nil
	}
	return pkg.Release, pkg.Release.Webhook(webhook)
}

// Backlog returns how many deliveries have no outcome yet.
func (s *Service) Backlog() int { return int(s.backlog.total.Load()) }

// Running returns how many runs have been handed to the executor.
func (s *Service) Running() int { return s.scheduler.Running() }

// Draining reports whether Drain has been called.
func (s *Service) Draining() bool { return s.draining.Load() }

// Drain refuses new deliveries, and lets the runs that have begun and those that a caller waits for end.
// When ctx ends it abandons them. What has no outcome stays queued for the next start.
func (s *Service) Drain(ctx context.Context) {
	s.draining.Store(true)
	// Once this has passed through the writer, every caller who was admitted is known to the scheduler.
	_ = s.Store.Submit(func(*eventstore.Tx) error { return nil })
	ctx, cancel := executor.UntilStalled(ctx, s.Executor, 0)
	defer cancel()
	select {
	case <-s.scheduler.Drain():
	case <-ctx.Done():
	}
	s.scheduler.Stop()
	s.stop()
	s.tasks.Wait()
	s.LogThrottled()
}
