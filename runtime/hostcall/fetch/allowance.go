package fetch

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
)

// packageBytes counts the bodies that one package's fetches have in memory. It is under Client.mu.
//
// A fetch that would take them past MaxPackageBytes waits. Since all might then be waiting for each other with a
// part of their answers read, one at a time goes on regardless.
type packageBytes struct {
	fetches, bytes int
	overLimit      chan struct{} // has an element while a fetch goes on regardless
	freed          chan struct{} // set while a fetch waits, and closed when bytes are given back
}

// allowance is the bytes and the time of one fetch.
type allowance struct {
	ctx       context.Context // ends when the time is up
	cancel    context.CancelCauseFunc
	due       time.Time
	timer     *time.Timer
	client    *Client
	packageID string
	shared    *packageBytes
	bytes     int
	overLimit bool
}

// newAllowance starts a fetch's time. The allowance must be released.
func (c *Client) newAllowance(ctx context.Context, packageID string) *allowance {
	a := &allowance{client: c, packageID: packageID, due: time.Now().Add(Timeout)}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.timer = time.AfterFunc(Timeout, func() { a.cancel(errTimeout) })
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.shared = c.inFlight[packageID]; a.shared == nil {
		a.shared = &packageBytes{overLimit: make(chan struct{}, 1)}
		c.inFlight[packageID] = a.shared
	}
	a.shared.fetches++
	return a
}

// take waits until there is room for so many more bytes. The wait is neither the fetch's time nor its run's.
func (a *allowance) take(bytes int) error {
	freed := a.tryTake(bytes)
	if freed == nil {
		return nil
	}
	left := time.Until(a.due)
	a.timer.Stop()
	executor.SetWaiting(a.ctx, true)
	defer executor.SetWaiting(a.ctx, false)
	for ; freed != nil; freed = a.tryTake(bytes) {
		select {
		case <-freed:
		case a.shared.overLimit <- struct{}{}:
			a.overLimit = true
		case <-a.ctx.Done():
			return context.Cause(a.ctx)
		}
	}
	a.due = time.Now().Add(left)
	a.timer.Reset(left)
	return nil
}

// tryTake returns nil if it has taken the bytes, and otherwise a channel that is closed when it may succeed.
func (a *allowance) tryTake(bytes int) <-chan struct{} {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	if bytes == 0 || a.overLimit || a.shared.bytes+bytes <= MaxPackageBytes {
		a.shared.bytes += bytes
		a.bytes += bytes
		return nil
	}
	if a.shared.freed == nil {
		a.shared.freed = make(chan struct{})
	}
	return a.shared.freed
}

// Write counts what passes through an io.TeeReader.
func (a *allowance) Write(p []byte) (int, error) { return len(p), a.take(len(p)) }

func (a *allowance) release() {
	a.timer.Stop()
	a.cancel(nil)
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	a.shared.bytes -= a.bytes
	if a.overLimit {
		<-a.shared.overLimit
	}
	if a.shared.freed != nil {
		close(a.shared.freed)
		a.shared.freed = nil
	}
	if a.shared.fetches--; a.shared.fetches == 0 {
		delete(a.client.inFlight, a.packageID)
	}
}
