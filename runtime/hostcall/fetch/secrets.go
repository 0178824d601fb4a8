package fetch

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	placeholder = regexp.MustCompile(`\{\{secret:([\w.-]{1,128})\}\}`)
	// URL objects and form encoders escape the braces and the colon.
	escapedPlaceholder = regexp.MustCompile(`(?:\{|%7[Bb]){2}secret(?::|%3[Aa])([\w.-]{1,128})(?:\}|%7[Dd]){2}`)
)

// filler fills the placeholders of one request to one target. After a fault it fills no more.
type filler struct {
	session *Session
	to      target
	used    bool
	err     error
}

// secret returns the named secret if it may go to the target.
func (f *filler) secret(name string) (string, error) {
	value, approved, ok := f.session.grants.Secret(name)
	if !ok {
		return "", denial(fmt.Sprintf("there is no secret %s: hookwell secret set %s", name, name))
	}
	if !f.to.in(approved) {
		return "", notApproved(name, f.to)
	}
	f.used = true
	f.session.remember(name, value)
	return string(value), nil
}

func notApproved(name string, to target) error {
	return denial(fmt.Sprintf("the secret %s is not approved for %s: hookwell secret approve %s %s",
		name, to.url.Host, name, to.url.Host))
}

func (f *filler) fill(text string, pattern *regexp.Regexp, escape func(string) string, limit int) string {
	if !strings.Contains(text, "secret") {
		return text
	}
	size, values := len(text), map[string]string{}
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		if f.err != nil {
			return ""
		}
		value, ok := values[match]
		if !ok {
			value, f.err = f.secret(pattern.FindStringSubmatch(match)[1])
			value = escape(value)
			values[match] = value
		}
		if size += len(value) - len(match); size > limit {
			f.err = fmt.Errorf("with its secrets filled in, a part of the request is over %d bytes", limit)
		}
		return value
	})
}

// build returns the request as it is sent.
func (f *filler) build(ctx context.Context, r *Request, fillURL bool) (*http.Request, error) {
	address := *f.to.url
	if fillURL {
		address.Path = f.fill(address.Path, escapedPlaceholder, escapePath, MaxHeaderBytes)
		address.RawQuery = f.fill(address.RawQuery, escapedPlaceholder, url.QueryEscape, MaxHeaderBytes)
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	header, room := http.Header{}, MaxHeaderBytes
	for _, h := range r.Headers {
		value := f.header(h[1], room)
		room -= len(value)
		header.Add(h[0], value)
	}
	body := f.body(r.Body, header.Get("Content-Type"))
	if f.err != nil {
		return nil, f.err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, "", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", "Hookwell")
	}
	if header["Accept"] == nil {
		header.Set("Accept", "*/*")
	}
	request.URL, request.Header = forTransport(address), header
	return request, nil
}

// header also looks inside Basic credentials, which a guest has to encode before the secret is in them.
func (f *filler) header(value string, limit int) string {
	if encoded, ok := strings.CutPrefix(value, "Basic "); ok {
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil && placeholder.Match(plain) {
			return "Basic " + base64.StdEncoding.EncodeToString([]byte(f.fill(string(plain), placeholder, verbatim, limit)))
		}
	}
	return f.fill(value, placeholder, verbatim, limit)
}

func (f *filler) body(body []byte, contentType string) []byte {
	if !bytes.Contains(body, []byte("secret")) {
		return body
	}
	pattern, escape := placeholder, verbatim
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch mediaType = strings.TrimSpace(mediaType); {
	case mediaType == "application/x-www-form-urlencoded":
		pattern, escape = escapedPlaceholder, url.QueryEscape
	case strings.HasSuffix(mediaType, "json"):
		escape = escapeJSON
	}
	return []byte(f.fill(string(body), pattern, escape, MaxBodyBytes))
}

func verbatim(value string) string { return value }

// escapePath keeps slashes: the secret part of a chat service's webhook URL is several segments.
func escapePath(value string) string { return strings.ReplaceAll(url.PathEscape(value), "%2F", "/") }

func escapeJSON(value string) string {
	quoted, _ := jsontext.AppendQuote(nil, value)
	return string(quoted[1 : len(quoted)-1])
}
