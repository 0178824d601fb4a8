package domain

// A remark is an event about a delivery that leaves its outcome as it is.
type remark interface{ remarksOn() uint64 }

// RemarkOn returns the delivery that an event is about, if the event is no Transition of it.
func RemarkOn(e *Event) (delivery uint64, is bool) {
	if r, is := e.Data.(remark); is {
		return r.remarksOn(), true
	}
	return 0, false
}

// DeliveryOf returns the delivery that an event is about, if any.
func DeliveryOf(e *Event) (delivery uint64, is bool) {
	if transition, is := TransitionOf(e); is {
		return transition.Delivery, true
	}
	return RemarkOn(e)
}

// IsAction reports whether an event is an owner's or is about what is set up, as against what senders and runs did.
func IsAction(e *Event) bool {
	_, aboutDelivery := DeliveryOf(e)
	return !aboutDelivery || e.Actor != ""
}

// BodyRead records that the actor was given a delivery's kept request.
type BodyRead struct {
	fact
	Target
	Delivery uint64 `json:"delivery"`
}

// DeliveryErased records that all that the vault had of a delivery was destroyed. Its events stay.
type DeliveryErased struct {
	fact
	Target
	Delivery uint64 `json:"delivery"`
}

// StoresAnything reports whether a delivery with this outcome may have more than its events, and so can be erased.
func (o Outcome) StoresAnything() bool {
	return o != Duplicate && o != Rejected && o != RateLimited && o != Handshake && o != Skipped
}

// RunInterrupted records the effects of a run that was stopped before it had an outcome.
type RunInterrupted struct {
	fact
	Target
	Delivery uint64 `json:"delivery"`
	Attempt  int    `json:"attempt"`
	Version  int    `json:"version"`
	Effects
}

func (d *BodyRead) remarksOn() uint64       { return d.Delivery }
func (d *DeliveryErased) remarksOn() uint64 { return d.Delivery }
func (d *RunInterrupted) remarksOn() uint64 { return d.Delivery }
