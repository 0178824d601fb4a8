package domain

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Event is one entry of the log. It holds metadata and keyed digests, and nothing that may have to be erased.
type Event struct {
	// Position counts from 1, without gaps.
	Position uint64
	// Time is in UTC, to the millisecond.
	Time    time.Time
	Account string
	// Actor is who asked for an owner action. What the server does on its own has none.
	Actor string
	Data  EventData
	// Line is the event as it is stored, hashed and exported: one line of JSON, without the line feed.
	Line []byte
}

// EventData is a pointer to one of the structs in eventTypes. The struct's name is the event's type.
type EventData interface{ event() }

// fact makes a struct an EventData.
type fact struct{}

func (fact) event() {}

// eventVersion is the version of every type so far. A type whose fields change meaning gets a new one;
// an added optional field needs none.
const eventVersion = 1

var eventTypes = indexByName(
	&AccountCreated{}, &AccountRemoved{}, &PasswordSet{}, &TokenCreated{}, &TokenRevoked{},
	&SecretSet{}, &SecretDeleted{}, &SecretHostApproved{}, &SecretHostRevoked{},
	&PackagePublished{}, &PackageRemoved{}, &HostAllowed{}, &HostDenied{},
	&WebhookMinted{}, &URLRevealed{}, &URLRotated{}, &WebhookEnabled{}, &WebhookDisabled{},
	&DeliveryReceived{}, &DeliveryRejected{}, &DeliveriesThrottled{}, &HandshakeAnswered{},
	&IntegrationConnected{}, &IntegrationDisconnected{}, &ApplyStarted{}, &ApplyFinished{},
	&RunFinished{}, &DeliveryRequeued{}, &BackupRequested{},
)

func indexByName(samples ...EventData) map[string]reflect.Type {
	types := make(map[string]reflect.Type, len(samples))
	for _, sample := range samples {
		t := reflect.TypeOf(sample).Elem()
		types[t.Name()] = t
	}
	return types
}

// EventTypes returns the name of every type of event, sorted.
func EventTypes() []string {
	names := make([]string, 0, len(eventTypes))
	for name := range eventTypes {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Type returns the name of the event's type.
func (e *Event) Type() string { return reflect.TypeOf(e.Data).Elem().Name() }

type eventLine struct {
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	Version  int       `json:"version"`
	Account  string    `json:"account,omitempty"`
	Actor    string    `json:"actor,omitempty"`
	Data     EventData `json:"data"`
}

// StoredJSON encodes a value to the same bytes every time, whatever text it holds.
var StoredJSON = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// NewEvent returns the event with its Line.
func NewEvent(position uint64, at time.Time, account, actor string, data EventData) (*Event, error) {
	e := &Event{Position: position, Time: at.UTC().Truncate(time.Millisecond), Account: account, Actor: actor, Data: data}
	var err error
	e.Line, err = json.Marshal(&eventLine{position, e.Time, e.Type(), eventVersion, account, actor, data}, StoredJSON)
	return e, err
}

// ParseEvent reads a Line, which it keeps.
func ParseEvent(line []byte) (*Event, error) {
	// Looking ahead for the type lets the line be decoded in one pass.
	_, rest, _ := bytes.Cut(line, []byte(`"type":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	dataType, known := eventTypes[string(name)]
	if !known {
		return nil, fmt.Errorf("unknown event type %.40q: it may be from a newer Hookwell", name)
	}
	parsed := eventLine{Data: reflect.New(dataType).Interface().(EventData)}
	if err := json.Unmarshal(line, &parsed); err != nil {
		return nil, err
	}
	if parsed.Type != string(name) || parsed.Data == nil {
		return nil, errors.New("the event lacks its type or its data")
	}
	if parsed.Version != eventVersion {
		return nil, fmt.Errorf("unknown version %d of %s: it may be from a newer Hookwell", parsed.Version, name)
	}
	return &Event{parsed.Position, parsed.Time, parsed.Account, parsed.Actor, parsed.Data, line}, nil
}
