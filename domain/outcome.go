package domain

import (
	"cmp"
)

// Outcome is what has become of a delivery so far.
type Outcome string

// The outcomes.
const (
	Queued      Outcome = "queued"
	Delivered   Outcome = "delivered"
	Failed      Outcome = "failed"
	Dismissed   Outcome = "dismissed"
	Duplicate   Outcome = "duplicate"
	Rejected    Outcome = "rejected"
	RateLimited Outcome = "rate_limited"
	Handshake   Outcome = "handshake"
	// A request to a webhook that has no export is over as soon as it is accepted: its destinations have a delivery
	// each, or none of them wants it.
	Forwarded Outcome = "forwarded"
	Skipped   Outcome = "skipped"
	// Waiting is a follow-up run that is not yet queued: its time has not come, or its export is at its pace.
	Waiting Outcome = "waiting"
)

// Outcomes returns every outcome.
func Outcomes() []Outcome {
	return []Outcome{Queued, Delivered, Failed, Dismissed, Duplicate, Rejected, RateLimited, Handshake, Forwarded, Skipped, Waiting}
}

// Transition is what an event does to a delivery. From is empty for the delivery's first event.
type Transition struct {
	Target
	Delivery uint64
	From, To Outcome
}

// TransitionOf returns the transition that an event is, if it is about a delivery.
func TransitionOf(e *Event) (Transition, bool) {
	switch d := e.Data.(type) {
	case *DeliveryReceived:
		switch {
		case d.Mismatch:
			return Transition{d.Target, e.Position, "", Failed}, true
		case d.DuplicateOf != 0:
			return Transition{d.Target, e.Position, "", Duplicate}, true
		case d.Waits():
			return Transition{d.Target, e.Position, "", Waiting}, true
		case d.NoExport && d.Forwards > 0:
			return Transition{d.Target, e.Position, "", Forwarded}, true
		case d.NoExport:
			return Transition{d.Target, e.Position, "", Skipped}, true
		}
		return Transition{d.Target, e.Position, "", Queued}, true
	case *DeliveryRejected:
		return Transition{d.Target, e.Position, "", Rejected}, true
	case *HandshakeAnswered:
		return Transition{d.Target, e.Position, "", Handshake}, true
	case *DeliveriesThrottled:
		if d.Row != 0 {
			return Transition{d.Target, d.Row, RateLimited, RateLimited}, true
		}
		return Transition{d.Target, e.Position, "", RateLimited}, true
	case *RunFinished:
		switch {
		case !d.RetryAt.IsZero():
			return Transition{d.Target, d.Delivery, Queued, Queued}, true
		case d.Failure != "":
			return Transition{d.Target, d.Delivery, Queued, Failed}, true
		}
		return Transition{d.Target, d.Delivery, Queued, Delivered}, true
	case *DeliveryRequeued:
		if d.Manual || d.From == Waiting {
			return Transition{d.Target, d.Delivery, cmp.Or(d.From, Failed), Queued}, true
		}
		return Transition{d.Target, d.Delivery, Queued, Queued}, true
	case *DeliveryDismissed:
		return Transition{d.Target, d.Delivery, d.From, Dismissed}, true
	}
	return Transition{}, false
}
