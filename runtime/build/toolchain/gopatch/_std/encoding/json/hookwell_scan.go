//go:build !goexperiment.jsonv2

package json

import (
	"math/bits"
	"unsafe"
)

// The package's scanner makes an indirect call for each byte, which is dear in WebAssembly. These functions make no
// calls, and pass over strings eight bytes at a time. They decide only what is plainly valid: all else, and every
// error, is left to the scanner.

const ones, highs = 0x0101010101010101, 0x8080808080808080

// byteAt and wordAt leave out a bounds check that their callers have made.
func byteAt(data []byte, i int) byte {
	return *(*byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), i))
}

func wordAt(data []byte, i int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), i))
}

// These set the high bit of the first byte of a word that is as they say, and perhaps of later ones.
func equalIn(word uint64, c byte) uint64 { return belowIn(word^ones*uint64(c), 1) }
func belowIn(word uint64, c byte) uint64 { return (word - ones*uint64(c)) &^ word & highs }

// stopsIn finds a quote, a backslash or a control character. Flipping a bit puts the quote just after the last of those.
func stopsIn(word uint64) uint64 { return belowIn(word^ones*2, ' '+1) | equalIn(word, '\\') }

func firstOf(found uint64) int { return bits.TrailingZeros64(found) >> 3 }

// plainEnd returns where the ASCII that stands for itself in a string ends.
func plainEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		if word := wordAt(data, i); stopsIn(word)|word&highs != 0 {
			return i + firstOf(stopsIn(word)|word&highs)
		}
	}
	for ; i < len(data); i++ {
		if c := byteAt(data, i); c < ' ' || c == '"' || c == '\\' || c >= 0x80 {
			break
		}
	}
	return i
}

// What validEnd returns for a text with no valid value at its start.
const (
	// cutShort is for one that more bytes could complete.
	cutShort = -1 - iota
	// doubtful is for one that is invalid, or nested more than 63 deep, or ends inside a literal.
	doubtful
)

// validEnd returns where the first value of a text ends.
func validEnd(data []byte) int {
	// open has a bit for each level, which is set for an object, below one that marks the top.
	open, i, isName := uint64(1), 0, false
	var c byte
value:
	if i >= len(data) {
		return cutShort
	}
	if c = byteAt(data, i); c == '"' {
		goto text
	}
	i++
	switch {
	case isSpace(c):
		goto value
	case isName:
		return doubtful
	case c|0x20 == '{':
		if open >= 1<<63 {
			return doubtful
		}
		open, isName = open<<1|uint64(c>>5&1), c == '{'
		for i < len(data) && isSpace(byteAt(data, i)) {
			i++
		}
		if i < len(data) && byteAt(data, i) == c+2 {
			isName = false
			goto after
		}
		goto value
	}
	if i = literalEnd(data, i-1); i < 0 {
		return i
	}
	goto after

text:
	for i++; i+8 <= len(data); i += 8 {
		if found := stopsIn(wordAt(data, i)); found != 0 {
			i += firstOf(found)
			break
		}
	}
	if i >= len(data) {
		return cutShort
	}
	if c = byteAt(data, i); c != '"' {
		if c == '\\' {
			i = escapeLast(data, i)
		}
		if c < ' ' {
			return doubtful
		} else if i < 0 {
			return i
		}
		goto text
	}
	i++

after:
	if open == 1 {
		return i
	}
	if i >= len(data) {
		return cutShort
	}
	c = byteAt(data, i)
	i++
	switch {
	case c == ':' && isName:
		isName = false
		goto value
	case c == ',' && !isName:
		isName = open&1 == 1
		goto value
	case c == ']'|byte(open&1)<<5 && !isName:
		open >>= 1
		goto after
	case isSpace(c):
		goto after
	}
	return doubtful
}

// escapeLast returns the last byte of the escape that begins at i.
func escapeLast(data []byte, i int) int {
	if i++; i == len(data) {
		return cutShort
	}
	switch data[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i
	case 'u':
		if getu4(data[i-1:]) >= 0 {
			return i + 4
		}
	}
	return doubtful
}

// literalEnd returns where the number, true, false or null that begins at i ends.
func literalEnd(data []byte, i int) int {
	const null, true_, fals = 0x6c6c756e, 0x65757274, 0x736c6166
	if i+8 <= len(data) {
		switch word := wordAt(data, i); {
		case uint32(word) == null, uint32(word) == true_:
			return i + 4
		case word<<24 == ('e'<<32|fals)<<24:
			return i + 5
		}
	} else {
		for _, word := range [...]string{"null", "true", "false"} {
			if rest := data[i:]; len(rest) >= len(word) && string(rest[:len(word)]) == word {
				return i + len(word)
			}
		}
	}
	if data[i] == '-' {
		i++
	}
	end := digitsEnd(data, i)
	valid := end == i+1 || end > i && data[i] != '0'
	if end < len(data) && data[end] == '.' {
		i = end + 1
		end = digitsEnd(data, i)
		valid = valid && end > i
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if i = end + 1; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		end = digitsEnd(data, i)
		valid = valid && end > i
	}
	if !valid {
		return doubtful
	}
	return end
}

func digitsEnd(data []byte, i int) int {
	for i < len(data) && byteAt(data, i)-'0' <= 9 {
		i++
	}
	return i
}

func spaceEnd(data []byte, i int) int {
	for i < len(data) && isSpace(byteAt(data, i)) {
		i++
	}
	return i
}

func plainlyValid(data []byte) bool {
	end := validEnd(data)
	return end > 0 && spaceEnd(data, end) == len(data)
}

// valueEnd returns where a value of a valid text ends, given where to go on and how many of its brackets are open there.
func valueEnd(data []byte, i, depth int) int {
	for i < len(data) {
		c := byteAt(data, i)
		i++
		switch {
		case c == '"':
		text:
			for ; i+8 <= len(data); i += 8 {
				if found := stopsIn(wordAt(data, i)); found != 0 {
					i += firstOf(found)
					break
				}
			}
			if i++; i <= len(data) && byteAt(data, i-1) != '"' {
				if byteAt(data, i-1) == '\\' {
					i++
				}
				goto text
			}
		case c|0x20 == '{':
			depth++
			continue
		case c|0x20 == '}':
			depth--
		case depth == 0:
			return literalEnd(data, i-1)
		default:
			continue
		}
		if depth == 0 {
			break
		}
	}
	return min(i, len(data))
}
