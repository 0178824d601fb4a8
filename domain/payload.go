package domain

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/content"
)

// Payload is what is kept of a request, encrypted, until its run ends. See Input for the parts.
type Payload struct {
	// Request is the JSON object "request" of Input.Head.
	Request []byte
	Body    []byte
	JSON    []byte
	Params  bool
	// Sent is the body as it arrived, where a destination or a listener needs that and it is not Body.
	Sent *SentBody
}

// SentBody is a body before it was inflated or unwrapped, with its Content-Encoding.
type SentBody struct {
	Encoding string
	Bytes    []byte
}

// requestFields is the part of Payload.Request that most requests have nothing in.
type requestFields struct {
	Query    map[string]string   `json:"query"`
	QueryAll map[string][]string `json:"queryAll"`
	Form     map[string]string   `json:"form,omitzero"`
	FormAll  map[string][]string `json:"formAll,omitzero"`
	Files    []content.File      `json:"files,omitzero"`
	Charset  string              `json:"charset,omitzero"`
}

// PayloadOf describes a request whose body could be read. headers are those that the export may see, with lower-case
// names.
func PayloadOf(method string, headers map[string]string, query content.Fields, body *content.Body) Payload {
	p := Payload{Request: appendFields(startRequest(method, headers), query, body), Body: body.Raw}
	if body.HasOwnJSON() {
		p.JSON = body.JSON
	}
	return p
}

// startRequest writes what every request has. Every delivery comes this way, so it does without reflection.
func startRequest(method string, headers map[string]string) []byte {
	out := make([]byte, 0, 512)
	add := func(before, text string) {
		out, _ = jsontext.AppendQuote(append(out, before...), text) // invalid UTF-8 becomes U+FFFD
	}
	add(`{"method":`, method)
	if contentType, given := headers["content-type"]; given {
		add(`,"contentType":`, contentType)
	} else {
		out = append(out, `,"contentType":null`...)
	}
	out = append(out, `,"headers":{`...)
	names := slices.AppendSeq(make([]string, 0, 16), maps.Keys(headers))
	slices.Sort(names)
	separator := ""
	for _, name := range names {
		add(separator, name)
		add(":", headers[name])
		separator = ","
	}
	return append(out, "},"...)
}

func appendFields(out []byte, query content.Fields, body *content.Body) []byte {
	if len(query) == 0 && body.FormType == "" && body.Charset == "" {
		return append(out, `"query":{},"queryAll":{}}`...)
	}
	fields := requestFields{Charset: body.Charset}
	fields.Query, fields.QueryAll = query.ByName()
	if fields.Form, fields.FormAll = body.Form.ByName(); body.FormType != "" && fields.Form == nil {
		fields.Form, fields.FormAll = map[string]string{}, map[string][]string{}
	}
	if body.FormType == content.Multipart {
		fields.Files = append([]content.File{}, body.Files...)
	}
	encoded, _ := json.Marshal(&fields, StoredJSON) // strings and bytes cannot fail
	return append(out, encoded[len("{"):]...)
}

// text returns the body in UTF-8, without a byte order mark.
func (p Payload) text() []byte {
	if len(p.JSON) > 0 && gjson.GetBytes(p.Request, "charset").Exists() {
		return p.JSON
	}
	return bytes.TrimPrefix(p.Body, []byte("\ufeff"))
}

// ErrNotParams is the error of AsParams.
var ErrNotParams = errors.New("the body is not a JSON object")

// AsParams returns the payload for inputMode params, and the body's idempotencyKey if it has one.
func (p Payload) AsParams() (params Payload, idempotencyKey string, err error) {
	body := bytes.TrimSpace(p.text())
	if len(body) == 0 || body[0] != '{' || !IsJSON(body) {
		return p, "", ErrNotParams
	}
	if key := gjson.GetBytes(body, "idempotencyKey"); key.Type == gjson.String || key.Type == gjson.Number {
		idempotencyKey = key.String()
	}
	if wrapped := gjson.GetBytes(body, "params"); wrapped.IsObject() {
		body = []byte(wrapped.Raw)
	}
	return Payload{Request: p.Request, Body: body, Params: true, Sent: p.Sent}, idempotencyKey, nil
}

