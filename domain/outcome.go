package domain

// Outcome is what has become of a delivery so far.
type Outcome string

// The outcomes.
const (
	Queued      Outcome = "queued"
	Delivered   Outcome = "delivered"
	Failed      Outcome = "failed"
	Duplicate   Outcome = "duplicate"
	Rejected    Outcome = "rejected"
	RateLimited Outcome = "rate_limited"
	Handshake   Outcome = "handshake"
)

// Outcomes returns every outcome.
func Outcomes() []Outcome {
	return []Outcome{Queued, Delivered, Failed, Duplicate, Rejected, RateLimited, Handshake}
}

// Step is what an event does to a delivery. From is empty for the delivery's first event.
type Step struct {
	Target
	Delivery uint64
	From, To Outcome
}

// StepOf returns the step that an event is, if it is about a delivery.
func StepOf(e *Event) (Step, bool) {
	switch d := e.Data.(type) {
	case *DeliveryReceived:
		switch {
		case d.Mismatch:
			return Step{d.Target, e.Position, "", Failed}, true
		case d.DuplicateOf != 0:
			return Step{d.Target, e.Position, "", Duplicate}, true
		}
		return Step{d.Target, e.Position, "", Queued}, true
	case *DeliveryRejected:
		return Step{d.Target, e.Position, "", Rejected}, true
	case *HandshakeAnswered:
		return Step{d.Target, e.Position, "", Handshake}, true
	case *DeliveriesThrottled:
		if d.Row != 0 {
			return Step{d.Target, d.Row, RateLimited, RateLimited}, true
		}
		return Step{d.Target, e.Position, "", RateLimited}, true
	case *RunFinished:
		switch {
		case !d.RetryAt.IsZero():
			return Step{d.Target, d.Delivery, Queued, Queued}, true
		case d.Failure != "":
			return Step{d.Target, d.Delivery, Queued, Failed}, true
		}
		return Step{d.Target, d.Delivery, Queued, Delivered}, true
	case *DeliveryRequeued:
		if d.Manual {
			return Step{d.Target, d.Delivery, Failed, Queued}, true
		}
		return Step{d.Target, d.Delivery, Queued, Queued}, true
	}
	return Step{}, false
}
