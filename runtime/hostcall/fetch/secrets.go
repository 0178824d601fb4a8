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

	"github.com/hookwell/hookwell/domain"
)

var (
	placeholder = regexp.MustCompile(`\{\{secret:([\w.-]{1,128})\}\}`)
	// URL objects and form encoders escape the braces and the colon.
	escapedPlaceholder = regexp.MustCompile(`(?:\{|%7[Bb]){2}secret(?::|%3[Aa])([\w.-]{1,128})(?:\}|%7[Dd]){2}`)
)

// syntax is how a part of a request spells a placeholder, and how it needs a value escaped.
type syntax struct {
	placeholder *regexp.Regexp
	escape      func(value, placeholder string) string
}

var (
	plainSyntax = syntax{placeholder, func(value, _ string) string { return value }}
	formSyntax  = syntax{escapedPlaceholder, func(value, _ string) string { return url.QueryEscape(value) }}
	// A path keeps slashes: the secret part of a chat service's webhook URL is several segments.
	pathSyntax = syntax{escapedPlaceholder, func(value, _ string) string {
		return strings.ReplaceAll(url.PathEscape(value), "%2F", "/")
	}}
	// A placeholder that is percent-encoded in a header is inside a URL there, such as a connection string.
	headerSyntax = syntax{escapedPlaceholder, func(value, placeholder string) string {
		if !strings.Contains(placeholder, "%") {
			return value
		}
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	}}
)

func mayHoldPlaceholder(text string) bool { return strings.Contains(text, "secret") }

// filler fills the placeholders of one request to one target. A placeholder that is not approved where it stands
// is left as it is, because it may be a stranger's text that the export passes on.
type filler struct {
	session *Session
	to      target
	// carried are the secrets that the request has so far.
	carried []domain.SecretUse
	// room is how many more bytes the part that is being filled may grow by.
	room int
	err  error
}

// secret returns the named secret if it may be in that place, and otherwise notes why not.
func (f *filler) secret(name string, place domain.Place) (value []byte, fills bool) {
	value, revision, approvals, exists := f.session.grants.Secret(name)
	left := unfilled{secret: name, host: f.to.url.Host, place: place, missing: !exists}
	if approvals.Fill(f.to.name, f.to.port, place) && exists {
		if left.clearText = !f.to.mayCarrySecret(f.session.grants.Hosts()); !left.clearText {
			use := domain.SecretUse{Name: name, Revision: revision}
			f.carried = append(f.carried, use)
			f.session.remember(use, value)
			return value, true
		}
	}
	f.session.notes.add(left)
	return nil, false
}

func (f *filler) fill(text string, place domain.Place, as syntax) string {
	if !mayHoldPlaceholder(text) {
		return text
	}
	filled := map[string]string{}
	return as.placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if f.err != nil {
			return ""
		}
		replacement, known := filled[match]
		if !known {
			replacement = match
			if value, fills := f.secret(as.placeholder.FindStringSubmatch(match)[1], place); fills {
				replacement = as.escape(string(value), match)
			}
			filled[match] = replacement
		}
		if f.room -= len(replacement) - len(match); f.room < 0 {
			f.err = fmt.Errorf("with its secrets filled in, the request is over %d KiB of URL and headers, or %d MiB of body",
				MaxHeaderBytes>>10, MaxBodyBytes>>20)
		}
		return replacement
	})
}

// build returns the request as it is sent.
func (f *filler) build(ctx context.Context, r *Request, fillURL bool) (*http.Request, error) {
	f.room = MaxHeaderBytes - r.headerBytes()
	address := f.address(fillURL)
	header := http.Header{}
	for _, h := range r.Headers {
		header.Add(h[0], f.header(h[0], h[1]))
	}
	f.room = MaxBodyBytes - len(r.Body)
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

// address returns the target's URL as it is sent.
func (f *filler) address(filled bool) url.URL {
	address := *f.to.url
	if filled {
		address.Path = f.fill(address.Path, domain.InPath, pathSyntax)
		address.RawQuery = f.form(address.RawQuery, domain.Query, domain.InURL)
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address
}

// header also looks inside Basic credentials, which a guest has to encode before the secret is in them.
func (f *filler) header(name, value string) string {
	if encoded, ok := strings.CutPrefix(value, "Basic "); ok {
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			if filled := f.fill(string(plain), domain.Header(name), headerSyntax); filled != string(plain) {
				return "Basic " + base64.StdEncoding.EncodeToString([]byte(filled))
			}
		}
	}
	if !mayHoldPlaceholder(value) {
		return value
	}
	return f.fill(value, domain.Header(name), headerSyntax)
}
