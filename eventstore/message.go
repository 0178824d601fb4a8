package eventstore

import (
	"bytes"
	"context"
	"strconv"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/hookwell/hookwell/domain"
)

// decoded travels beside a message, so that a handler in this process does not parse the payload again.
type decoded struct {
	payload []byte
	events  []*domain.Event
}

type decodedKey struct{}

// newMessage returns a batch of events as a message. Its payload is their lines, each ended by a line feed, and
// its UUID is the position of the first.
func newMessage(ctx context.Context, events []*domain.Event) *message.Message {
	size := len(events)
	for _, e := range events {
		size += len(e.Line)
	}
	payload := make([]byte, 0, size)
	for _, e := range events {
		payload = append(append(payload, e.Line...), '\n')
	}
	m := message.NewMessage(strconv.FormatUint(events[0].Position, 10), payload)
	m.SetContext(context.WithValue(ctx, decodedKey{}, decoded{payload, events}))
	return m
}

// EventsOf returns the events of a Subscriber's message, or of a copy of one. They are shared: do not change them.
func EventsOf(m *message.Message) (events []*domain.Event, err error) {
	// Middleware may have replaced the payload. If it has not, the comparison takes no time.
	if cache, has := m.Context().Value(decodedKey{}).(decoded); has && bytes.Equal(cache.payload, m.Payload) {
		return cache.events, nil
	}
	for line := range bytes.Lines(m.Payload) {
		e, err := domain.ParseEvent(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}
