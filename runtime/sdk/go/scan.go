package hookwell

import (
	"encoding/binary"
	"math/bits"
)

// These functions take and return positions in JSON text. len(j) stands for "not there", and stays so.

func skipSpace(j JSON, at int) int {
	for at < len(j) && j[at] <= ' ' {
		at++
	}
	return at
}

// pass goes over a punctuation mark and the space around it.
func pass(j JSON, at int, mark byte) int {
	if at = skipSpace(j, at); at < len(j) && j[at] == mark {
		return skipSpace(j, at+1)
	}
	return len(j)
}

func valueAt(j JSON, at int) JSON {
	if end := skipValue(j, at); end > at {
		return j[at:end:end]
	}
	return nil
}

// findMember returns where the value of an object's member begins.
func findMember(j JSON, at int, name string) int {
	for at = pass(j, at, '{'); at < len(j) && j[at] == '"'; {
		key := j[at:skipString(j, at)]
		at = pass(j, at+len(key), ':')
		// An escape makes a key longer than its content, so only one of these can hold.
		if len(key) == len(name)+2 && string(key[1:len(key)-1]) == name && !hasEscape(key) ||
			len(key) > len(name)+2 && hasEscape(key) && key.String() == name {
			return at
		}
		at = pass(j, skipValue(j, at), ',')
	}
	return len(j)
}

func hasEscape(key JSON) bool {
	for _, c := range key {
		if c == '\\' {
			return true
		}
	}
	return false
}

func skipValue(j JSON, at int) int {
	for depth := 0; at < len(j); {
		switch c := j[at]; {
		case c == '"':
			if at = skipString(j, at); depth == 0 {
				return at
			}
			continue
		case c|0x20 == '{': // or '['
			depth++
		case c|0x20 == '}': // or ']'
			if depth--; depth <= 0 {
				return at + 1 + depth
			}
		case depth == 0 && (c == ',' || c <= ' '):
			return at
		}
		at++
	}
	return len(j)
}

// skipString looks at eight bytes at a time, since most of a payload is strings.
func skipString(j JSON, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for at++; at < len(j); at++ {
		for at+8 < len(j) {
			word := binary.LittleEndian.Uint64(j[at:])
			quotes, slashes := word^(ones*'"'), word^(ones*'\\')
			if found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; found != 0 {
				at += bits.TrailingZeros64(found) >> 3
				break
			}
			at += 8
		}
		switch j[at] {
		case '"':
			return at + 1
		case '\\':
			at++
		}
	}
	return len(j)
}
