package executor

import (
	"context"
	"time"
)

// Capacity is what an executor can take at the moment.
type Capacity struct {
	// Slots is how many runs it can have at once. Zero means that it sets no bound of its own.
	Slots int
	// Unavailable says why no run could start now, if none could.
	Unavailable error
	// Finishing says that runs are still under way on workers that take no new ones.
	Finishing bool
}

// Stalled reports whether the executor can neither start a run nor end one.
func (c Capacity) Stalled() bool { return c.Unavailable != nil && !c.Finishing }

// stallCheck is how often UntilStalled looks at the executor.
const stallCheck = 100 * time.Millisecond

// UntilStalled returns a context that also ends once the executor has been stalled for grace, so that nobody
// waits for workers when there are none. Its cause is then Capacity.Unavailable.
func UntilStalled(ctx context.Context, exec Executor, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(stallCheck)
		defer ticker.Stop()
		for working := time.Now(); ; {
			if capacity := exec.Capacity(); !capacity.Stalled() {
				working = time.Now()
			} else if time.Since(working) >= grace {
				cancel(capacity.Unavailable)
			}
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
