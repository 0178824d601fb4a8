package js

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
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
	label := strings.Trim(c.text(0), " \t\n\f\r") // The library would trim other spaces too.
	if encoding, err := htmlindex.Get(label); err == nil && label == strings.TrimSpace(label) {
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
	if name == "gbk" { // The standard reads it as its superset.
		name = "gb18030"
	}
	return htmlindex.Get(name)
}

// decodeSingleBytes keeps the control characters from 0x80 to 0x9f, as the standard does and the library does not.
func decodeSingleBytes(table *charmap.Charmap, data []byte) (text []byte) {
	for _, b := range data {
		character := table.DecodeByte(b)
		if character == utf8.RuneError && b <= 0x9f {
			character = rune(b)
		}
		text = utf8.AppendRune(text, character)
	}
	return text
}

// decode gives undefined where a fatal decoder meets a fault.
func decode(c *nativeCall) (any, error) {
	name, data, fatal := c.text(0), c.bytes(1), c.bool(2)
	if name == "utf-8" && utf8.Valid(data) {
		return utf8Text(data), nil
	}
	encoding, err := c.encodingFor(name, data)
	if err != nil {
		return nil, err
	}
	var text []byte
	if table, ok := encoding.(*charmap.Charmap); ok {
		text = decodeSingleBytes(table, data)
	} else {
		text, err = encoding.NewDecoder().Bytes(data)
	}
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
	if c.text(0) == "utf-8" {
		whole := max(0, len(data)-utf8.UTFMax)
		for whole < len(data) && utf8.FullRune(data[whole:]) {
			whole++
		}
		return integer(whole), nil
	}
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
