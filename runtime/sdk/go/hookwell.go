// Package hookwell is for writing Hookwell exports in Go. An export is a main package with one handler:
//
//	func main() { hookwell.Handle(handle) }
//
//	func handle(d *hookwell.Delivery, push Push) (Summary, error) { … }
//
// main and package initialisers run once. Every run then begins from the state that they left, so nothing
// that a run changes outlives it but for its Storage. What is printed goes to the run's log.
package hookwell

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Delivery is what a handler is called for, and its way to the outside.
type Delivery struct {
	// Body is the request body as it arrived or, in params mode, the params object. A payload of type JSON is these
	// very bytes, so change only a copy.
	Body []byte

	head    JSON
	payload JSON
	host    host
}

// host makes one host call, and returns its reply.
type host func(op string, args, body []byte) (meta JSON, replyBody []byte, err error)

func (h host) call(op string, args any, body []byte) (JSON, []byte, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, nil, err
	}
	return h(op, encoded, body)
}

// Webhook describes the webhook: name, deliveryId, attempt and so on.
func (d *Delivery) Webhook() JSON { return d.head.Get("webhook") }

// Request describes the request but for its body: method, headers, query, form and so on.
func (d *Delivery) Request() JSON { return d.head.Get("request") }

// Header returns a request header, or "" if it is absent or is not one that exports are given.
func (d *Delivery) Header(name string) string {
	return d.Request().Get("headers", strings.ToLower(name)).String()
}

// Handler is an export. Its payload is the JSON of the request or, in params mode, the params object,
// decoded by encoding/json. A payload of type JSON is not decoded, and need not be valid. The result is
// encoded by encoding/json. An error or a panic fails the run, and undoes its writes to storage.
type Handler[In, Out any] = func(d *Delivery, payload In) (Out, error)

// export is a Handler, whatever its types.
type export struct {
	run  func(*Delivery) ([]byte, error)
	warm func()
}

// registered is set by Handle, before the snapshot.
var registered *export //nolint:unused // Only the WebAssembly build reads it.

// Handle makes handler the export. Call it once, from main.
func Handle[In, Out any](handler Handler[In, Out]) {
	registered = &export{
		run: func(d *Delivery) ([]byte, error) {
			result, err := Call(d, handler)
			if err != nil {
				return nil, err
			}
			return json.Marshal(result)
		},
		warm: func() {
			warmType(reflect.TypeFor[In]())
			warmType(reflect.TypeFor[Out]())
		},
	}
}

// Call decodes a delivery's payload and calls a handler, as a run does. It is for tests: see Fake.
func Call[In, Out any](d *Delivery, handler Handler[In, Out]) (result Out, err error) {
	var payload In
	if raw, undecoded := any(&payload).(*JSON); undecoded {
		*raw = d.payload
	} else if len(d.payload) > 0 {
		if err := d.payload.Decode(&payload); err != nil {
			return result, fmt.Errorf("decoding the payload: %w", err)
		}
	}
	return handler(d, payload)
}

// warmType has encoding/json study a type now, and not in every run. A nil pointer calls none of its methods.
func warmType(t reflect.Type) {
	_, _ = json.Marshal(reflect.Zero(reflect.PointerTo(t)).Interface())
}
