package delivery

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/executor"
)

// drainGrace is how long a drain goes on taking sync calls. Most drains end within it, and refuse nothing.
const drainGrace = time.Second

// Draining reports whether Drain has been called.
func (s *Service) Draining() bool { return s.draining.Load() }

// Drain returns once the runs under way have ended, and it is time to close the listener. From now on only
// deliveries that a caller waits for are run: the others are stored, for the next start. If the runs take long,
// new callers are turned away, since they could keep the server up for ever. When ctx ends, all runs are abandoned.
func (s *Service) Drain(ctx context.Context) {
	s.draining.Store(true)
	ctx, cancel := executor.UntilStalled(ctx, s.Executor, 0)
	context.AfterFunc(s.alive, cancel)
	context.AfterFunc(ctx, s.abandon)
	select {
	case <-s.scheduler.Drain():
	case <-s.alive.Done():
	case <-time.After(drainGrace):
		s.awaitIdle()
	}
}

// awaitIdle turns new callers away, and waits until those that are left have their outcomes.
func (s *Service) awaitIdle() {
	s.closed.Store(true)
	// Once this has passed through the writer, every caller who was admitted is known to the scheduler.
	_ = s.Store.Submit(func(*eventstore.Tx) error { return nil })
	select {
	case <-s.scheduler.Idle():
	case <-s.alive.Done():
	}
}

// abandon cancels the runs, and sends their callers away. What has no outcome stays queued for the next start.
func (s *Service) abandon() {
	s.closed.Store(true)
	s.scheduler.Stop()
	s.stop()
}

// Close follows Drain, once no more requests can come. It returns when the last run has ended.
func (s *Service) Close() error {
	s.awaitIdle()
	s.abandon()
	s.tasks.Wait()
	s.LogThrottled()
	return nil
}