// Identity returns what a caller's key is bound to: the body as a JSON value, or else its bytes. A GET says all in its
// query, so there it is that.
func (p Payload) Identity() []byte {
	if len(p.Body) == 0 && gjson.GetBytes(p.Request, "method").Str == http.MethodGet {
		return []byte(gjson.GetBytes(p.Request, "queryAll").Raw)
	}
	value := jsontext.Value(bytes.Clone(p.text()))
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return p.Body
	}
	return value
}

// RunContext is the "webhook" of an export's input.
type RunContext struct {
	PackageKodyID string `json:"packageKodyId"`
	Name          string `json:"name"`
	ReceivedAt    string `json:"receivedAt"`
	DeliveryID    string `json:"deliveryId"`
	Attempt       int    `json:"attempt"`
}

// Input returns the export's input.
func (p Payload) Input(context RunContext) Input {
	webhook, _ := json.Marshal(&context) // names are ASCII
	head := bytes.Join([][]byte{[]byte(`{"webhook":`), webhook, []byte(`,"request":`), p.Request, []byte(`}`)}, nil)
	return Input{Head: head, Body: p.Body, JSON: p.JSON, Params: p.Params}
}

const payloadHeaderSize = 9

// The flags in the first byte of a payload's encoding.
const (
	payloadParams = 1 << iota
	payloadHasSent
)

// Size returns the length of the payload's encoding.
func (p Payload) Size() int {
	size := payloadHeaderSize + len(p.Request) + len(p.JSON) + len(p.Body)
	if p.Sent != nil {
		size += 8 + len(p.Sent.Encoding) + len(p.Sent.Bytes)
	}
	return size
}

// Append adds the payload's encoding to out: a byte of flags, the lengths of Request and JSON as big-endian 32-bit
// numbers, then Request, JSON and Body. The two parts of Sent, if it has that, come before Body, each after its length.
func (p Payload) Append(out []byte) []byte {
	var flags byte
	if p.Params {
		flags |= payloadParams
	}
	if p.Sent != nil {
		flags |= payloadHasSent
	}
	out = binary.BigEndian.AppendUint32(append(out, flags), uint32(len(p.Request)))
	out = binary.BigEndian.AppendUint32(out, uint32(len(p.JSON)))
	if out = append(append(out, p.Request...), p.JSON...); p.Sent != nil {
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(p.Sent.Encoding))), p.Sent.Encoding...)
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(p.Sent.Bytes))), p.Sent.Bytes...)
	}
	return append(out, p.Body...)
}

// DecodePayload undoes Append. The encoding comes from the vault, which has authenticated it.
func DecodePayload(encoded []byte) Payload {
	p, _ := ParsePayload(encoded)
	return p
}

// ParsePayload is DecodePayload for what may not have come from Append, and says whether its lengths add up.
func ParsePayload(encoded []byte) (p Payload, whole bool) {
	p.Body, whole = encoded, true
	cut := func(size uint32) (part []byte) {
		if whole = whole && uint64(size) <= uint64(len(p.Body)); whole {
			part, p.Body = p.Body[:size], p.Body[size:]
		}
		return part
	}
	length := func() uint32 {
		if number := cut(4); whole {
			return binary.BigEndian.Uint32(number)
		}
		return 0
	}
	flags, request, text := cut(1), length(), length()
	if p.Request, p.JSON = cut(request), cut(text); !whole {
		return Payload{}, false
	}
	if p.Params = flags[0]&payloadParams != 0; flags[0]&payloadHasSent != 0 {
		p.Sent = &SentBody{Encoding: string(cut(length())), Bytes: cut(length())}
	}
	return p, whole
}
