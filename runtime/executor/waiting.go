package executor

import "context"

type observerKey struct{}

// ObserveWaiting returns a context for Host.Call. observe is told when a call begins to wait for something that
// other runs have, and when it stops. It must not block.
func ObserveWaiting(ctx context.Context, observe func(waiting bool)) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// SetWaiting is how a host call says that it is waiting for other runs, such as for their locks, or no longer is.
// That time does not count against its own run's deadline.
func SetWaiting(ctx context.Context, waiting bool) {
	if observe, ok := ctx.Value(observerKey{}).(func(bool)); ok {
		observe(waiting)
	}
}
