package domain

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Event is one entry of the log. It holds metadata, commitments and keyed digests, and nothing that may have to be erased.
type Event struct {
	// Position counts from 1, without gaps.
	Position uint64
	// Time is in UTC, to the millisecond.
	Time    time.Time
	Account string
	// Actor is who asked for an owner action. What the server does on its own has none.
	Actor string
	// By is the person behind the Actor. Format 1 has none.
	By *Person
	// Epoch is empty until the log has been restored, or has lost its end.
	Epoch string
	Data  EventData
	// Line is the event as it is stored, hashed and exported: one line of JSON, without the line feed.
	Line []byte
}

// EventData is a pointer to one of the structs in the schema.
type EventData interface{ event() }

// fact makes a struct an EventData.
type fact struct{}

func (fact) event() {}

// Type returns the name of the event's type.
func (e *Event) Type() string { return typesByData[reflect.TypeOf(e.Data)].name }

type eventLine struct {
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	Version  int       `json:"version"`
	Account  string    `json:"account,omitempty"`
	Actor    string    `json:"actor,omitempty"`
	By       *Person   `json:"by,omitzero"`
	Epoch    string    `json:"epoch,omitempty"`
	Data     EventData `json:"data"`
}

// StoredJSON encodes a value to the same bytes every time, whatever text it holds.
var StoredJSON = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// lineJSON gives every time its three decimals, so that times sort as text.
var lineJSON = json.JoinOptions(StoredJSON, json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, t *time.Time) error {
	if t.Nanosecond()%int(time.Millisecond) != 0 {
		return errors.ErrUnsupported // the default loses nothing
	}
	return out.WriteValue(append(t.UTC().AppendFormat(append(out.AvailableBuffer(), '"'), TimeLayout), '"'))
})))

// TimeLayout is RFC 3339 to the millisecond, with a fixed width in UTC.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// Encode sets the event's Line from its other fields, once it has rounded the Time.
func (e *Event) Encode() (err error) {
	t, declared := typesByData[reflect.TypeOf(e.Data)]
	if !declared {
		return fmt.Errorf("%T is not in the schema", e.Data)
	}
	e.Time = e.Time.UTC().Truncate(time.Millisecond)
	line := &eventLine{e.Position, e.Time, t.name, t.version, e.Account, e.Actor, e.By, e.Epoch, e.Data}
	e.Line, err = json.Marshal(line, lineJSON)
	return err
}

// ParseEvent reads a Line, which it keeps.
func ParseEvent(line []byte) (*Event, error) {
	// Looking ahead for the type lets the line be decoded in one pass.
	_, rest, _ := bytes.Cut(line, []byte(`"type":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	for _, t := range typesByName[string(name)] {
		parsed := eventLine{Data: t.newData()}
		err := json.Unmarshal(line, &parsed)
		switch {
		case parsed.Version != t.version && parsed.Version != 0:
			continue
		case err != nil:
			return nil, err
		case parsed.Type != t.name || parsed.Version == 0 || parsed.Data == nil:
			return nil, errors.New("the event lacks its type, its version or its data")
		}
		return &Event{parsed.Position, parsed.Time, parsed.Account, parsed.Actor, parsed.By, parsed.Epoch, parsed.Data, line}, nil
	}
	return nil, fmt.Errorf("the type %.40q, or this version of it, is unknown: it may be from a newer Hookwell", name)
}
