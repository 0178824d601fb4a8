package domain

import (
	"net/http"
	"time"
)

// LedgerRetention is how long a key is remembered after its last change.
const LedgerRetention = 90 * 24 * time.Hour

// Why a request conflicts with an earlier one under the same key.
const (
	ReasonMismatch   = "idempotency_mismatch"
	ReasonInProgress = "invocation_in_progress"
)

// Idempotency is a delivery's place in the ledger, as keyed digests. A delivery with no key has none.
type Idempotency struct {
	Key string `json:"key,omitempty"`
	// Payload binds a caller's key. A sender's delivery id has none, and is matched by id alone.
	Payload string `json:"payload,omitempty"`
}

// LedgerEntry says which delivery holds a key. The zero value is a free key.
type LedgerEntry struct {
	Delivery uint64
	Payload  string
	// Finished is the position of the event that a repeat is answered from, or 0 until there is one.
	Finished uint64
	// Status is that run's answer to a sync caller.
	Status  int
	Changed time.Time
}

// Holds reports whether the key is taken. One that is still running never expires.
func (e LedgerEntry) Holds(now time.Time) bool {
	return e.Delivery != 0 && (e.Finished == 0 || now.Sub(e.Changed) < LedgerRetention)
}

// LedgerKey names an entry: keys are scoped to the minted webhook.
type LedgerKey struct{ Handle, Key string }

// isSendersID tells a sender's delivery id from a key that a caller or a run chose.
func isSendersID(target Target, idempotency Idempotency) bool {
	return idempotency.Payload == "" && !LedgerKey{Handle: target.Handle}.IsFollowUp()
}

// LedgerChange returns the entry that an event leaves under a key, if it changes one.
func LedgerChange(e *Event) (LedgerKey, LedgerEntry, bool) {
	switch d := e.Data.(type) {
	case *DeliveryReceived:
		entry := LedgerEntry{Delivery: e.Position, Payload: d.Payload, Changed: e.Time}
		if d.NoExport {
			entry.Finished, entry.Status = e.Position, d.Status
		}
		return LedgerKey{d.Handle, d.Key}, entry, d.Key != "" && d.DuplicateOf == 0
	case *DeliveryRequeued:
		return LedgerKey{d.Handle, d.Key}, LedgerEntry{Delivery: d.Delivery, Payload: d.Payload, Changed: e.Time}, d.Key != "" && (d.Manual || d.From == Waiting)
	case *DeliveryDismissed:
		// One that was queued ends as a failure would.
		entry := LedgerEntry{d.Delivery, d.Payload, e.Position, http.StatusBadGateway, e.Time}
		if isSendersID(d.Target, d.Idempotency) {
			entry = LedgerEntry{}
		}
		return LedgerKey{d.Handle, d.Key}, entry, d.Key != "" && (d.From == Queued || d.From == Waiting)
	case *RunFinished:
		entry := LedgerEntry{d.Delivery, d.Payload, e.Position, d.Answer(), e.Time}
		if d.Failure != "" && isSendersID(d.Target, d.Idempotency) {
			// A failure frees a delivery id, so that the sender's "redeliver" runs it again.
			entry = LedgerEntry{}
		}
		return LedgerKey{d.Handle, d.Key}, entry, d.Key != "" && d.RetryAt.IsZero()
	}
	return LedgerKey{}, LedgerEntry{}, false
}
