package history

import (
	"math"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Deliveries are indexed by the digests of the ids that their senders gave them. A digest is of one handle's ids, so a
// search needs every handle that the account has had:
//
//	's', the start of a digest, delivery
//	'm', account, handle
func senderKey(digest string) kv.Key {
	const digits = 12 // a search reads the events that it finds, so two digests may share these
	return section('s').Bytes([]byte(digest[:min(len(digest), digits)])...)
}

func handlesKey(account string) kv.Key { return section('m').Text(account) }

func indexSenderIDs(batch kv.Batch, e *domain.Event) {
	switch d := e.Data.(type) {
	case *domain.WebhookMinted:
		batch.Set(handlesKey(e.Account).Text(d.Handle), nil)
	case *domain.DeliveryReceived:
		for _, digest := range [...]string{d.Key, d.GitHubGUID} {
			if digest != "" {
				batch.Set(senderKey(digest).Number(e.Position), nil)
			}
		}
	}
}

// Handles returns every handle that has been minted for an account.
func (h *History) Handles(account string) (handles []string, err error) {
	prefix := handlesKey(account)
	err = h.store.Rows.Scan(prefix, prefix.End(), func(key kv.Key, _ []byte) bool {
		handle, _ := key[len(prefix):].CutText()
		handles = append(handles, handle)
		return true
	})
	return handles, err
}

func (q Query) hasSenderID(d *Delivery) bool {
	if q.SenderDigests == nil {
		return true
	}
	received, is := d.First.Data.(*domain.DeliveryReceived)
	return is && (slices.Contains(q.SenderDigests, received.Key) || slices.Contains(q.SenderDigests, received.GitHubGUID))
}

// positionsBySender returns up to one more than Limit of the deliveries that a query with SenderDigests selects.
func (h *History) positionsBySender(q Query) (selected []uint64, err error) {
	from, to, err := h.bounds(q)
	if err != nil {
		return nil, err
	}
	var candidates []uint64
	for _, digest := range q.SenderDigests {
		found, err := newestUnder(h.store.Rows, senderKey(digest), from, to, math.MaxInt)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, found...)
	}
	for _, position := range newestFirst(candidates) {
		d, err := h.Delivery(position)
		if err != nil || len(selected) > q.Limit {
			return selected, err
		}
		if q.Selects(d) {
			selected = append(selected, position)
		}
	}
	return selected, nil
}
