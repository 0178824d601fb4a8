package dispatch

import (
	"errors"
	"net/http"
	"time"

	"github.com/valyala/bytebufferpool"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Why a request was not admitted. Any other error means that it could not be stored.
var (
	// ErrGone means that the URL has stopped working since it was resolved.
	ErrGone = errors.New("the URL does not work")
	// ErrStale means that the package has been published again since, so the request must be judged again.
	ErrStale = errors.New("the webhook's declaration has changed")
)

// ThrottledError refuses a request over the rate limit.
type ThrottledError struct{ RetryAfter time.Duration }

func (*ThrottledError) Error() string { return "over the rate limit" }

// ConflictError refuses a sync delivery whose key is taken. Reason is domain.ReasonMismatch or ReasonInProgress.
type ConflictError struct{ Reason string }

func (e *ConflictError) Error() string { return e.Reason }

// Route is a URL as ingress resolved it, from a catalog that may lag. The writer checks it again.
type Route struct {
	Mint       *domain.Mint
	Generation int
	Release    *domain.Release
	Webhook    *manifest.Webhook
}

// Delivery is a verified request.
type Delivery struct {
	Route
	Payload domain.Payload
	// Sent is the body as it arrived.
	Sent []byte
	// SenderID is the sender's delivery id. Only without one does CallerKey count.
	SenderID, CallerKey string
	// AckStatus is the answer in ack mode.
	AckStatus int
}

// Admission is a delivery that is durable.
type Admission struct {
	// A sync delivery has one of these: its run to wait for, or the position of the RunFinished that it repeats.
	finished <-chan Finished
	replayed uint64
}

// Accept logs a delivery and, unless it repeats a key, queues it. It keeps none of the delivery's bytes.
func (d *Dispatcher) Accept(delivery *Delivery) (Admission, error) {
	handle := delivery.Mint.Handle
	received := &domain.DeliveryReceived{
		Target: delivery.Mint.Target, Generation: delivery.Generation, Version: delivery.Release.Version,
		Bytes: len(delivery.Sent), Digest: d.Store.Vault.Digest(handle, delivery.Sent), Claim: d.claimOf(delivery),
	}
	sync := delivery.Webhook.ResponseMode == manifest.Sync
	if !sync {
		received.Status = delivery.AckStatus
	}
	buffer := bytebufferpool.Get()
	defer bytebufferpool.Put(buffer)
	t := ticket{Attempt: 1, Version: uint32(received.Version), Bytes: uint32(received.Bytes)}
	t.BodyKey, buffer.B = sealPayload(buffer.B, delivery.Payload)

	var admission Admission
	err := d.admit(delivery.Route, func(tx *eventstore.Tx, head *projections.Head) (refusal, err error) {
		holder, taken, err := holderOf(head, handle, received.Claim, tx.Now())
		if err != nil {
			return nil, err
		}
		if taken {
			admission.replayed = holder.Finished
			return d.repeat(tx, head, delivery.Route, received, holder), nil
		}
		if err := errors.Join(d.backlog.room(received.Package, d.MaxBacklog), d.executorRoom(sync)); err != nil {
			return nil, err
		}
		e, refusal := d.appendWithinRate(tx, head, delivery.Route, received)
		if refusal == nil {
			t.Delivery = e.Position
			d.enqueue(tx, e, received.Target, t, buffer.B)
			if sync {
				admission.finished = d.scheduler.await(received.Target, e.Position)
			}
		}
		return refusal, nil
	})
	return admission, err
}

func sealPayload(buffer []byte, payload domain.Payload) (eventstore.BodyKey, []byte) {
	if need := payload.Size() + eventstore.BodyOverhead; cap(buffer) < need {
		buffer = make([]byte, 0, need)
	}
	return eventstore.SealBody(payload.Append(buffer[:0]))
}

func (d *Dispatcher) claimOf(delivery *Delivery) domain.Claim {
	digest, handle := d.Store.Vault.Digest, delivery.Mint.Handle
	switch {
	case delivery.SenderID != "":
		return domain.Claim{Key: digest(handle+" id", []byte(delivery.SenderID))}
	case delivery.CallerKey != "":
		return domain.Claim{Key: digest(handle+" key", []byte(delivery.CallerKey)), Payload: digest(handle+" payload", delivery.Payload.Identity())}
	}
	return domain.Claim{}
}

func holderOf(head *projections.Head, handle string, claim domain.Claim, now time.Time) (domain.LedgerEntry, bool, error) {
	if claim.Key == "" {
		return domain.LedgerEntry{}, false, nil
	}
	return head.Holder(domain.LedgerKey{Handle: handle, Key: claim.Key}, now)
}

// repeat logs a delivery whose key is taken.
func (d *Dispatcher) repeat(tx *eventstore.Tx, head *projections.Head, route Route, received *domain.DeliveryReceived, holder domain.LedgerEntry) (refusal error) {
	mismatch := holder.Payload != received.Payload
	if route.Webhook.ResponseMode == manifest.Sync {
		if mismatch || holder.Finished == 0 {
			return d.conflict(tx, head, route, received.Bytes, holder.Delivery, mismatch)
		}
		received.Status = holder.Status
	}
	received.DuplicateOf, received.Mismatch = holder.Delivery, mismatch
	_, refusal = d.appendWithinRate(tx, head, route, received)
	return refusal
}

func (d *Dispatcher) conflict(tx *eventstore.Tx, head *projections.Head, route Route, size int, holder uint64, mismatch bool) error {
	reason, detail := domain.ReasonInProgress, " has this key and is still running"
	if mismatch {
		reason, detail = domain.ReasonMismatch, " used this key with another payload"
	}
	_, refusal := d.appendWithinRate(tx, head, route, &domain.DeliveryRejected{
		Target: route.Mint.Target, Bytes: size, Status: http.StatusConflict, Reason: reason, Detail: domain.DeliveryID(holder) + detail,
	})
	if refusal != nil {
		return refusal
	}
	return &ConflictError{reason}
}

// Record logs a request that runs nothing: a *domain.DeliveryRejected or a *domain.HandshakeAnswered.
func (d *Dispatcher) Record(route Route, data domain.EventData) error {
	return d.admit(route, func(tx *eventstore.Tx, head *projections.Head) (refusal, err error) {
		_, refusal = d.appendWithinRate(tx, head, route, data)
		return refusal, nil
	})
}

// admit runs decide on the writer if the route still holds and there is room. decide returns err before it
// has written anything; a refusal may come with an event that records it.
func (d *Dispatcher) admit(route Route, decide func(*eventstore.Tx, *projections.Head) (refusal, err error)) error {
	var refusal error
	err := d.Projections.Submit(func(tx *eventstore.Tx, head *projections.Head) (err error) {
		if mint := head.Catalog.Mints.ByID(route.Mint.Handle); mint == nil || !mint.Open(route.Generation, tx.Now()) {
			return ErrGone
		}
		if head.Catalog.Packages.ByID(route.Mint.Package).Release.Version != route.Release.Version {
			return ErrStale
		}
		if d.draining.Load() {
			return eventstore.ErrClosed
		}
		if err := errors.Join(d.Store.Room(), head.Room()); err != nil {
			return err
		}
		refusal, err = decide(tx, head)
		return err
	})
	if errors.Is(err, ErrStale) {
		// So that the caller resolves the new version.
		_ = d.Projections.CatchUp(d.alive, d.Projections.Catalog)
	}
	if err != nil {
		return err
	}
	return refusal
}

func (d *Dispatcher) appendWithinRate(tx *eventstore.Tx, head *projections.Head, route Route, data domain.EventData) (*domain.Event, error) {
	key, _ := domain.RateSpend(data)
	if wait := head.Rates.Wait(key, route.Webhook.RateLimitPerMinute, tx.Now()); wait > 0 {
		d.countThrottled(tx, route.Mint)
		return nil, &ThrottledError{wait}
	}
	return tx.Append(route.Mint.Account, "", data), nil
}
