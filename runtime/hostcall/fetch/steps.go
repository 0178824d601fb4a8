package fetch

import (
	"context"
	"slices"

	"github.com/hookwell/hookwell/domain"
)

// stepRequest is a request inside steps that stands in the way of a retry until one of them has finished.
type stepRequest struct {
	steps []string
	// keyed is zero for a request that is counted as unsafe.
	keyed domain.KeyedRequest
}

type stepsKey struct{}

// InsideSteps marks the requests that are made with the context.
func InsideSteps(ctx context.Context, steps []string) context.Context {
	if len(steps) == 0 {
		return ctx
	}
	return context.WithValue(ctx, stepsKey{}, steps)
}

// noteInSteps needs the lock.
func (e *Effects) noteInSteps(ctx context.Context, keyed domain.KeyedRequest) {
	if steps, inside := ctx.Value(stepsKey{}).([]string); inside {
		e.inSteps = append(e.inSteps, stepRequest{steps, keyed})
	}
}

// FinishStep records that a step's result is durable, so that no later attempt sends its requests. One that it has
// left in flight is not among them.
func (e *Effects) FinishStep(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.inSteps = slices.DeleteFunc(e.inSteps, func(r stepRequest) bool {
		switch {
		case !slices.Contains(r.steps, name):
			return false
		case r.keyed == domain.KeyedRequest{}:
			e.unsafe--
		default:
			e.keyed = slices.DeleteFunc(e.keyed, func(other domain.KeyedRequest) bool { return other == r.keyed })
		}
		return true
	})
}
