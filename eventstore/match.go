package eventstore

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
)

// The vault's encryption proves only that a row was written with its keys. Whoever has those can write another, and
// cannot change the log unnoticed. So what is read back is held against the event that stands for it.

func (v *Vault) altered(what string, delivery uint64) error {
	return fmt.Errorf("the stored %s of %s %w", what, v.log.DeliveryID(delivery), domain.ErrAltered)
}

// IsResult reports whether a result is the one that a RunFinished records.
func (v *Vault) IsResult(run *domain.Event, result []byte) bool {
	if d := run.Data.(*domain.RunFinished); d.ResultDigest != "" {
		return v.Digest(d.Handle, result) == d.ResultDigest
	}
	_, opens := v.Open(run, domain.PartResult, sha256.Sum256(result))
	return opens
}

// IsAsSent reports whether a body has the very bytes that arrived for a DeliveryReceived. What is kept has not, if it
// came compressed, held a credential or was reduced to its params.
func (v *Vault) IsAsSent(received *domain.Event, body []byte) bool {
	if d := received.Data.(*domain.DeliveryReceived); d.Digest != "" {
		return v.Digest(d.Handle, body) == d.Digest
	}
	_, opens := v.Open(received, domain.PartBody, sha256.Sum256(body))
	return opens
}

// Unchecked reports whether the log cannot say if a body that the vault gave back is genuine. That is so only for a
// delivery of format 1 whose body is not kept as it arrived. Whoever shows or uses such a body says so.
func (v *Vault) Unchecked(received *domain.Event, body []byte) bool {
	return received.Data.(*domain.DeliveryReceived).Digest != "" && !v.IsAsSent(received, body)
}

// checkKept holds the content of a kept row against the log.
func (v *Vault) checkKept(run *domain.Event, kind KeptKind, plain []byte) error {
	d := run.Data.(*domain.RunFinished)
	// In format 1 the event stands for the result alone.
	tagged := !d.ResultCommitment.IsZero() || !d.DetailTag.IsZero()
	matches := true
	switch tag := tagOf(d, kind); {
	case kind == KeptPayload:
		return v.CheckPayload(d.Delivery, plain)
	case kind == KeptResult:
		matches = v.IsResult(run, plain)
	case tagged && tag != nil:
		matches = *tag == v.tag(runPlace(byte(kind), d), sha256.Sum256(plain))
	}
	if !matches {
		return v.altered(kind.String(), d.Delivery)
	}
	return nil
}

// CheckPayload holds the encoding of a delivery's payload against the event that accepted it.
func (v *Vault) CheckPayload(delivery uint64, encoded []byte) error {
	line, found, err := v.rows.Get(eventKey(delivery))
	if err != nil {
		return err
	}
	if !found {
		return missingEvent(delivery)
	}
	received, err := parseEvent(delivery, line)
	if err != nil {
		return err
	}
	if !v.isPayload(received, encoded) {
		return v.altered(KeptPayload.String(), delivery)
	}
	return nil
}

func (v *Vault) isPayload(received *domain.Event, encoded []byte) bool {
	d, is := received.Data.(*domain.DeliveryReceived)
	payload, whole := domain.ParsePayload(encoded)
	if !is || !whole {
		return false
	}
	if d.Digest == "" {
		hashes := domain.HashRequest(payload.Body, payload, encoded)
		return d.PayloadTag == v.tag(payloadPlace(received.Position), hashes.Payload)
	}
	// Format 1 stands only for the body as it arrived, so one that may have been made from that is Unchecked.
	inflated, masked := len(payload.Body) != d.Bytes, bytes.Contains(payload.Body, []byte(scrub.Mask))
	return payload.Params || masked || inflated || v.IsAsSent(received, payload.Body)
}
