// Package scrub takes secrets out of what another server sends back.
//
// It finds a secret as it is, in lower case, in hex, in base64 at any alignment, and with any of its
// characters escaped as in a URL, JSON or HTML. That covers servers that echo a request. It cannot cover
// a server that sets out to disguise the value.
package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mask stands where a secret was. It needs no escaping in JSON, HTML or a header.
const Mask = "[redacted]"

// minEncodedBytes is the shortest hex or base64 form sought: shorter ones turn up in any text by chance.
const minEncodedBytes = 6

// MinBytes is the size of the shortest value that can be scrubbed. A shorter one, such as true, is in ordinary text.
const MinBytes = 8

// CanScrub reports whether a value is long enough to be told from other text.
func CanScrub(value []byte) bool { return len(bytes.TrimSpace(value)) >= MinBytes }

// Scrubber replaces a fixed set of secrets. It is safe for concurrent use, and nil replaces nothing.
type Scrubber struct{ forms []string }

// New returns a Scrubber for the secrets. Empty ones are ignored.
func New(secrets ...[]byte) *Scrubber {
	var forms []string
	for _, secret := range secrets {
		// A header's value loses the white space at its ends.
		forms = append(append(forms, formsOf(secret)...), formsOf(bytes.TrimSpace(secret))...)
		forms = append(forms, linesOf(secret)...)
	}
	slices.Sort(forms)
	return &Scrubber{slices.Compact(forms)}
}

// keyLine matches a line of a key in PEM, whether its line breaks are real or escaped as in a JSON key file.
var keyLine = regexp.MustCompile(`(?:\n|\\n)([A-Za-z0-9+/=]{16,76})`)

// linesOf returns the lines of a key, which is often printed in another layout than it was given in.
func linesOf(secret []byte) (lines []string) {
	for _, match := range keyLine.FindAllSubmatch(secret, -1) {
		lines = append(lines, string(match[1]))
	}
	return lines
}

func formsOf(secret []byte) []string {
	if len(secret) == 0 {
		return nil
	}
	// The escaped forms are here so that they are found when escaped a second time.
	quoted, _ := jsontext.AppendQuote(nil, secret)
	text := string(secret)
	forms := []string{text, strings.ToLower(text), url.QueryEscape(text), string(quoted[1 : len(quoted)-1])}

	encoded := []string{hex.EncodeToString(secret), strings.ToUpper(hex.EncodeToString(secret))}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		encoded = append(encoded, encoding.EncodeToString(secret))
		for shift := range 3 {
			// Inside a longer text, the characters at both ends also depend on the secret's neighbours.
			whole := encoding.EncodeToString(append(make([]byte, shift), secret...))
			encoded = append(encoded, whole[(shift*8+5)/6:(shift+len(secret))*8/6])
		}
	}
	return append(forms, slices.DeleteFunc(encoded, func(form string) bool { return len(form) < minEncodedBytes })...)
}

// Bytes returns text with every secret replaced by Mask. It does not change text, but may return it.
func (s *Scrubber) Bytes(text []byte) []byte {
	if s == nil {
		return text
	}
	var found []span
	for _, form := range s.forms {
		found = appendMatches(found, text, form, func(i int) int { return i })
	}
	for _, escaping := range escapings() {
		if !bytes.ContainsAny(text, escaping.starts) {
			continue
		}
		plain, offsets := escaping.undo(text)
		for _, form := range s.forms {
			found = appendMatches(found, plain, escaping.fold(form), func(i int) int { return int(offsets[i]) })
		}
	}
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	out, done := make([]byte, 0, len(text)), 0
	for _, match := range found {
		if match.start >= done {
			out = append(append(out, text[done:match.start]...), Mask...)
		}
		done = max(done, match.end)
	}
	return append(out, text[done:]...)
}

// Cut is Bytes for a text that was cut short at a limit, and so may end with the beginning of a secret.
func (s *Scrubber) Cut(text []byte) []byte {
	if text = s.Bytes(text); s == nil {
		return text
	}
	longest := 0
	for _, form := range s.forms {
		for size := min(len(form), len(text)); size > max(longest, minEncodedBytes-1); size-- {
			if string(text[len(text)-size:]) == form[:size] {
				longest = size
			}
		}
	}
	if longest == 0 {
		return text
	}
	return slices.Concat(text[:len(text)-longest], []byte(Mask))
}

// String is Bytes for a string.
func (s *Scrubber) String(text string) string { return string(s.Bytes([]byte(text))) }

// Finds reports whether text holds a secret.
func (s *Scrubber) Finds(text string) bool { return s.String(text) != text }

type span struct{ start, end int }

// appendMatches adds each place where form is in text, as offsets into the text that origin maps to.
func appendMatches(found []span, text []byte, form string, origin func(int) int) []span {
	needle := []byte(form)
	for from := 0; ; {
		at := bytes.Index(text[from:], needle)
		if at < 0 {
			return found
		}
		from += at + len(needle)
		found = append(found, span{origin(from - len(needle)), origin(from)})
	}
}
