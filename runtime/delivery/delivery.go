// Package delivery owns a delivery's life: it admits a request, queues it, has it run, and records how that ended.
//
// A delivery is queued exactly while its entry is in the store's queue. The entry is written in the batch that
// accepts the delivery and deleted in the batch that records its outcome, and one goroutine at a time runs it.
// So a crash can repeat a run that had not ended, and can neither lose a delivery nor end it twice. The entry of a
// delivery that fails is set aside with its body, until its owner retries or dismisses it.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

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

// Config holds a Service's parts. RunTimeout, MaxBacklog and MaxCallers have defaults.
type Config struct {
	Store       *eventstore.Store
	Projections *projections.Set
	Executor    executor.Executor
	Calls       *hostcall.Calls
	Engine      *Engine
	RunTimeout  time.Duration
	MaxBacklog  int
	// MaxCallers bounds those who wait for runs, each of whom holds a connection.
	MaxCallers int
	// HoldJobs keeps jobs from running on their schedules.
	HoldJobs       bool
	FollowUpLimits domain.FollowUpLimits
	Logger         *slog.Logger
}

// Service admits deliveries and runs them. It is safe for concurrent use.
type Service struct {
	Config
	scheduler *dispatch.Scheduler
	backlog   backlog
	throttled throttled
	callers   callers
	faults    faults
	early     earlyStarts
	// These are for forwards.
	destinations destinations
	listeners    listeners
	// waiting has the follow-up runs that are not yet queued, and chains the length of each chain of them.
	waiting *eventstore.WaitingRuns
	chains  *lru.Cache[uint64, int]
	// draining says that the server is stopping, and closed that it takes no more callers.
	draining, closed atomic.Bool
	// These wake keepUp.
	sweepSoon, failureSetAside chan struct{}
	// owning lets one of the owners' requests at a time see where a delivery is and move it.
	owning sync.Mutex

	// inherited is the last position from before this process.
	inherited uint64

	// alive ends when the service stops.
	alive context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	// follower feeds followPackages.
	follower *eventstore.Subscriber
}

// Start resumes the backlog. Nothing may be appended to the log until it returns.
func Start(config Config) (*Service, error) {
	config.RunTimeout = cmp.Or(config.RunTimeout, executor.DefaultTimeout)
	config.MaxBacklog = cmp.Or(config.MaxBacklog, DefaultMaxBacklog)
	config.MaxCallers = cmp.Or(config.MaxCallers, math.MaxInt)
	s := &Service{Config: config, sweepSoon: make(chan struct{}, 1), failureSetAside: make(chan struct{}, 1)}
	s.throttled.rows, s.callers.byDelivery = map[string]*throttledRow{}, map[uint64]*caller{}
	s.faults.stalled, s.faults.latest = map[dispatch.Queue]time.Time{}, map[dispatch.Queue]uint64{}
	s.inherited = s.Store.Log.Durable()
	s.chains, _ = lru.New[uint64, int](sharedChains) // fails only for a size below 1
	s.alive, s.stop = context.WithCancel(context.Background())
	var resumed atomic.Bool // no run starts until all that could be ahead of it are known
	s.scheduler = dispatch.Start(dispatch.Config{
		Run: s.run, Policy: s.policy, Accounts: s.accounts, Now: s.Store.Now,
		MayStart: func(running int) bool { return resumed.Load() && s.mayStart(running) },
	})
	if err := s.resume(); err != nil {
		s.abandon()
		return nil, fmt.Errorf("cannot read the queue: %w", err)
	}
	resumed.Store(true)
	s.sweepSoon <- struct{}{} // for a package that was removed just before a crash
	s.tasks.Go(s.keepUp)
	s.tasks.Go(s.keepTime)
	return s, nil
}

func (s *Service) resume() (err error) {
	if s.waiting, err = eventstore.LoadWaiting(s.Store); err != nil {
		return err
	}
	queuedErr := s.Store.Queue.Each(func(e *eventstore.Entry) {
		queue, job := queueOf(e.Account, e.Target), jobOf(e)
		if !e.RetryAt.IsZero() {
			s.noteFailure(queue)
		}
		release, _ := s.live(queue.Package, queue.Webhook)
		superseded := release == nil || release.Version != e.Version
		setByAWrongClock := job.Due > s.Store.Now().Add(2*domain.RetrySpan).UnixMilli()
		heldUpOthers := queue.Destination != "" && !e.Passed // its queue's pause is forgotten, and it must stay first
		if superseded || setByAWrongClock || heldUpOthers {
			job.Due = 0 // as it was made before the restart, or would have been
		}
		s.backlog.addQueued(e, 1)
		s.scheduler.Add(queue, job)
	})
	failedErr := s.Store.Queue.EachFailed(eventstore.Failed{}, func(f eventstore.Failed) bool {
		s.backlog.addFailed(f.Package, 1)
		return true
	})
	s.follower, err = s.Projections.Follow("deliveries", s.followPackages)
	return errors.Join(queuedErr, failedErr, err)
}

// policy follows the live declaration. A webhook that has lost its declaration runs in order, and the deliveries
// of a package that has been removed end at once.
func (s *Service) policy(queue dispatch.Queue) dispatch.Policy {
	if queue.Destination != "" {
		return s.forwardPolicy(queue)
	}
	switch release, webhook := s.live(queue.Package, queue.Webhook); {
	case release == nil:
		return dispatch.Policy{}
	case webhook == nil:
		return dispatch.Policy{Concurrency: 1}
	default:
		return dispatch.Policy{Concurrency: webhook.Concurrency, Pace: paceOf(webhook)}
	}
}

// paceOf is the time between the runs of deliveries that came over a webhook's rate limit.
func paceOf(webhook *manifest.Webhook) time.Duration {
	return domain.RatePeriod / time.Duration(webhook.RateLimitPerMinute)
}

func (s *Service) accounts() (count int) {
	s.Projections.Catalog.Read(func(c *domain.Catalog) { count = c.Accounts.Count("") })
	return count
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
	return pkg.Release, pkg.Release.Declaration(webhook, "")
}

// Running returns how many runs have been handed to the executor.
func (s *Service) Running() int { return s.scheduler.Running() }
