package domain

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/hookwell/hookwell/domain/sender"
)

// The limits of an HTTPReply's headers.
const (
	maxReplyHeaders     = 50
	maxReplyHeaderBytes = 8 << 10
)

// HTTPReply is the answer that an export writes itself, under responseFormat http.
type HTTPReply struct {
	Status int
	// Header has lower-case names.
	Header map[string]string
	Body   []byte
}

// ParseHTTPReply reads a result of the form {status, headers, body}. A body that is not a string is sent as JSON.
func ParseHTTPReply(result []byte) (HTTPReply, error) {
	parsed := struct {
		Status  int               `json:"status"`
		Headers map[string]string `json:"headers"`
		Body    jsontext.Value    `json:"body"`
	}{}
	if err := json.Unmarshal(result, &parsed, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return HTTPReply{}, fmt.Errorf(`with responseFormat "http" the result must be {status, headers, body}: %w`, err)
	}
	reply := HTTPReply{Status: parsed.Status, Header: map[string]string{}}
	if reply.Status == 0 {
		reply.Status = http.StatusOK
	}
	if reply.Status < 200 || reply.Status > 599 {
		return HTTPReply{}, fmt.Errorf("the result's status is %d, and must be from 200 to 599", reply.Status)
	}
	switch parsed.Body.Kind() {
	case 0, 'n':
	case '"':
		reply.Body, _ = jsontext.AppendUnquote(nil, parsed.Body) // a lone surrogate becomes U+FFFD
		reply.Header["content-type"] = "text/plain; charset=utf-8"
	default:
		reply.Body, reply.Header["content-type"] = parsed.Body, "application/json"
	}
	return reply, reply.addHeaders(parsed.Headers)
}

func (r HTTPReply) addHeaders(headers map[string]string) error {
	size := 0
	for name, value := range headers {
		if size += len(name) + len(value); size > maxReplyHeaderBytes || len(headers) > maxReplyHeaders {
			return errors.New("the result may have 50 headers, of 8 KiB in all")
		}
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the result's header %.60q is not a valid HTTP header", name)
		}
		if name = strings.ToLower(name); !sender.ReservedHeader(name) {
			r.Header[name] = value
		}
	}
	return nil
}
