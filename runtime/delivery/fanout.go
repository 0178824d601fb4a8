package delivery

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// A forward is a delivery of its own, to one destination. Its event follows that of the request which caused it, in
// the same batch, and its entry is in the destination's queue. So it has its own attempts, outcome and history.

// destinations returns the names of those that want the request.
func (r *Request) destinations() (names []string) {
	for i := range r.Webhook.Forward {
		if destination := &r.Webhook.Forward[i]; destination.When.Matches(r.Plain) {
			names = append(names, destination.Name)
		}
	}
	return names
}

// payloadAsSent returns the payload with the bytes that the sender signed. A body that holds the sender's token has no
// signature to keep, and the token stays masked.
func (r *Request) payloadAsSent() domain.Payload {
	payload := r.Payload
	if !r.HoldsToken {
		payload.KeepSent(r.Sent, r.Plain.Header["content-encoding"])
	}
	return payload
}

// enqueueWithForwards queues a request's forwards and, unless its webhook has no export, the request itself.
func (s *Service) enqueueWithForwards(
	tx *eventstore.Tx, accepted *domain.Event, own *eventstore.Entry, destinations []string, body sealedBody,
) {
	received := accepted.Data.(*domain.DeliveryReceived)
	entries := make([]*eventstore.Entry, 0, 1+len(destinations))
	if !received.NoExport {
		entries = append(entries, own)
	}
	for _, name := range destinations {
		forward := tx.Append(accepted.Account, "", received.ForwardTo(name, accepted.Position))
		entries = append(entries, eventstore.NewEntry(forward))
	}
	for _, entry := range entries {
		entry.BodyKey = body.key
		s.schedule(tx, entry, false)
	}
	if len(entries) > 0 {
		tx.EnqueueAll(entries, body.bytes)
	}
}
