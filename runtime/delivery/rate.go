package delivery

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// appendWithinRate logs a request if its webhook's rate limit has room, or lets it wait for room. wait is then how
// long it is until the limit's window has any.
func (s *Service) appendWithinRate(
	tx *eventstore.Tx, state *projections.WriterState, route Route, data domain.EventData,
) (e *domain.Event, wait time.Duration, refusal error) {
	window, _ := domain.RateSpend(data)
	wait = state.Rates.Wait(window, route.Webhook.RateLimitPerMinute, tx.Now())
	refusedFor := wait
	if received, is := data.(*domain.DeliveryReceived); is && route.Webhook.QueuesOverLimit() {
		paced := s.backlog.paced(queueOf(route.Mint.Account, received.Target))
		queues := received.DuplicateOf == 0
		// While some wait, so does a newcomer, or the two together would run at twice the limit's pace.
		if received.OverLimit = wait > 0 || queues && paced > 0; received.OverLimit {
			window, _ = domain.RateSpend(data)
			if refusedFor = state.Rates.Wait(window, domain.MaxOverLimit, tx.Now()); queues && paced >= domain.MaxOverLimit {
				refusedFor = max(refusedFor, wait, paceOf(route.Webhook))
			}
		}
	}
	if refusedFor > 0 {
		s.countThrottled(tx, route.Mint)
		return nil, 0, &ThrottledError{refusedFor}
	}
	return tx.Append(route.Mint.Account, "", data), wait, nil
}
