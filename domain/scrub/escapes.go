package scrub

import (
	"bytes"
	"encoding/hex"
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escaping is one way to write characters as others. Encoders differ in which characters they escape, so
// a text is searched with its escapes undone.
type escaping struct {
	starts string
	// read appends the meaning of the escape at the start of text, and gives its length: 0 if there is none.
	read func(out, text []byte) ([]byte, int)
	// fold makes alike, in a secret, the characters that read does not tell apart.
	fold func(string) string
}

func escapings() []escaping {
	same := func(form string) string { return form }
	return []escaping{
		{"%+", readPercent, func(form string) string { return strings.ReplaceAll(form, "+", " ") }},
		{`\`, readBackslash, same},
		{"&", readEntity, same},
	}
}

// undo returns text without its escapes and, for each byte of that and for its end, the offset in text.
func (e escaping) undo(text []byte) (plain []byte, offsets []int32) {
	plain, offsets = make([]byte, 0, len(text)), make([]int32, 0, len(text)+1)
	for at := 0; at < len(text); {
		width := 0
		if strings.IndexByte(e.starts, text[at]) >= 0 {
			plain, width = e.read(plain, text[at:])
		}
		if width == 0 {
			plain, width = append(plain, text[at]), 1
		}
		for len(offsets) < len(plain) {
			offsets = append(offsets, int32(at))
		}
		at += width
	}
	return plain, append(offsets, int32(len(text)))
}

// readPercent reads a plus as a space however it is written, since only in a query do they differ.
func readPercent(out, text []byte) ([]byte, int) {
	char, width := [1]byte{text[0]}, 1
	if text[0] == '%' {
		if width = 3; len(text) < width || !unhex(char[:], text[1:width]) {
			return out, 0
		}
	}
	if char[0] == '+' {
		char[0] = ' '
	}
	return append(out, char[0]), width
}

func readBackslash(out, text []byte) ([]byte, int) {
	if len(text) < 2 {
		return out, 0
	}
	if i := strings.IndexByte(`"'\/bfnrt`, text[1]); i >= 0 {
		return append(out, "\"'\\/\b\f\n\r\t"[i]), 2
	}
	first, ok := readCodeUnit(text)
	if !ok {
		return out, 0
	}
	if second, ok := readCodeUnit(text[6:]); ok && utf16.IsSurrogate(first) {
		return utf8.AppendRune(out, utf16.DecodeRune(first, second)), 12
	}
	return utf8.AppendRune(out, first), 6
}

func readCodeUnit(text []byte) (rune, bool) {
	var unit [2]byte
	ok := len(text) >= 6 && text[0] == '\\' && text[1] == 'u' && unhex(unit[:], text[2:6])
	return rune(unit[0])<<8 | rune(unit[1]), ok
}

func readEntity(out, text []byte) ([]byte, int) {
	const longest = len("&#x10FFFF;")
	width := bytes.IndexByte(text[:min(len(text), longest)], ';') + 1
	if width == 0 || bytes.IndexByte(text[1:width], '&') >= 0 {
		return out, 0
	}
	entity := string(text[:width])
	if meaning := html.UnescapeString(entity); meaning != entity {
		return append(out, meaning...), width
	}
	return out, 0
}

func unhex(out, digits []byte) bool {
	_, err := hex.Decode(out, digits)
	return err == nil
}
