package hooks

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/valyala/bytebufferpool"

	"github.com/hookwell/hookwell/domain"
)

// smallBody is the size of body that every connection may be reading at once.
const smallBody = 32 << 10

var errTooLarge = errors.New("the body is too large")

// readOnce reads a POST's headers and body, unless it has already.
func (r *request) readOnce() {
	if r.buffer == nil {
		r.buffer = bytebufferpool.Get()
		r.bodyErr = r.readBody()
		r.bodyRead = r.bodyErr == nil
		r.sent.Method, r.sent.Header, r.sent.Body = http.MethodPost, r.headers(), r.buffer.B
	}
}

func (r *request) readBody() (err error) {
	stream, length := r.c.Context().RequestBodyStream(), r.c.Request().Header.ContentLength()
	switch {
	case stream == nil:
		return nil
	case length > domain.MaxBodyBytes:
		return errTooLarge
	}
	if conn := connOf(r.c); conn != nil && (length < 0 || length > smallBody) {
		if err := conn.BeginLargeBody(); err != nil {
			return err
		}
		defer conn.EndLargeBody()
	}
	if length < 0 {
		return readLimited(r.buffer, stream)
	}
	r.buffer.B = slices.Grow(r.buffer.B, length)[:length]
	_, err = io.ReadFull(stream, r.buffer.B)
	return err
}

func readLimited(into io.ReaderFrom, from io.Reader) error {
	size, err := into.ReadFrom(io.LimitReader(from, domain.MaxBodyBytes+1))
	if size > domain.MaxBodyBytes {
		return errTooLarge
	}
	return err
}

func inflate(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	var inflated bytes.Buffer
	err = readLimited(&inflated, reader)
	return inflated.Bytes(), err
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
		bytebufferpool.Put(r.buffer)
		r.buffer, r.sent.Body = nil, nil
	}
}
