package domain

import (
	"net/http"
	"slices"
	"time"
)

const (
	// A destination that is down is tried again after a second, doubling to firstProbes. Once that is under a tenth of
	// the time that it has been down, the wait is that tenth, up to lastProbes.
	firstProbes = 15 * time.Second
	lastProbes  = 10 * time.Minute
	// maxRetryAfter is the longest that a destination can ask its queue to wait.
	maxRetryAfter = time.Hour
	// After so many failures of one delivery, the next is tried too, in case the fault is in that one alone. An answer
	// that says that the service is unavailable, or none, makes that unlikely.
	trialAfterRefusals = 3
	trialAfterOutages  = 8
)

var (
	// rejections are the statuses that find fault with the one request.
	rejections = []int{
		http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong,
		http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity, http.StatusRequestHeaderFieldsTooLarge,
	}
	outages = []int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable,
		http.StatusGatewayTimeout,
	}
)

// FailedForward is a failed attempt at a forward.
type FailedForward struct {
	Delivery uint64
	Failure  Failure
	// Status is the destination's answer, if any, and RetryAfter the wait that it asked for.
	Status     int
	RetryAfter time.Duration
	// Failures counts those of the delivery, this one included. Its RetrySpan began at Since.
	Failures int
	Since    time.Time
	// Passed is that of the last ForwardPlan. InOrder says that no delivery may pass another.
	Passed, InOrder bool
}

// ForwardPlan is what follows a FailedForward.
type ForwardPlan struct {
	// RetryAt is zero if the delivery has been retried for long enough.
	RetryAt time.Time
	// Pause, if set, is when the destination's queue goes on.
	Pause time.Time
	// Passed says that the fault is the delivery's own, so it holds up no other.
	Passed bool
}

// DestinationHealth is what attempts have shown of a destination. The zero value is one that is up.
//
// While a destination is down its queue waits, and only its oldest delivery goes as a probe, so the order is kept. A
// delivery that the destination rejects, or fails while it takes a later one, is passed and has a backoff of its own.
type DestinationHealth struct {
	// DownSince is zero while it is up. ProbeAt is when it is next tried.
	DownSince, ProbeAt time.Time
	probes             int
	// trialBehind is the delivery that has just failed, if a later one may be tried before the next probe.
	trialBehind uint64
	// The latest delivery that it has taken, and when it last took any.
	lastTaken uint64
	takenAt   time.Time
}

// Down reports whether the destination's queue waits for it.
func (h *DestinationHealth) Down() bool { return !h.DownSince.IsZero() }

// Succeed records that the destination took a delivery, and reports whether it had been down.
func (h *DestinationHealth) Succeed(delivery uint64, now time.Time) (recovered bool) {
	recovered = h.Down()
	*h = DestinationHealth{lastTaken: max(h.lastTaken, delivery), takenAt: now}
	return recovered
}

// SpanStart returns when the RetrySpan begins of a delivery that has had no attempt: the time for which it has waited
// behind probes counts.
func (h *DestinationHealth) SpanStart(received, now time.Time) time.Time {
	switch {
	case !h.Down():
		return now
	case received.After(h.DownSince):
		return received
	}
	return h.DownSince
}

// Expired reports whether a delivery has waited out its RetrySpan and a probe has just failed, so that it fails
// without a request. Otherwise a destination that is gone for good would have its backlog fail at the pace of probes.
func (h *DestinationHealth) Expired(since, now time.Time) bool {
	return now.Before(h.ProbeAt) && !now.Before(since.Add(RetrySpan))
}

// Fail records a failure, and says what follows. jitter is as for Setback.RetryAt.
func (h *DestinationHealth) Fail(f FailedForward, now time.Time, jitter float64) (plan ForwardPlan) {
	f.RetryAfter = min(f.RetryAfter, maxRetryAfter)
	overtaken := h.lastTaken > f.Delivery && !h.takenAt.Before(f.Since)
	switch {
	case !f.InOrder && (f.Passed || overtaken || slices.Contains(rejections, f.Status)):
		plan = ForwardPlan{RetryAt: after(now, max(RetryDelay(f.Failures), f.RetryAfter), jitter), Passed: true}
	case h.trialBehind != 0 && f.Delivery > h.trialBehind:
		// It waits for the recovery, so that the next trial is of another delivery.
		h.trialBehind, plan = 0, ForwardPlan{RetryAt: after(now, lastProbes, jitter), Pause: h.ProbeAt}
	default:
		plan = h.failProbe(f, now, jitter)
	}
	if deadline := f.Since.Add(RetrySpan); !now.Before(deadline) {
		return ForwardPlan{}
	} else if plan.RetryAt.After(deadline) {
		plan.RetryAt = deadline
	}
	return plan
}

func (h *DestinationHealth) failProbe(f FailedForward, now time.Time, jitter float64) ForwardPlan {
	if !h.Down() {
		h.DownSince = f.Since
	}
	// Requests that were under way together are one probe.
	if !now.Before(h.ProbeAt) {
		h.probes++
		delay := min(RetryDelay(max(h.probes, f.Failures)), max(firstProbes, now.Sub(h.DownSince)/10), lastProbes)
		h.ProbeAt = after(now, delay, jitter)
	}
	if asked := now.Add(f.RetryAfter).Truncate(time.Millisecond); asked.After(h.ProbeAt) {
		h.ProbeAt = asked
	}
	if h.trialBehind = 0; f.mayBeItsOwnFault() {
		h.trialBehind = f.Delivery
		return ForwardPlan{RetryAt: h.ProbeAt}
	}
	return ForwardPlan{RetryAt: h.ProbeAt, Pause: h.ProbeAt}
}

func (f FailedForward) mayBeItsOwnFault() bool {
	switch {
	case f.InOrder, f.RetryAfter > 0, f.Failure == FailureNotAllowed:
		return false
	case f.Failure == FailureUnreachable, f.Failure == FailureTimeout, slices.Contains(outages, f.Status):
		return f.Failures >= trialAfterOutages
	}
	return f.Failures >= trialAfterRefusals
}

// after returns the end of a delay that jitter makes up to a quarter longer.
func after(now time.Time, delay time.Duration, jitter float64) time.Time {
	return now.Add(delay + time.Duration(float64(delay)*jitter/4)).Truncate(time.Millisecond)
}
