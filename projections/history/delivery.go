package history

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// Delivery is a row of history.
type Delivery struct {
	ID          string         `json:"id"`
	PackageID   string         `json:"package_id"`
	WebhookName string         `json:"webhook_name"`
	ReceivedAt  time.Time      `json:"received_at"`
	Outcome     domain.Outcome `json:"outcome"`
	// Destination is set for a forward, and CausedBy is then the request. Forwards are the ids of a request's.
	Destination string   `json:"destination,omitempty"`
	CausedBy    string   `json:"caused_by,omitempty"`
	Forwards    []string `json:"forwards,omitempty"`
	// Source is absent for a sender's request. CausedBy is set for a follow-up run too, and RunAt is its time if it
	// has had to wait, or the time that a job's run is for.
	Source domain.Source `json:"source,omitempty"`
	RunAt  time.Time     `json:"run_at,omitzero"`
	// HTTPStatus is the answer to the sender. A sync delivery has none until its run ends. For a forward it is the
	// destination's latest answer.
	HTTPStatus *int `json:"http_status"`
	// Error is the name of the rejection's reason or of the run's failure.
	Error        *string `json:"error"`
	PayloadBytes int     `json:"payload_bytes"`
	// Detail explains a rejection in plain words.
	Detail string `json:"detail,omitempty"`
	// Message is the first line of the error of its latest run. History leaves it empty, since it is in the vault.
	Message string `json:"message,omitempty"`
	// Count is how many requests a rate_limited row stands for.
	Count       int    `json:"count,omitzero"`
	DuplicateOf string `json:"duplicate_of,omitempty"`
	// BodyDiffers says that a duplicate has its sender's id from an earlier delivery, and other bytes.
	BodyDiffers bool `json:"body_differs,omitzero"`
	// Synthetic says that the owner or an agent made it up, to try the export.
	Synthetic bool `json:"synthetic,omitzero"`
	// Version is the package version of its latest run.
	Version int `json:"version,omitzero"`
	// Attempt, Fuel and Micros are those of the latest run.
	Attempt int       `json:"attempt,omitzero"`
	Fuel    uint64    `json:"fuel,omitzero"`
	Micros  int64     `json:"micros,omitzero"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// BodyKeptUntil is when the body of a failed delivery expires, if it waits for its owner.
	BodyKeptUntil time.Time `json:"body_kept_until,omitzero"`
	// OverLimit says that it came over the rate limit, and runs at the limit's pace.
	OverLimit bool `json:"over_limit,omitzero"`
	// ErasedAt is when its owner had all that was kept of it destroyed.
	ErasedAt time.Time `json:"erased_at,omitzero"`

	// First and Last are its first and latest events.
	First *domain.Event `json:"-"`
	Last  *domain.Event `json:"-"`
}

// Delivery returns the delivery that starts at a position, or nil.
func (h *History) Delivery(position uint64) (*Delivery, error) {
	first, err := h.store.Log.Event(position)
	if errors.Is(err, eventstore.ErrNoEvent) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	transition, is := domain.TransitionOf(first)
	if !is || transition.Delivery != position {
		return nil, nil
	}
	d := &Delivery{ID: first.DeliveryID(), PackageID: transition.Package, WebhookName: transition.Webhook, ReceivedAt: first.Time, First: first}
	ids := h.store.Log.Epochs()
	d.apply(first, ids)
	if d.BodyDiffers, err = h.bodyDiffers(first); err != nil {
		return nil, err
	}
	latest, err := h.eventsUnder(timelineKey(position), 0, 1)
	if err != nil || len(latest) == 0 {
		return d, err
	}
	if _, dismissed := latest[0].Data.(*domain.DeliveryDismissed); dismissed {
		// The event before says how far it had got.
		if latest, err = h.eventsUnder(timelineKey(position), 0, 2); err != nil {
			return nil, err
		}
	}
	for _, e := range slices.Backward(latest) {
		d.apply(e, ids)
	}
	if d.ErasedAt, err = h.ErasedAt(position); !d.ErasedAt.IsZero() {
		d.BodyKeptUntil = time.Time{}
	}
	return d, err
}

// bodyDiffers compares a repeat of a sender's id with the delivery that holds it. A caller's key is bound to its
// payload, so there another one is a mismatch.
func (h *History) bodyDiffers(e *domain.Event) (bool, error) {
	repeat, is := e.Data.(*domain.DeliveryReceived)
	if !is || repeat.DuplicateOf == 0 || repeat.Payload != "" {
		return false, nil
	}
	holder, err := h.store.Log.Event(repeat.DuplicateOf)
	if err != nil {
		return false, err
	}
	first, is := holder.Data.(*domain.DeliveryReceived)
	if !is {
		return false, nil
	}
	if oneIsOfFormat1 := (first.Digest == "") != (repeat.Digest == ""); oneIsOfFormat1 {
		return first.Bytes != repeat.Bytes, nil
	}
	return first.Digest != repeat.Digest || first.BodyCommitment != repeat.BodyCommitment, nil
}

// CanBeDismissed reports whether the delivery is queued or waiting, or has failed in a run.
func (d *Delivery) CanBeDismissed() bool {
	_, ran := d.Last.Data.(*domain.RunFinished)
	return d.Outcome == domain.Queued || d.Outcome == domain.Waiting || d.Outcome == domain.Failed && ran
}

func (d *Delivery) apply(e *domain.Event, ids domain.Epochs) {
	transition, _ := domain.TransitionOf(e)
	d.Outcome, d.Last = transition.To, e
	switch data := e.Data.(type) {
	case *domain.DeliveryReceived:
		d.HTTPStatus, d.PayloadBytes, d.Version = nullable(data.Status), data.Bytes, data.Version
		d.Source, d.RunAt = data.Source, data.RunAt
		d.OverLimit, d.Synthetic = data.OverLimit, data.Source == domain.FromOwner
		if d.Destination = data.Destination; data.CausedBy != 0 {
			d.CausedBy = ids.DeliveryID(data.CausedBy)
		}
		for i := range uint64(data.Forwards) {
			d.Forwards = append(d.Forwards, ids.DeliveryID(e.Position+1+i))
		}
		if data.DuplicateOf != 0 {
			d.DuplicateOf = ids.DeliveryID(data.DuplicateOf)
		}
		if data.Mismatch {
			d.Error = nullable(domain.ReasonMismatch)
		}
	case *domain.DeliveryRejected:
		d.HTTPStatus, d.PayloadBytes, d.Error, d.Detail = nullable(data.Status), data.Bytes, nullable(data.Reason), data.Detail
	case *domain.DeliveriesThrottled:
		d.HTTPStatus, d.Error, d.Count = nullable(http.StatusTooManyRequests), nullable(string(domain.RateLimited)), data.Count
	case *domain.HandshakeAnswered:
		d.HTTPStatus, d.PayloadBytes = nullable(data.Status), data.Bytes
	case *domain.RunFinished:
		d.Error, d.Attempt, d.Fuel, d.Micros, d.RetryAt = nullable(string(data.Failure)), data.Attempt, data.Fuel, data.Micros, data.RetryAt
		d.Version, d.BodyKeptUntil = data.Version, data.BodyUntil
		if d.HTTPStatus == nil {
			d.HTTPStatus = nullable(data.Status)
		}
	case *domain.DeliveryRequeued:
		d.Attempt, d.Version = data.Attempt, data.Version
	case *domain.DeliveryDismissed:
		d.RetryAt, d.BodyKeptUntil = time.Time{}, time.Time{}
	}
}

func nullable[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
