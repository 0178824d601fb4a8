package delivery

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
)

// quickRuns is how long senders may be left waiting for the last runs, once the listener has closed.
const quickRuns = time.Second

// Draining reports whether Drain has been called.
func (s *Service) Draining() bool { return s.draining.Load() }

// Drain returns once the runs under way have ended, and it is time to close the listener. From now on only
// deliveries that a caller waits for are run: the others are stored, for the next start. When ctx ends, all runs are
// abandoned.
func (s *Service) Drain(ctx context.Context) {
	s.draining.Store(true)
	s.listeners.closePulling()
	ctx, cancel := executor.UntilStalled(ctx, s.Executor, 0)
	context.AfterFunc(s.alive, cancel)
	context.AfterFunc(ctx, s.abandon)
	// Callers keep coming, and nobody is answered from the listener's closing until the last of their runs ends. So
	// this looks for a moment when the runs under way are quick ones, but for no longer than one run may take.
	for patience := time.After(s.RunTimeout + quickRuns); ; {
		began := time.Now()
		select {
		case <-s.scheduler.Drain():
			if time.Since(began) < quickRuns {
				return
			}
		case <-patience:
			return
		}
	}
}

// awaitIdle turns new callers away, and waits until those that are left have their outcomes.
func (s *Service) awaitIdle() {
	s.closed.Store(true)
	// Once this has passed through the writer, every caller who was admitted is known to the scheduler.
	_ = s.Store.Sync()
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
