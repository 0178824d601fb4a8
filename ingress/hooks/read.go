package hooks

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/bytebufferpool"

	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
)

const (
	// smallBody is the size of body that every connection may hold at once. A larger one waits for its share of the
	// server's memory, and keeps that until it is stored.
	smallBody = 32 << 10
	// inflatedBytes bounds what all requests hold of large inflated bodies. It is apart from the gate's bound on
	// bodies as sent, since requests that waited twice on one bound could all wait for each other.
	inflatedBytes = 128 << 20
)

// body is a request's body, and the memory that it holds.
type body struct {
	buffer   *bytebufferpool.ByteBuffer
	bodyRead bool
	bodyErr  error
	// sentShare and inflatedShare are the bytes that it has taken of each bound.
	sentShare, inflatedShare int
}

// tooLargeError says that a body is over its webhook's limit.
type tooLargeError struct{ limit int }

func (e *tooLargeError) Error() string {
	digits := strconv.Itoa(e.limit)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return "over " + digits + " bytes"
}

func (e *tooLargeError) answer() answer {
	return refusal(http.StatusRequestEntityTooLarge, payloadTooLarge, "The body is "+e.Error()+".")
}

// unreadable answers a request that could not be read. Senders give up after a 400, so one that is only late must not
// get that, and nor must a connection that a sender has opened ahead and may be about to use.
func unreadable(c *fiber.Ctx, err error) answer {
	switch conn := connOf(c); {
	case conn != nil && conn.timedOut.Load():
		return tooLate
	case errors.Is(err, fiber.ErrRequestHeaderFieldsTooLarge):
		return headersTooLarge
	}
	return badRequest
}

// readOnce reads the headers and the body, unless it has already.
func (r *request) readOnce() {
	if r.buffer == nil {
		r.buffer = bytebufferpool.Get()
		r.bodyErr = r.readBody(r.route.Webhook.BodyLimit())
		r.bodyRead = r.bodyErr == nil
		r.sent.Header, r.sent.Body = r.headers(), r.buffer.B
	}
}

func (r *request) readBody(limit int) (err error) {
	stream, length := r.c.Context().RequestBodyStream(), r.c.Request().Header.ContentLength()
	switch {
	case stream == nil:
		return nil
	case length > limit:
		return &tooLargeError{limit}
	case length < 0:
		return readLimited(r.buffer, stream, limit, r.reserve)
	case length > smallBody:
		if err := r.reserve(length); err != nil {
			return err
		}
	}
	r.buffer.B = slices.Grow(r.buffer.B, length)[:length]
	_, err = io.ReadFull(stream, r.buffer.B)
	return err
}

func (r *request) reserve(size int) (err error) {
	if conn := connOf(r.c); conn != nil {
		if err = conn.BeginLargeBody(r.bodies, r.route.Mint.Account, size); err == nil {
			r.sentShare = size
		}
	}
	return err
}

// readLimited reads a body whose length is not known. Once that is seen to be large, it reserves the whole limit.
func readLimited(into *bytebufferpool.ByteBuffer, from io.Reader, limit int, reserve func(int) error) error {
	size, err := into.ReadFrom(io.LimitReader(from, int64(min(limit, smallBody))+1))
	if err == nil && size > smallBody {
		if err = reserve(limit); err == nil {
			_, err = into.ReadFrom(io.LimitReader(from, int64(limit-into.Len())+1))
		}
	}
	if into.Len() > limit {
		return &tooLargeError{limit}
	}
	return err
}

func (r *request) inflate() ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(r.sent.Body))
	if err != nil {
		return nil, err
	}
	r.releaseInflated() // of an earlier try, under a declaration that has since been replaced
	var inflated bytebufferpool.ByteBuffer
	err = readLimited(&inflated, reader, r.route.Webhook.BodyLimit(), func(size int) error {
		r.inflatedShare = size
		return r.inflating.Acquire(context.Background(), int64(size)) // its holders never wait for a peer
	})
	return inflated.B, err
}

func (r *request) releaseInflated() {
	if r.inflatedShare > 0 {
		r.inflating.Release(int64(r.inflatedShare))
		r.inflatedShare = 0
	}
}

func (r *request) headers() map[string]string {
	headers := make(map[string]string, 16)
	for key, value := range r.c.Request().Header.All() {
		name := strings.ToLower(string(key))
		if earlier, repeated := headers[name]; repeated {
			headers[name] = earlier + ", " + string(value)
		} else {
			headers[name] = string(value)
		}
	}
	return headers
}

// release gives back the body's buffer. Nothing may use the body afterwards.
func (r *request) release() {
	if r.buffer != nil {
		// In the pool, a rare large buffer would be kept alive by small requests.
		if r.buffer.Len() <= manifest.DefaultBodyBytes {
			bytebufferpool.Put(r.buffer)
		}
		r.buffer, r.sent = nil, sender.Request{}
	}
	if r.sentShare > 0 {
		connOf(r.c).EndLargeBody()
		r.sentShare = 0
	}
	r.releaseInflated()
}
