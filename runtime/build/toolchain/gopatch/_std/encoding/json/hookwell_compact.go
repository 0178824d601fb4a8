//go:build !goexperiment.jsonv2

package json

import (
	"slices"
	"unsafe"
)

// appendValidCompact does what appendCompact does, for a valid text.
func appendValidCompact(dst, src []byte, escape bool) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(src))
	length, mayNeedEscapes := copyCompact(dst[start:start+len(src)], src)
	if dst = dst[:start+length]; escape && mayNeedEscapes {
		return appendHTMLEscape(dst[:start], slices.Clone(dst[start:]))
	}
	return dst
}

// markupIn finds <, >, & and the first byte of U+2028 and U+2029.
func markupIn(word uint64) uint64 {
	return equalIn(word|ones*2, '>') | equalIn(word, '&') | equalIn(word, 0xE2)
}

// copyCompact copies a valid text, but for the space between its tokens, to a slice of the same length.
func copyCompact(dst, src []byte) (length int, mayNeedEscapes bool) {
	to, markup, inText := unsafe.Pointer(unsafe.SliceData(dst)), uint64(0), false
	for i := 0; i < len(src); {
		if inText && i+8 <= len(src) {
			word := wordAt(src, i)
			*(*uint64)(unsafe.Add(to, length)) = word
			markup |= markupIn(word)
			found := stopsIn(word)
			if i, length = i+firstOf(found), length+firstOf(found); found == 0 {
				continue
			}
		}
		c := byteAt(src, i)
		*(*byte)(unsafe.Add(to, length)) = c
		i, length = i+1, length+1
		switch {
		case c == '"':
			inText = !inText
		case !inText:
			if c <= ' ' {
				length--
			}
		case c == '\\':
			dst[length] = src[i]
			i, length = i+1, length+1
		default:
			markup |= markupIn(uint64(c))
		}
	}
	return length, markup != 0
}
