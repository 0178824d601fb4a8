package domain

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// maxFormParts bounds the parts of a multipart body that are read for request.form.
const maxFormParts = 1000

var byteOrderMark = []byte("\ufeff")

// Payload is what is kept of a request, encrypted, until its run ends. See Input for the parts.
type Payload struct {
	// Request is the JSON object "request" of Input.Head.
	Request []byte
	Body    []byte
	JSON    []byte
	Params  bool
}

type requestHead struct {
	Method      string            `json:"method"`
	ContentType *string           `json:"contentType"`
	Headers     map[string]string `json:"headers"`
	Query       map[string]string `json:"query"`
	Form        map[string]string `json:"form,omitzero"`
}

// NewPayload describes a POST. headers are those that the export may see, with lower-case names.
func NewPayload(headers map[string]string, rawQuery string, body []byte) Payload {
	p := Payload{Body: body}
	head := requestHead{Method: "POST", Headers: headers, Query: formFields(rawQuery)}
	if contentType, given := headers["content-type"]; given {
		head.ContentType, head.Form = &contentType, formOf(contentType, body)
	}
	if text, marked := bytes.CutPrefix(body, byteOrderMark); marked {
		p.JSON = text
	} else if payload, sent := head.Form["payload"]; sent {
		p.JSON = []byte(payload)
	}
	p.Request, _ = json.Marshal(&head, StoredJSON) // strings alone cannot fail
	return p
}

func formOf(contentType string, body []byte) map[string]string {
	if !strings.Contains(strings.ToLower(contentType), "form") {
		return nil
	}
	switch mediaType, params, _ := mime.ParseMediaType(contentType); {
	case mediaType == "multipart/form-data":
		return multipartFields(multipart.NewReader(bytes.NewReader(body), params["boundary"]))
	// curl labels JSON as a form unless it is told otherwise.
	case mediaType == "application/x-www-form-urlencoded" && !IsJSON(body):
		return formFields(string(body))
	}
	return nil
}

// formFields gives each name its last value. What cannot be decoded is left out.
func formFields(encoded string) map[string]string {
	if encoded == "" {
		return nil
	}
	values, _ := url.ParseQuery(encoded)
	fields := make(map[string]string, len(values))
	for name, all := range values {
		fields[strings.ToValidUTF8(name, "\ufffd")] = all[len(all)-1]
	}
	return fields
}

// multipartFields reads the parts that are not files.
func multipartFields(parts *multipart.Reader) map[string]string {
	fields := map[string]string{}
	for range maxFormParts {
		part, err := parts.NextPart()
		if err != nil {
			break
		}
		if part.FormName() != "" && part.FileName() == "" {
			value, _ := io.ReadAll(part)
			fields[strings.ToValidUTF8(part.FormName(), "\ufffd")] = string(value)
		}
	}
	return fields
}

// ErrNotParams is the error of AsParams.
var ErrNotParams = errors.New("the body is not a JSON object")

// AsParams returns the payload for inputMode params, and the body's idempotencyKey if it has one.
func (p Payload) AsParams() (params Payload, idempotencyKey string, err error) {
	body := bytes.TrimSpace(bytes.TrimPrefix(p.Body, byteOrderMark))
	if len(body) == 0 || body[0] != '{' || !IsJSON(body) {
		return p, "", ErrNotParams
	}
	if key := gjson.GetBytes(body, "idempotencyKey"); key.Type == gjson.String || key.Type == gjson.Number {
		idempotencyKey = key.String()
	}
	if wrapped := gjson.GetBytes(body, "params"); wrapped.IsObject() {
		body = []byte(wrapped.Raw)
	}
	return Payload{Request: p.Request, Body: body, Params: true}, idempotencyKey, nil
}

// Identity returns what a caller's key is bound to: the body as a JSON value, or else its bytes.
func (p Payload) Identity() []byte {
	value := jsontext.Value(bytes.Clone(bytes.TrimPrefix(p.Body, byteOrderMark)))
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

// ContextOf returns the context of one attempt at the delivery that received began.
func ContextOf(received *Event, kodyID string, attempt int) RunContext {
	target, _ := TargetOf(received.Data)
	return RunContext{kodyID, target.Webhook, received.Time.Format("2006-01-02T15:04:05.000Z"), DeliveryID(received.Position), attempt}
}

// Input returns the export's input.
func (p Payload) Input(context RunContext) Input {
	webhook, _ := json.Marshal(&context) // names are ASCII
	head := bytes.Join([][]byte{[]byte(`{"webhook":`), webhook, []byte(`,"request":`), p.Request, []byte(`}`)}, nil)
	return Input{Head: head, Body: p.Body, JSON: p.JSON, Params: p.Params}
}

const payloadHeaderSize = 9

// Size returns the length of the payload's encoding.
func (p Payload) Size() int { return payloadHeaderSize + len(p.Request) + len(p.JSON) + len(p.Body) }

// Append adds the payload's encoding to out: a byte for Params, the lengths of Request and JSON as big-endian
// 32-bit numbers, then Request, JSON and Body.
func (p Payload) Append(out []byte) []byte {
	var params byte
	if p.Params {
		params = 1
	}
	out = binary.BigEndian.AppendUint32(append(out, params), uint32(len(p.Request)))
	out = binary.BigEndian.AppendUint32(out, uint32(len(p.JSON)))
	return append(append(append(out, p.Request...), p.JSON...), p.Body...)
}

// DecodePayload undoes Append. The encoding comes from the vault, which has authenticated it.
func DecodePayload(encoded []byte) Payload {
	request := payloadHeaderSize + binary.BigEndian.Uint32(encoded[1:])
	text := request + binary.BigEndian.Uint32(encoded[5:])
	return Payload{encoded[payloadHeaderSize:request], encoded[text:], encoded[request:text], encoded[0] == 1}
}
