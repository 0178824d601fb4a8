package scrub

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON is Bytes for a valid JSON text, which stays valid: a number that holds a secret becomes a string.
func (s *Scrubber) JSON(text []byte) []byte {
	if bytes.Equal(s.Bytes(text), text) {
		return text
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out []byte
	copied, start := 0, 0
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		plain, end := token.String(), int(decoder.InputOffset())
		if scrubbed := s.String(plain); scrubbed != plain {
			start = end - len(bytes.TrimLeft(text[start:end], ",: \t\r\n"))
			// The only error is invalid UTF-8, which has by then been written as U+FFFD.
			out, _ = jsontext.AppendQuote(append(out, text[copied:start]...), scrubbed)
			copied = end
		}
		start = end
	}
	if out = append(out, text[copied:]...); !bytes.Equal(s.Bytes(out), out) {
		// The secret spans tokens, as one that is itself JSON does once it has been parsed.
		return []byte(strconv.Quote(Mask))
	}
	return out
}
