package fetch

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// bytesInFlight counts the bodies that fetches have in memory. It is under Client.mu.
//
// A fetch waits if it would take its package past MaxPackageBytes, or its account has its share. Since all might then
// be waiting for each other with a part of their answers read, one of each account at a time goes on regardless.
type bytesInFlight struct {
	total     int
	byPackage map[string]int
	byAccount map[string]*accountBytes
	freed     chan struct{} // set while a fetch waits, and closed when bytes are given back
}

type accountBytes struct {
	fetches, bytes int
	overLimit      chan struct{} // has an element while a fetch goes on regardless
}

// allowance is the bytes and the time of one fetch.
type allowance struct {
	ctx       context.Context // ends when the time is up
	cancel    context.CancelCauseFunc
	due       time.Time
	timer     *time.Timer
	client    *Client
	account   string
	packageID string
	shared    *accountBytes
	bytes     int
	overLimit bool
}

// newAllowance starts a fetch's time. The allowance must be released.
func (c *Client) newAllowance(ctx context.Context, account, packageID string) *allowance {
	a := &allowance{client: c, account: account, packageID: packageID, due: time.Now().Add(Timeout)}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.timer = time.AfterFunc(Timeout, func() { a.cancel(errTimeout) })
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.shared = c.inFlight.byAccount[account]; a.shared == nil {
		a.shared = &accountBytes{overLimit: make(chan struct{}, 1)}
		c.inFlight.byAccount[account] = a.shared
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
	all := &a.client.inFlight
	packageHasRoom := all.byPackage[a.packageID]+bytes <= MaxPackageBytes
	accountHasRoom := domain.WithinShare(a.shared.bytes, all.total, maxClientBytes, a.client.accounts())
	if bytes == 0 || a.overLimit || packageHasRoom && accountHasRoom {
		a.count(bytes)
		return nil
	}
	if all.freed == nil {
		all.freed = make(chan struct{})
	}
	return all.freed
}

// count needs Client.mu.
func (a *allowance) count(bytes int) {
	all := &a.client.inFlight
	a.bytes, a.shared.bytes, all.total = a.bytes+bytes, a.shared.bytes+bytes, all.total+bytes
	if all.byPackage[a.packageID] += bytes; all.byPackage[a.packageID] == 0 {
		delete(all.byPackage, a.packageID)
	}
}

// Write counts what passes through an io.TeeReader.
func (a *allowance) Write(p []byte) (int, error) { return len(p), a.take(len(p)) }

func (a *allowance) release() {
	a.timer.Stop()
	a.cancel(nil)
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	all := &a.client.inFlight
	a.count(-a.bytes)
	if a.overLimit {
		<-a.shared.overLimit
	}
	if all.freed != nil {
		close(all.freed)
		all.freed = nil
	}
	if a.shared.fetches--; a.shared.fetches == 0 {
		delete(all.byAccount, a.account)
	}
}
