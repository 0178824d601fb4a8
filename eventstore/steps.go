package eventstore

import (
	"errors"

	"github.com/fxamacker/cbor/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// A delivery's finished steps lie beside its body and under the same key, so they are erased with it.

// Step is a step that has finished.
type Step struct {
	_      struct{} `cbor:",toarray"`
	Name   string
	Result []byte
}

func stepRows(delivery uint64) kv.Key { return bodyRow(delivery).Bytes('t') }

// SealStep encrypts a step of the entry's delivery.
func (e *Entry) SealStep(step Step) []byte {
	encoded, _ := cbor.Marshal(&step) // text and bytes cannot fail
	return newSealer(e.BodyKey[:]).seal(nil, encoded, stepRows(e.Delivery))
}

// KeepStep adds a step, as SealStep returned it, to a delivery that is queued.
func (tx *Tx) KeepStep(e *Entry, sealed []byte) {
	e.Steps++
	e.StoredBytes += len(sealed)
	tx.Rows().Set(stepRows(e.Delivery).Number(uint64(e.Steps)), sealed)
	tx.store.usage.charge(tx.store.usage.packages[e.Target.Package], domain.DiskUsage{Bodies: int64(len(sealed))})
	tx.UpdateEntry(e)
}

func (tx *Tx) dropSteps(e *Entry) {
	for number := range e.Steps {
		tx.Rows().DeleteOnce(stepRows(e.Delivery).Number(uint64(number + 1)))
	}
}

// Steps returns the steps that an entry's delivery has finished, in that order.
func (q *Queue) Steps(e *Entry) (steps []Step, failure error) {
	if e.Steps == 0 {
		return nil, nil
	}
	rows, sealer := stepRows(e.Delivery), newSealer(e.BodyKey[:])
	err := q.rows.Scan(rows, rows.End(), func(_ kv.Key, sealed []byte) bool {
		var step Step
		encoded, damage := sealer.open(sealed, rows)
		if damage != nil || cbor.Unmarshal(encoded, &step) != nil {
			return false
		}
		steps = append(steps, step)
		return true
	})
	if err == nil && len(steps) != e.Steps {
		failure = ErrDamagedBody
	}
	return steps, errors.Join(err, failure)
}
