// Package api is control over HTTP, with its client. Each operation is a POST of JSON to /api/v1/<name>,
// with a bearer token.
package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// Prefix is the path under which the API is served.
const Prefix = "/api/v1/"

const (
	maxRequestBytes = 2 << 20
	maxPublishBytes = control.MaxRequestBytes
)

// Route is an operation, whatever its types.
type Route interface {
	Name() string
	serve(w http.ResponseWriter, r *http.Request, c *control.Control, caller control.Caller) error
}

// Operation is one method of control, as the server serves it and as a client calls it.
type Operation[In, Out any] struct {
	name     string
	maxBytes int64
	method   func(*control.Control, context.Context, control.Caller, In) (Out, error)
}

func operation[Service, In, Out any](
	name string, of func(*control.Control) Service, method func(Service, context.Context, control.Caller, In) (Out, error),
) Operation[In, Out] {
	return Operation[In, Out]{name, maxRequestBytes, func(c *control.Control, ctx context.Context, caller control.Caller, in In) (Out, error) {
		return method(of(c), ctx, caller, in)
	}}
}

func (o Operation[In, Out]) limitedTo(maxBytes int64) Operation[In, Out] {
	o.maxBytes = maxBytes
	return o
}

// Name returns the last part of the operation's path.
func (o Operation[In, Out]) Name() string { return o.name }

func (o Operation[In, Out]) serve(w http.ResponseWriter, r *http.Request, c *control.Control, caller control.Caller) error {
	in, err := readInput[In](w, r, o.maxBytes)
	if err != nil {
		return err
	}
	out, err := o.method(c, r.Context(), caller, in)
	if err == nil {
		writeJSON(w, http.StatusOK, out)
	}
	return err
}

// readInput takes an empty body for an empty object, and refuses a field that it does not know.
func readInput[In any](w http.ResponseWriter, r *http.Request, maxBytes int64) (in In, err error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBytes)+bytes.MinRead))
	_, err = body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return in, domain.Invalid("the request is over %d MiB", maxBytes>>20)
	}
	if err == nil && body.Len() > 0 {
		err = json.Unmarshal(body.Bytes(), &in, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return in, domain.Invalid("cannot read the request: %v", err)
	}
	return in, nil
}

// Call performs the operation on a server.
func (o Operation[In, Out]) Call(ctx context.Context, client *Client, in In) (out Out, err error) {
	body, err := client.post(ctx, o.name, in)
	if err != nil {
		return out, err
	}
	defer body.Close()
	err = json.UnmarshalRead(body, &out, domain.AnyJSON)
	return out, err
}
