package eventstore

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// A request that goes to several destinations is several deliveries with one body. That is stored once, with a count
// of the entries that hold its key, and goes with the last of them. Each of them has an empty body row of its own.

func sharedBodyRow(request uint64) kv.Key { return bodyRow(request).Bytes('s') }

func holdersRow(request uint64) kv.Key { return bodyRow(request).Bytes('n') }

// EnqueueAll stores the deliveries that one request makes, with the body that they all have.
func (tx *Tx) EnqueueAll(entries []*Entry, sealed []byte) {
	first := entries[0]
	if len(entries) == 1 {
		tx.Enqueue(first, sealed)
		return
	}
	for _, e := range entries {
		e.SharedBody, e.SharedBytes = first.Delivery, len(sealed)
		tx.Enqueue(e, nil)
	}
	tx.Rows().Set(sharedBodyRow(first.Delivery), sealed)
	tx.setHolders(first.Delivery, uint64(len(entries)))
	tx.chargeSharedBody(1, first)
}

// releaseSharedBody counts an entry out of those that hold its body, if it shares that.
func (tx *Tx) releaseSharedBody(e *Entry) {
	if e.SharedBody == 0 {
		return
	}
	holders, known := tx.store.usage.bodyHolders[e.SharedBody]
	if !known {
		row, found, err := tx.store.Rows.Get(holdersRow(e.SharedBody))
		if !found || err != nil {
			// Others may need the body, and its key goes with the last of them in any case.
			tx.store.options.Logger.Error("cannot count a body's holders", "delivery", e.Delivery, "error", err)
			return
		}
		holders = kv.Key(row).LastNumber()
	}
	if holders > 1 {
		tx.setHolders(e.SharedBody, holders-1)
		return
	}
	delete(tx.store.usage.bodyHolders, e.SharedBody)
	tx.Rows().Delete(holdersRow(e.SharedBody))
	tx.Rows().DeleteOnce(sharedBodyRow(e.SharedBody))
	tx.chargeSharedBody(-1, e)
}

// setHolders also keeps the count in memory, since the writer cannot read its own batch.
func (tx *Tx) setHolders(request, holders uint64) {
	tx.store.usage.bodyHolders[request] = holders
	tx.Rows().Set(holdersRow(request), kv.Key(nil).Number(holders))
}

func (tx *Tx) chargeSharedBody(sign int64, e *Entry) {
	p := tx.store.usage.packages[e.Target.Package]
	tx.store.usage.charge(p, domain.DiskUsage{Bodies: sign * int64(e.SharedBytes)})
	if packageRemoved := p == nil; packageRemoved && sign < 0 {
		tx.OnDurable(func() { tx.store.compactSoon(spanUnder(bodyRow(e.SharedBody))) })
	}
}

// bodyRow returns the row that holds the entry's body.
func (e *Entry) bodyRow() kv.Key {
	if e.SharedBody != 0 {
		return sharedBodyRow(e.SharedBody)
	}
	return bodyRow(e.Delivery)
}
