package control

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// watchLinger lets the events of a quick delivery gather, so that it is shown once and with its outcome.
const watchLinger = 50 * time.Millisecond

// maxLiveViews bounds those who follow the log, since each holds a batch of it.
const maxLiveViews = 64

// subscribe hands visit each batch of events after a position, until either it or ctx ends.
func (c *core) subscribe(ctx context.Context, after uint64, visit func([]*domain.Event) (more bool, err error)) error {
	subscriber := c.config.Store.Log.Subscriber(after, watchLinger)
	defer subscriber.Close()
	messages, err := subscriber.Subscribe(ctx, "live view")
	if err != nil {
		return err
	}
	for m := range messages {
		events, err := eventstore.EventsOf(m)
		if err != nil {
			return err
		}
		if more, err := visit(events); !more || err != nil {
			return err
		}
		m.Ack()
	}
	return ctx.Err()
}

// AwaitChange returns once the account has an event after a position, or ctx ends. It returns the position to ask
// with next, and does so at once for 0.
func (c *AuditService) AwaitChange(ctx context.Context, caller Caller, after uint64) uint64 {
	if last := c.config.Store.Log.Durable(); after == 0 || after > last {
		return last
	}
	// A page that has to wait for its account's share is refreshed when ctx ends.
	if c.liveViews.Take(ctx, caller.Account.ID, 1) != nil {
		return after
	}
	defer c.liveViews.Give(caller.Account.ID, 1)
	_ = c.subscribe(ctx, after, func(events []*domain.Event) (more bool, _ error) { // however it ends, the wait is over
		after = events[len(events)-1].Position
		return !slices.ContainsFunc(events, func(e *domain.Event) bool { return e.Account == caller.Account.ID }), nil
	})
	return after
}

// Watch yields the latest deliveries that a filter selects, oldest first. Then it yields each new one when it comes,
// and any when it gets an outcome, until ctx ends.
func (c *DeliveryService) Watch(ctx context.Context, caller Caller, in DeliveryFilter, yield func(DeliveryDetail) error) error {
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return err
	}
	if !c.liveViews.TryTake(caller.Account.ID, 1) {
		return domain.Errorf(domain.CodeUnavailable, "the account has its share of live views: close one, and try again")
	}
	defer c.liveViews.Give(caller.Account.ID, 1)
	after := c.config.Store.Log.Durable()
	if err := c.freshHistory(ctx); err != nil {
		return err
	}
	latest, _, err := c.config.Projections.History.Positions(query)
	if err != nil {
		return err
	}
	// shown has the last event of each delivery that was shown ahead of the subscription.
	shown := map[uint64]uint64{}
	show := func(position uint64) error {
		detail, err := c.Show(ctx, caller, DeliveryRef{c.config.Store.Log.DeliveryID(position)})
		if err != nil || !query.Selects(detail.Delivery) {
			return err
		}
		shown[position] = detail.Delivery.Last.Position
		return yield(detail)
	}
	for _, position := range slices.Backward(latest) {
		if err := show(position); err != nil {
			return err
		}
	}
	return c.subscribe(ctx, after, func(events []*domain.Event) (bool, error) {
		for _, e := range events {
			t, is := domain.TransitionOf(e)
			if is && t.From != t.To && e.Account == caller.Account.ID && e.Position > shown[t.Delivery] {
				if err := show(t.Delivery); err != nil {
					return false, err
				}
			}
		}
		maps.DeleteFunc(shown, func(_, last uint64) bool { return last <= events[len(events)-1].Position })
		return true, nil
	})
}
