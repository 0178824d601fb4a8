package js

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asText replaces what is not UTF-8, as the Encoding standard says to.
func asText(data []byte) utf8Text {
	if !utf8.Valid(data) {
		data, _ = unicode.UTF8.NewDecoder().Bytes(data) // It replaces, and never fails.
	}
	return data
}

func encode(c *nativeCall) (any, error) { return c.bytes(0), nil }

func encodingName(c *nativeCall) (any, error) {
	if encoding, err := htmlindex.Get(c.text(0)); err == nil {
		if name, err := htmlindex.Name(encoding); err == nil && name != "replacement" {
			return utf8Text(name), nil
		}
	}
	return undefined, nil
}

// decode gives undefined where a fatal decoder meets a fault.
func decode(c *nativeCall) (any, error) {
	name, data, fatal := c.text(0), c.bytes(1), c.value(2) == boolean(true)
	if name == "utf-8" && utf8.Valid(data) {
		return utf8Text(data), nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	text, err := encoding.NewDecoder().Bytes(data)
	if fatal && bytes.Contains(text, []byte("\ufffd")) {
		// The input may have held that very character, and then it survives the way back.
		if back, _ := encoding.NewEncoder().Bytes(text); !bytes.Equal(back, data) {
			return undefined, nil
		}
	}
	return utf8Text(text), err
}

// wholeCharacters counts the bytes that come before a character that is cut short.
func wholeCharacters(c *nativeCall) (any, error) {
	encoding, err := htmlindex.Get(c.text(0))
	if err != nil {
		return nil, err
	}
	data, decoder, scratch := c.bytes(1), encoding.NewDecoder(), make([]byte, 4096)
	whole := 0
	for err = transform.ErrShortDst; err == transform.ErrShortDst; { //nolint:errorlint // Transformers do not wrap it.
		var used int
		_, used, err = decoder.Transform(scratch, data[whole:], false)
		whole += used
	}
	return integer(whole), nil
}
