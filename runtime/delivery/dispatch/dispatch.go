// Package dispatch takes a delivery from its admission to its outcome.
//
// A delivery is queued exactly while its ticket is in the vault. The ticket is written in the batch that
// accepts the delivery and deleted in the batch that records its outcome, and one goroutine at a time runs
// it. So a crash can repeat a run that had not ended, and can neither lose a delivery nor end it twice.
package dispatch

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
)

// DefaultMaxBacklog is how many deliveries may be queued before new ones get a 503.
const DefaultMaxBacklog = 1_000_000

// tick is how often due retries are queued and counts of throttled requests are logged.
const tick = 250 * time.Millisecond

// Config holds a Dispatcher's parts. RunTimeout and MaxBacklog have defaults.
type Config struct {
	Store       *eventstore.Store
	Projections *projections.Set
	Executor    executor.Executor
	Calls       *hostcall.Calls
	RunTimeout  time.Duration
	MaxBacklog  int
	Logger      *slog.Logger
}

// Dispatcher admits deliveries and runs them.
type Dispatcher struct {
	Config
	scheduler *scheduler
	backlog   backlog
	throttled throttled
	draining  atomic.Bool
	// retrying lets one manual retry at a time see that its delivery has failed and queue it.
	retrying sync.Mutex

	// alive ends the runs when a drain has run out of time.
	alive   context.Context
	abandon context.CancelFunc
	ticking sync.WaitGroup
}

// Start resumes the backlog. Nothing may be appended to the log until it returns.
func Start(config Config) (*Dispatcher, error) {
	config.RunTimeout = cmp.Or(config.RunTimeout, executor.DefaultTimeout)
	config.MaxBacklog = cmp.Or(config.MaxBacklog, DefaultMaxBacklog)
	d := &Dispatcher{Config: config, backlog: backlog{byPackage: map[string]int{}}, throttled: throttled{rows: map[string]*throttledRow{}}}
	d.alive, d.abandon = context.WithCancel(context.Background())
	durable := d.Store.Durable()
	d.scheduler = newScheduler(d, durable)
	if err := d.resumeBacklog(); err != nil {
		return nil, err
	}
	if err := d.Projections.Follow("dispatcher", durable, d.scheduler.follow); err != nil {
		return nil, err
	}
	d.scheduler.follow(nil)
	d.ticking.Go(d.tickUntilAbandoned)
	return d, nil
}

func (d *Dispatcher) tickUntilAbandoned() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for beat := 0; ; beat++ {
		select {
		case <-ticker.C:
		case <-d.alive.Done():
			return
		}
		if err := d.requeueDue(); err != nil {
			d.Logger.Error("cannot queue the retries that are due", "error", err)
		}
		if beat%throttleBeats == 0 {
			d.LogThrottled()
		}
		d.scheduler.follow(nil) // resumes a queue that could not be read, and runs that a full disk paused
	}
}

// Backlog returns how many deliveries have no outcome yet.
func (d *Dispatcher) Backlog() int { return int(d.backlog.total.Load()) }

// Running returns how many runs have been handed to the executor.
func (d *Dispatcher) Running() int { return d.scheduler.runningCount() }

// Draining reports whether Drain has been called.
func (d *Dispatcher) Draining() bool { return d.draining.Load() }

// Drain refuses new deliveries, and lets the runs that have begun and those that a caller waits for end.
// When ctx ends it abandons them. What has no outcome stays queued for the next start.
func (d *Dispatcher) Drain(ctx context.Context) {
	d.draining.Store(true)
	// Once this has passed through the writer, every caller who was admitted is known to the scheduler.
	_ = d.Store.Submit(func(*eventstore.Tx) error { return nil })
	select {
	case <-d.scheduler.drain():
	case <-ctx.Done():
	}
	d.abandon()
	d.ticking.Wait()
	d.scheduler.stop()
	d.LogThrottled()
}

// declaration returns a webhook as its package now declares it, or nil.
func (d *Dispatcher) declaration(target domain.Target) *manifest.Webhook {
	if pkg := d.Projections.Catalog.Package(target.Package); pkg != nil {
		return pkg.Release.Webhook(target.Webhook)
	}
	return nil
}
