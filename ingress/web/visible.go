package web

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// isHidden reports whether a character is not seen, or changes how its neighbours are: U+202E reverses a line.
// Joiners stay as they are, since emoji and several scripts are written with them.
func isHidden(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t' && r != '\r'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r == '\u200b' || r == '\u2028' || r == '\u2029' || r == '\u2060' || r == '\ufeff'
}

// escapeHidden writes the hidden characters of some JSON, which can only be in its strings, as escapes.
func escapeHidden(json string) string {
	var out []byte
	for _, r := range json {
		if isHidden(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// showHidden spells out the hidden characters in the text of a rendered page, so that no template has to. Attributes
// and text areas are left alone, since forms send them back. Templates escape every < and > but those of tags.
func showHidden(page []byte) []byte {
	if !bytes.ContainsFunc(page, isHidden) {
		return page
	}
	out := make([]byte, 0, len(page)+1024)
	for len(page) > 0 {
		tag := page[:bytes.IndexByte(page, '>')+1]
		text := page[len(tag):]
		if next := bytes.IndexByte(text, '<'); next >= 0 && len(tag) > 0 {
			text = text[:next]
		}
		out, page = appendVisible(append(out, tag...), text, tag), page[len(tag)+len(text):]
	}
	return out
}

// appendVisible adds the text that follows a tag.
func appendVisible(out, text, tag []byte) []byte {
	spelling := `<span class="hidden-character">U+%04X</span>`
	switch {
	case bytes.HasPrefix(tag, []byte("<textarea")):
		return append(out, text...)
	case bytes.HasPrefix(tag, []byte("<title")), bytes.HasPrefix(tag, []byte("<option")):
		spelling = "[U+%04X]" // these hold no elements
	}
	for _, r := range string(text) {
		if isHidden(r) {
			out = fmt.Appendf(out, spelling, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
