package history

import (
	"math"

	"github.com/hookwell/hookwell/domain"
)

// RefuseErasure returns the conflict that says why a delivery has nothing to erase, or nil.
func (d *Delivery) RefuseErasure() error {
	switch {
	case !d.ErasedAt.IsZero():
		return domain.Errorf(domain.CodeConflict, "%s has already been erased", d.ID)
	case d.DuplicateOf != "":
		return domain.Errorf(domain.CodeConflict, "%s has nothing stored, since it repeats %s", d.ID, d.DuplicateOf)
	case !d.Outcome.StoresAnything():
		return domain.Errorf(domain.CodeConflict, "%s has nothing stored, since it is %s", d.ID, d.Outcome)
	}
	return nil
}

// CanBeErased reports whether the vault may have something of the delivery.
func (d *Delivery) CanBeErased() bool { return d.RefuseErasure() == nil }

// ErasedWith returns the other deliveries that hold some of a delivery's data: the follow-up runs that it asked for, its
// forwards or, if it is a forward, the request whose body it shares.
func (h *History) ErasedWith(position uint64) ([]uint64, error) {
	first, err := h.store.Log.Event(position)
	if err != nil {
		return nil, err
	}
	received, accepted := first.Data.(*domain.DeliveryReceived)
	if !accepted {
		return nil, nil
	}
	if received.Source == domain.FromForward {
		return []uint64{received.CausedBy}, nil
	}
	others, err := newestUnder(h.store.Rows, causedKey(position), 0, math.MaxUint64, math.MaxInt)
	for forward := range uint64(received.Forwards) {
		others = append(others, position+1+forward)
	}
	return others, err
}
