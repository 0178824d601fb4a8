package eventstore

import (
	"errors"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Entry keeps a delivery queued. With the body, it is all that the delivery's next attempt needs. It is stored as
// CBOR under these numbers, so a field may be added and none renumbered.
type Entry struct {
	Delivery    uint64             `cbor:"1,keyasint"`
	Account     string             `cbor:"2,keyasint"`
	Target      domain.Target      `cbor:"3,keyasint"`
	Idempotency domain.Idempotency `cbor:"4,keyasint"`
	ReceivedAt  time.Time          `cbor:"5,keyasint"`
	// Bytes is the size of the body. BodyKey is the only copy of its key.
	Bytes   int     `cbor:"6,keyasint"`
	BodyKey BodyKey `cbor:"7,keyasint"`
	// Attempt and Version are those that are queued or, if RetryAt is set, those that failed last.
	Attempt int `cbor:"8,keyasint"`
	Version int `cbor:"9,keyasint"`
	// RetryAt is when the entry's backoff ends.
	RetryAt time.Time `cbor:"10,keyasint,omitzero"`
	// Once says that a failure was a caller's answer, so the delivery does not go again unasked.
	Once bool `cbor:"11,keyasint,omitzero"`
	// Paced says that the delivery came over its webhook's rate limit, which had no room until NotBefore.
	Paced     bool      `cbor:"12,keyasint,omitzero"`
	NotBefore time.Time `cbor:"13,keyasint,omitzero"`
	// Failures counts the attempts that have failed since FailingSince, with no word from the owner.
	Failures     int       `cbor:"14,keyasint,omitzero"`
	FailingSince time.Time `cbor:"15,keyasint,omitzero"`
	// KeyedRequests may have acted in those attempts, and must keep their keys.
	KeyedRequests []domain.KeyedRequest `cbor:"16,keyasint,omitempty"`
	// StoredBytes is the size of the body's row, which has headers too and is not compressed.
	StoredBytes int `cbor:"17,keyasint"`
	// Steps counts the steps that have finished, whose rows are in StoredBytes too.
	Steps int `cbor:"18,keyasint,omitzero"`
	// Origin is that of a follow-up run's event. Chain is the delivery from which it has followed without a pause, if
	// any, and ChainLength how many runs had by its creation.
	Origin      string `cbor:"19,keyasint,omitzero"`
	Chain       uint64 `cbor:"20,keyasint,omitzero"`
	ChainLength int    `cbor:"21,keyasint,omitzero"`

	// SharedBody, if set, names a body of SharedBytes that the entry has with others: see EnqueueAll.
	SharedBody  uint64 `cbor:"30,keyasint,omitzero"`
	SharedBytes int    `cbor:"31,keyasint,omitzero"`
	// Passed says that a forward has failed and no longer holds up its destination's later ones.
	Passed bool `cbor:"32,keyasint,omitzero"`
}

// NewEntry returns the entry for the first attempt at the delivery that an event accepts, without a BodyKey.
func NewEntry(received *domain.Event) *Entry {
	d := received.Data.(*domain.DeliveryReceived)
	return &Entry{
		Delivery: received.Position, Account: received.Account, Target: d.Target, Idempotency: d.Idempotency,
		ReceivedAt: received.Time, Bytes: d.Bytes, Attempt: 1, Version: d.Version,
		Once: d.Status == 0 && d.Destination == "" && !d.Source.IsInternal(), Origin: d.Origin,
	}
}

var entryEncoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode() // the options are valid

func (e *Entry) encode() []byte {
	encoded, _ := entryEncoding.Marshal(e) // numbers, text and times cannot fail
	return encoded
}

func decodeEntry(encoded []byte) (*Entry, error) {
	e := &Entry{}
	return e, cbor.Unmarshal(encoded, e)
}

func queuedRows() kv.Key { return erasableKey("queued") }

func queuedKey(pkg string, delivery uint64) kv.Key { return queuedRows().Text(pkg).Number(delivery) }

// Enqueue stores a delivery that has no entry, with its body as SealBody returned it.
func (tx *Tx) Enqueue(e *Entry, sealed []byte) {
	tx.storeBody(e, sealed)
	tx.UpdateEntry(e)
}

func (tx *Tx) storeBody(e *Entry, sealed []byte) {
	tx.Rows().Set(bodyRow(e.Delivery), sealed)
	e.StoredBytes = len(sealed)
	tx.chargeBody(1, e)
}

// chargeBody counts an entry and its body in its package's usage or, with a sign of -1, no longer.
func (tx *Tx) chargeBody(sign int64, e *Entry) {
	const entryBytes = 256
	p := tx.store.usage.packages[e.Target.Package]
	tx.store.usage.charge(p, domain.DiskUsage{Bodies: sign * int64(e.StoredBytes+entryBytes)})
	if packageRemoved := p == nil; packageRemoved && sign < 0 {
		tx.OnDurable(func() { tx.store.compactSoon(spanUnder(bodyRow(e.Delivery))) })
	}
}

// UpdateEntry replaces the entry of a delivery that is queued.
func (tx *Tx) UpdateEntry(e *Entry) {
	tx.putErasable(queuedKey(e.Target.Package, e.Delivery), e.encode())
}

// Dequeue deletes a delivery's entry and its body.
func (tx *Tx) Dequeue(e *Entry) {
	tx.Rows().Delete(queuedKey(e.Target.Package, e.Delivery))
	tx.Rows().DeleteOnce(bodyRow(e.Delivery))
	tx.chargeBody(-1, e)
	tx.releaseSharedBody(e)
	tx.dropSteps(e)
}

// Queue reads the deliveries that have no outcome yet.
type Queue struct {
	rows  kv.Rows
	vault *Vault
}

// Entry returns the entry of one of a package's deliveries, or nil if that is not queued.
func (q *Queue) Entry(pkg string, delivery uint64) (*Entry, error) {
	return q.entry(queuedKey(pkg, delivery))
}

func (q *Queue) entry(key kv.Key) (*Entry, error) {
	encoded, found, err := q.vault.getErasable(key)
	if !found || err != nil {
		return nil, err
	}
	return decodeEntry(encoded)
}

// Each visits every entry, each package's oldest first. visit must not use the vault.
func (q *Queue) Each(visit func(*Entry)) (failure error) {
	err := q.vault.scanErasable(queuedRows(), queuedRows().End(), func(_ kv.Key, encoded []byte) bool {
		var e *Entry
		if e, failure = decodeEntry(encoded); failure == nil {
			visit(e)
		}
		return failure == nil
	})
	return errors.Join(err, failure)
}

// ErrDamagedBody is in the error for a body that is missing or does not decrypt.
var ErrDamagedBody = errors.New("the stored body is missing or damaged")

// Body returns an entry's body, decrypted.
func (q *Queue) Body(e *Entry) (plain []byte, err error) {
	var damage error
	found, err := q.rows.View(e.bodyRow(), func(sealed []byte) error {
		plain, damage = e.BodyKey.aead().Open(nil, bodyNonce[:], sealed, nil)
		return nil
	})
	if err == nil && (!found || damage != nil) {
		return nil, ErrDamagedBody
	}
	return plain, err
}

// HasBody reports whether a delivery's body is in one view of the rows, as it is while the delivery is queued.
func HasBody(rows kv.Rows, delivery uint64) (bool, error) {
	return rows.View(bodyRow(delivery), func([]byte) error { return nil })
}
