package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

const (
	jsonLines = "application/jsonl"
	// errorTrailer carries a failure that came after the answer had begun, as a query string of code and message.
	errorTrailer = "Hookwell-Error"
	// streamPatience is how long one write of a stream waits for its reader.
	streamPatience = 10 * time.Minute
)

// Stream is a method of control whose answer may be of any size. Until its first write, an error is an
// ordinary refusal. After that it reaches a client that sent "TE: trailers" in a trailer, and any other as a
// broken connection, so a part of an answer never passes for the whole.
type Stream[In any] struct {
	name, contentType string
	method            func(*control.Control, context.Context, control.Caller, In, io.Writer) error
}

func stream[Service, In any](
	name, contentType string, of func(*control.Control) Service, method func(Service, context.Context, control.Caller, In, io.Writer) error,
) Stream[In] {
	return Stream[In]{name, contentType, func(c *control.Control, ctx context.Context, caller control.Caller, in In, w io.Writer) error {
		return method(of(c), ctx, caller, in, w)
	}}
}

// Name returns the last part of the stream's path.
func (s Stream[In]) Name() string { return s.name }

func (s Stream[In]) serve(w http.ResponseWriter, r *http.Request, c *control.Control, caller control.Caller) error {
	in, err := readInput[In](w, r, maxRequestBytes)
	if err != nil {
		return err
	}
	body := &streamBody{w: w, contentType: s.contentType}
	err = s.method(c, r.Context(), caller, in, body)
	switch {
	case err == nil:
		body.begin()
	case body.begun:
		return &brokenStream{err, strings.EqualFold(r.Header.Get("TE"), "trailers")}
	}
	return err
}

type streamBody struct {
	w           http.ResponseWriter
	contentType string
	begun       bool
}

func (b *streamBody) begin() {
	if !b.begun {
		b.begun = true
		b.w.Header().Set("Trailer", errorTrailer)
		writeHeader(b.w, http.StatusOK, b.contentType)
	}
}

// Write sends p at once: a method that writes small pieces buffers them itself.
func (b *streamBody) Write(p []byte) (int, error) {
	b.begin()
	connection := http.NewResponseController(b.w)
	_ = connection.SetWriteDeadline(time.Now().Add(streamPatience)) // a closed connection fails the write too
	n, err := b.w.Write(p)
	if err == nil {
		err = connection.Flush()
	}
	if err != nil {
		return n, fmt.Errorf("%w: the client has gone: %w", context.Canceled, err)
	}
	_ = connection.SetWriteDeadline(time.Time{})
	return n, nil
}

// brokenStream is a failure after the answer has begun.
type brokenStream struct {
	error
	takesTrailers bool
}

func (b *brokenStream) report(w http.ResponseWriter, logger *slog.Logger) {
	cause := control.Explain(b.error, logger)
	if !b.takesTrailers {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set(errorTrailer, url.Values{"code": {string(cause.Code)}, "message": {cause.Message}}.Encode())
}

// Call starts the stream on a server. Reading it ends in io.EOF only if it is whole.
func (s Stream[In]) Call(ctx context.Context, client *Client, in In) (io.ReadCloser, error) {
	return client.post(ctx, s.name, in)
}

// answerBody ends in the failure that a stream's trailer reports, if there is one.
type answerBody struct {
	io.ReadCloser
	response *http.Response
}

func (a answerBody) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return n, errors.New("the server's answer was cut short")
	}
	if errors.Is(err, io.EOF) {
		if cause, _ := url.ParseQuery(a.response.Trailer.Get(errorTrailer)); len(cause) > 0 {
			return n, &domain.Error{Code: domain.Code(cause.Get("code")), Message: cause.Get("message")}
		}
	}
	return n, err
}

// Sequence is a Stream of values, each a line of JSON.
type Sequence[In, Item any] struct{ Stream[In] }

func sequence[Service, In, Item any](
	name string, of func(*control.Control) Service, method func(Service, context.Context, control.Caller, In, func(Item) error) error,
) Sequence[In, Item] {
	return Sequence[In, Item]{stream(name, jsonLines, of, func(s Service, ctx context.Context, caller control.Caller, in In, w io.Writer) error {
		return method(s, ctx, caller, in, func(item Item) error {
			line, err := json.Marshal(item, domain.AnyJSON)
			if err == nil {
				_, err = w.Write(append(line, '\n'))
			}
			return err
		})
	})}
}

// Each starts the sequence on a server, and calls visit with each of its values.
func (s Sequence[In, Item]) Each(ctx context.Context, client *Client, in In, visit func(Item) error) error {
	body, err := s.Call(ctx, client, in)
	if err != nil {
		return err
	}
	defer body.Close()
	for values := jsontext.NewDecoder(body, domain.AnyJSON); ; {
		var item Item
		if err := json.UnmarshalDecode(values, &item); errors.Is(err, io.EOF) {
			return nil
		} else if refusal, is := errors.AsType[*domain.Error](err); is {
			return refusal
		} else if err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
}
