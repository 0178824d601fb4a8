package eventstore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
)

const (
	// maxMessageEvents is the most events in one message.
	maxMessageEvents = 4096
	// redeliveryDelay is the wait after events that could not be read or handled.
	redeliveryDelay = time.Second
)

// Subscriber is a watermill Subscriber whose topic is the durable log. Each message is a batch of events
// (see EventsOf), and the next is withheld until it is acknowledged, so a handler sees them in order.
type Subscriber struct {
	log     *Log
	linger  time.Duration
	handled Mark
	hurry   chan struct{}

	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

// Subscriber returns a Subscriber, for one subscription, of the events after a position. It lets a batch
// gather for linger, unless someone is waiting in CatchUp.
func (l *Log) Subscriber(after uint64, linger time.Duration) *Subscriber {
	sub := &Subscriber{log: l, linger: linger, hurry: make(chan struct{}, 1)}
	sub.closing, sub.close = context.WithCancel(context.Background())
	sub.handled.Advance(after)
	return sub
}

// Subscribe implements message.Subscriber. The topic only names the subscription in logs.
func (s *Subscriber) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(s.closing, cancel)
	out := make(chan *message.Message)
	s.running.Go(func() {
		defer close(out)
		for s.log.WaitDurable(ctx, s.Handled()+1) == nil && ctx.Err() == nil {
			if s.linger > 0 && s.Lag() < maxMessageEvents {
				pause(ctx, s.linger, s.hurry)
			}
			if err := s.sendBatch(ctx, out); err != nil && ctx.Err() == nil {
				s.log.logger.Error("a reader of the log is stuck", "reader", topic, "error", err)
				pause(ctx, redeliveryDelay, nil)
			}
		}
	})
	return out, nil
}

func (s *Subscriber) sendBatch(ctx context.Context, out chan<- *message.Message) error {
	events, err := s.log.Events(s.Handled()+1, maxMessageEvents)
	if err != nil {
		return err
	}
	m := newMessage(ctx, events)
	select {
	case out <- m:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-m.Acked():
		s.handled.Advance(events[len(events)-1].Position)
		return nil
	case <-m.Nacked():
		return fmt.Errorf("the events from %s on were not handled", m.UUID)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func pause(ctx context.Context, length time.Duration, cut <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-cut:
	case <-ctx.Done():
	}
}

// Handled returns the position of the last event that has been acknowledged.
func (s *Subscriber) Handled() uint64 { return s.handled.Position() }

// Lag returns how many durable events have not been acknowledged.
func (s *Subscriber) Lag() uint64 {
	handled := s.Handled() // read first, so that it cannot be ahead
	return s.log.Durable() - handled
}

// CatchUp returns once every event that is durable now has been acknowledged.
func (s *Subscriber) CatchUp(ctx context.Context) error {
	for goal := s.log.Durable(); ; {
		handled := s.Handled()
		if handled >= goal {
			return nil
		}
		select {
		case s.hurry <- struct{}{}:
		default:
		}
		if err := s.handled.Wait(ctx, handled+1); err != nil {
			return err
		}
	}
}

// Close implements message.Subscriber. It leaves the store open, and may be called again.
func (s *Subscriber) Close() error {
	s.close()
	s.running.Wait()
	return nil
}
