package delivery

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/valyala/bytebufferpool"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Why a request was not admitted. Any other error means that it could not be stored.
var (
	// ErrGone means that the URL has stopped working since it was resolved.
	ErrGone = errors.New("the URL does not work")
	// ErrStale means that the package has been published again since, or the signing secret changed, so the request
	// must be judged again.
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

// Request is a verified request.
type Request struct {
	Route
	Payload domain.Payload
	// Sent is the body as it arrived.
	Sent []byte
	// Plain is the request as it was verified, which destinations' conditions are about. HoldsToken says that its body
	// has the sender's credential.
	Plain      *sender.Request
	HoldsToken bool
	// SenderID is the sender's delivery id. Only without one does CallerKey count.
	SenderID, CallerKey string
	// GitHubGUID is the X-GitHub-Delivery header, whatever the webhook takes as its id.
	GitHubGUID string
	// SecretName and SecretRevision are those of the secret that verified the request. The revision is 0 if none did.
	SecretName     string
	SecretRevision uint64
	// AckStatus is the answer in ack mode.
	AckStatus int
	// Test says that the owner had the server send it.
	Test bool
}

// Admission is a delivery that is durable or, if it is Awaited, will be when Wait returns.
type Admission struct {
	// Status is the answer, unless the delivery is Awaited.
	Status int
	// An Awaited delivery has one of these: a caller who waits for its run, or the position of the event that it repeats.
	caller   *caller
	replayed uint64
	// pending is set if the run starts early.
	pending *eventstore.Pending
}

// Awaited reports whether the answer is the outcome of a run, which Wait returns.
func (a Admission) Awaited() bool { return a.caller != nil || a.replayed != 0 }

// Accept logs a request as a delivery and, unless it repeats a key, queues it. It keeps none of the request's bytes.
func (s *Service) Accept(request *Request) (Admission, error) {
	handle := request.Mint.Handle
	received := &domain.DeliveryReceived{
		Target: request.Mint.Target, Generation: request.Generation, Version: request.Release.Version, Test: request.Test,
		Bytes: len(request.Sent), SecretRevision: request.SecretRevision, Idempotency: s.idempotencyOf(request),
	}
	if request.GitHubGUID != "" && request.GitHubGUID != request.SenderID {
		received.GitHubGUID = s.guidDigest(handle, request.GitHubGUID)
	}
	sync := request.Webhook.ResponseMode == manifest.Sync
	if !sync {
		received.Status = request.AckStatus
	}
	destinations, copied := request.destinations(), s.listeners.copyOf(request)
	if len(destinations) > 0 {
		request.Payload = request.payloadAsSent()
	}
	buffer := bytebufferpool.Get()
	// In the pool, a rare large buffer would be kept alive by small requests.
	if request.Payload.Size() <= manifest.DefaultBodyBytes {
		defer bytebufferpool.Put(buffer)
	}
	body := seal(buffer.B, request.Sent, request.Payload)
	received.Hashes = body.hashes
	if buffer.B = body.bytes; mayStartEarly(request.Webhook) {
		body.plain = request.Payload.Append(make([]byte, 0, request.Payload.Size()))
	}

	var admission Admission
	pending, err := s.admit(request.Route, received.Bytes, func(tx *eventstore.Tx, state *projections.WriterState) (refusal, err error) {
		if request.SecretRevision != 0 && !state.Catalog.Secrets.Named(request.Mint.Account, request.SecretName).Has(request.SecretRevision) {
			return nil, ErrStale // The value has been replaced or deleted since ingress read it.
		}
		holder, taken, err := holderOf(state, handle, received.Idempotency, tx.Now())
		if err != nil {
			return nil, err
		}
		position := tx.NextPosition()
		if !taken {
			admission, refusal, err = s.acceptNew(tx, state, request, received, destinations, body)
		} else if refusal = s.repeat(tx, state, request.Route, received, holder); sync {
			admission.replayed = holder.Finished
		}
		if copied != nil && refusal == nil && err == nil {
			s.listeners.sendCopy(tx, queueOf(request.Mint.Account, received.Target), position, *copied)
		}
		return refusal, err
	})
	if admission.pending == nil {
		pending.Wait()
	}
	admission.Status = received.Status
	return admission, err
}

// acceptNew logs and queues a delivery whose key is free.
func (s *Service) acceptNew(
	tx *eventstore.Tx, state *projections.WriterState, request *Request, received *domain.DeliveryReceived,
	destinations []string, body sealedBody,
) (admission Admission, refusal, err error) {
	queue := queueOf(request.Mint.Account, received.Target)
	if err := s.queueRoom(state, queue); err != nil {
		return admission, nil, err
	}
	if request.Webhook.ResponseMode == manifest.Sync {
		if err := s.callerRoom(state, queue); err != nil && request.Webhook.SenderRetries() {
			return admission, nil, err
		} else if err != nil {
			received.Status = http.StatusAccepted // its sender will not come again, so it is stored as an ack would be
		}
	}
	received.Forwards, received.NoExport = len(destinations), request.Webhook.Export == ""
	e, wait, refusal := s.appendWithinRate(tx, state, request.Route, received)
	if refusal != nil {
		return admission, refusal, nil
	}
	entry := eventstore.NewEntry(e)
	if entry.Paced = received.OverLimit; wait > 0 {
		entry.NotBefore = e.Time.Add(wait)
	}
	if len(request.Webhook.Forward) > 0 {
		s.enqueueWithForwards(tx, e, entry, destinations, body)
		return admission, nil, nil
	}
	return s.enqueue(tx, entry, body, received.Status == 0), nil, nil
}

// logRoom refuses whatever would add to the log.
func (s *Service) logRoom(state *projections.WriterState) error {
	return cmp.Or(s.Store.Disk.Room(), state.Room())
}

func (s *Service) idempotencyOf(request *Request) domain.Idempotency {
	digest, handle := s.Store.Vault.Digest, request.Mint.Handle
	switch {
	case request.SenderID != "":
		return domain.Idempotency{Key: s.idDigest(handle, request.SenderID)}
	case request.CallerKey != "":
		key := s.keyDigest(handle, request.CallerKey)
		return domain.Idempotency{Key: key, Payload: digest(handle+" payload", request.Payload.Identity())}
	}
	return domain.Idempotency{}
}

func holderOf(state *projections.WriterState, handle string, idempotency domain.Idempotency, now time.Time) (domain.LedgerEntry, bool, error) {
	if idempotency.Key == "" {
		return domain.LedgerEntry{}, false, nil
	}
	return state.Holder(domain.LedgerKey{Handle: handle, Key: idempotency.Key}, now)
}

// repeat logs a delivery whose key is taken.
func (s *Service) repeat(tx *eventstore.Tx, state *projections.WriterState, route Route, received *domain.DeliveryReceived, holder domain.LedgerEntry) (refusal error) {
	mismatch := holder.Payload != received.Payload
	if route.Webhook.ResponseMode == manifest.Sync {
		if mismatch || holder.Finished == 0 {
			return s.conflict(tx, state, route, received.Bytes, holder.Delivery, mismatch)
		}
		received.Status = holder.Status
	}
	received.DuplicateOf, received.Mismatch = holder.Delivery, mismatch
	_, _, refusal = s.appendWithinRate(tx, state, route, received)
	return refusal
}

func (s *Service) conflict(tx *eventstore.Tx, state *projections.WriterState, route Route, size int, holder uint64, mismatch bool) error {
	reason, detail := domain.ReasonInProgress, " has this key and is still running"
	if mismatch {
		reason, detail = domain.ReasonMismatch, " used this key with another payload"
	}
	_, _, refusal := s.appendWithinRate(tx, state, route, &domain.DeliveryRejected{
		Target: route.Mint.Target, Bytes: size, Status: http.StatusConflict, Reason: reason, Detail: s.Store.Log.DeliveryID(holder) + detail,
	})
	if refusal != nil {
		return refusal
	}
	return &ConflictError{reason}
}

// Record logs a request that runs nothing: a *domain.DeliveryRejected or a *domain.HandshakeAnswered.
func (s *Service) Record(route Route, data domain.EventData) error {
	pending, err := s.admit(route, 0, func(tx *eventstore.Tx, state *projections.WriterState) (refusal, err error) {
		_, _, refusal = s.appendWithinRate(tx, state, route, data)
		return refusal, nil
	})
	pending.Wait()
	return err
}

// admit runs decide on the writer if the route still holds and there is room. decide returns err before it
// has written anything; a refusal may come with an event that records it. The answer must wait for the Pending.
func (s *Service) admit(
	route Route, size int, decide func(*eventstore.Tx, *projections.WriterState) (refusal, err error),
) (*eventstore.Pending, error) {
	var refusal error
	pending, err := s.Projections.Stage(func(tx *eventstore.Tx, state *projections.WriterState) (err error) {
		if mint := state.Catalog.Mints.ByID(route.Mint.Handle); mint == nil || !mint.Open(route.Generation, tx.Now()) {
			return ErrGone
		}
		if state.Catalog.Packages.ByID(route.Mint.Package).Release.Version != route.Release.Version {
			return ErrStale
		}
		if err := s.logRoom(state); err != nil {
			return err
		}
		if quota := tx.Quota(route.Mint.Account); quota.Full() {
			refusal = s.refuseOverQuota(tx, state, route, size, quota.Room(0))
			return nil
		}
		refusal, err = decide(tx, state)
		return err
	})
	if errors.Is(err, ErrStale) {
		// So that the caller resolves the new version.
		pending.Wait()
		_ = s.Projections.CatchUp(s.alive, s.Projections.Catalog)
	}
	return pending, cmp.Or(err, refusal)
}
