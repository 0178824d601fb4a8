package js

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hookwell/hookwell/runtime/guest/js/tune"
)

// With the tuned engine, Go reads and writes the characters of strings itself. That takes fewer calls, and Go converts
// between UTF-8 and UTF-16 several times as fast.

func (g *guest) newString(text []byte) value {
	if !g.tuned || len(text) == 0 {
		return g.construct("JS_NewStringLen", text)
	}
	if isASCII(text) {
		val, room := g.blankString(len(text), 0)
		copy(room, text)
		return val
	}
	if !utf8.Valid(text) {
		return g.construct("JS_NewStringLen", text)
	}
	// A string is kept as Latin-1 if it can be. The first byte of any other character is at least 0xc4.
	units, shift := 0, 0
	for _, b := range text {
		if utf8.RuneStart(b) {
			units++
		}
		if b >= 0xc4 {
			if shift = 1; b >= 0xf0 {
				units++
			}
		}
	}
	val, room := g.blankString(units, shift)
	if val != exception {
		writeUnits(room[:0], text, shift == 1)
	}
	return val
}

// blankString makes a string whose characters take 1<<shift bytes, and returns the room for them.
func (g *guest) blankString(length, shift int) (value, []byte) {
	address := g.address(tune.BlankString, g.context, uint64(length), uint64(shift))
	if address == 0 {
		return exception, nil
	}
	return stringAt(uint32(address)), g.view(address+stringHeaderBytes, length<<shift)
}

func writeUnits(room, text []byte, wide bool) {
	for _, character := range string(text) {
		if !wide {
			room = append(room, byte(character))
			continue
		}
		if character > 0xffff {
			first, second := utf16.EncodeRune(character)
			room, character = binary.LittleEndian.AppendUint16(room, uint16(first)), second
		}
		room = binary.LittleEndian.AppendUint16(room, uint16(character))
	}
}

// utf8Of returns a string's UTF-8, which may be a view of it. It leaves to QuickJS a rope, half a surrogate pair,
// and what would take much of the host's memory.
func (h heap) utf8Of(v value) (text []byte, ok bool) {
	const maxConvertedBytes = 1 << 20
	if int32(v>>32) != tagString {
		return nil, false
	}
	data, wide := h.characters(v)
	if !wide && isASCII(data) {
		return data, true
	}
	if len(data) > maxConvertedBytes {
		return nil, false
	}
	text = make([]byte, 0, len(data))
	for at := 0; at < len(data); at++ {
		character := rune(data[at])
		if wide {
			at++
			character |= rune(data[at]) << 8
		}
		if utf16.IsSurrogate(character) {
			if at += 2; at >= len(data) {
				return nil, false
			}
			if character = utf16.DecodeRune(character, rune(data[at-1])|rune(data[at])<<8); character == utf8.RuneError {
				return nil, false
			}
		}
		text = utf8.AppendRune(text, character)
	}
	return text, true
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&0x8080808080808080 == 0
}
