package eventstore

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

func TestAMessageCarriesItsEventsThroughAnyPubSub(t *testing.T) {
	s := openForTest(t, Options{})
	want := []*domain.Event{appendNamed(t, s, "a"), appendNamed(t, s, "b\nc")}
	subscriber := s.Log.Subscriber(0, 0)
	defer subscriber.Close()
	messages, err := subscriber.Subscribe(t.Context(), "test")
	testkit.OK(t, err)
	original := <-messages

	// A broker passes on the payload, and none of the context.
	broker := gochannel.NewGoChannel(gochannel.Config{Persistent: true}, nil)
	defer broker.Close()
	testkit.OK(t, broker.Publish("events", message.NewMessage(original.UUID, original.Payload)))
	relayed, err := broker.Subscribe(t.Context(), "events")
	testkit.OK(t, err)
	if got, err := EventsOf(<-relayed); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}

	// Middleware that filters the payload is obeyed.
	_, original.Payload, _ = bytes.Cut(original.Payload, []byte("\n"))
	if got, err := EventsOf(original); err != nil || !reflect.DeepEqual(got, want[1:]) {
		t.Errorf("got %v, %v", got, err)
	}
}
