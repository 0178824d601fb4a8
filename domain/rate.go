package domain

import "time"

// RatePeriod is the length of the sliding window.
const RatePeriod = time.Minute

// MaxOverLimit is how many of a webhook's deliveries may wait for its rate limit, and how many may come over it
// in one RatePeriod.
const MaxOverLimit = 10_000

// Lane is one of a webhook's windows.
type Lane byte

// Requests that prove nothing have a lane of their own, so that someone with the URL and no signing
// secret cannot starve the sender.
const (
	AcceptedLane Lane = iota
	RejectedLane
	OverLimitLane
)

// RateKey names a window.
type RateKey struct {
	Handle string
	Lane   Lane
}

// RateSpend returns the window in which an event takes a place, if it takes one.
func RateSpend(data EventData) (RateKey, bool) {
	switch d := data.(type) {
	case *DeliveryReceived:
		if d.OverLimit {
			return RateKey{d.Handle, OverLimitLane}, true
		}
		return RateKey{d.Handle, AcceptedLane}, d.Source == FromURL || d.Source == FromRun && !d.Waits()
	case *DeliveryRequeued:
		return FollowUpWindow(d.Target), d.From == Waiting && !d.Manual
	case *DeliveryRejected:
		return RateKey{d.Handle, RejectedLane}, true
	case *HandshakeAnswered:
		if d.Signed {
			return RateKey{d.Handle, AcceptedLane}, true
		}
		return RateKey{d.Handle, RejectedLane}, true
	}
	return RateKey{}, false
}

// Rates holds the times, in Unix milliseconds and oldest first, of the places taken in each window.
type Rates map[RateKey][]int64

// Spend takes a place.
func (r Rates) Spend(key RateKey, at time.Time) {
	r[key] = append(r.slide(key, at), at.UnixMilli())
}

// Wait returns how long it is until the window has room, or 0 if it has room now.
func (r Rates) Wait(key RateKey, limit int, now time.Time) time.Duration {
	taken := r.slide(key, now)
	if len(taken) < limit {
		return 0
	}
	return time.UnixMilli(taken[len(taken)-limit]).Add(RatePeriod).Sub(now)
}

func (r Rates) slide(key RateKey, now time.Time) []int64 {
	taken, end := r[key], now.UnixMilli()
	for len(taken) > 0 && taken[0] <= end-RatePeriod.Milliseconds() {
		taken = taken[1:]
	}
	// Places in the future were taken under a clock that has since been set back.
	for len(taken) > 0 && taken[len(taken)-1] > end {
		taken = taken[:len(taken)-1]
	}
	return taken
}
