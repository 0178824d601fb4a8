package js

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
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

// maxDecodeBytes is lower than maxNativeBytes, because decoding is slow for all but valid UTF-8.
const maxDecodeBytes = 4 << 20

// encodingFor charges for decoding data, unless it is over the limit.
func (c *nativeCall) encodingFor(name string, data []byte) (encoding.Encoding, error) {
	if len(data) > maxDecodeBytes {
		return nil, fmt.Errorf("the data is over the limit of %d MiB", maxDecodeBytes>>20)
	}
	c.in.Spend(len(data))
	return htmlindex.Get(name)
}

// decode gives undefined where a fatal decoder meets a fault.
func decode(c *nativeCall) (any, error) {
	name, data, fatal := c.text(0), c.bytes(1), c.value(2) == boolean(true)
	if name == "utf-8" && utf8.Valid(data) {
		return utf8Text(data), nil
	}
	encoding, err := c.encodingFor(name, data)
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
	data := c.bytes(1)
	encoding, err := c.encodingFor(c.text(0), data)
	if err != nil {
		return nil, err
	}
	decoder, scratch := encoding.NewDecoder(), make([]byte, 4096)
	whole := 0
	for err = transform.ErrShortDst; err == transform.ErrShortDst; { //nolint:errorlint // Transformers do not wrap it.
		var used int
		_, used, err = decoder.Transform(scratch, data[whole:], false)
		whole += used
	}
	return integer(whole), nil
}
