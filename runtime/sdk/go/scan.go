package hookwell

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"unsafe"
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
	switch {
	case at >= len(j):
		return len(j)
	case j[at] == '"':
		return skipString(j, at)
	case j[at]|0x20 == '{': // or '['
		if length := largeValues.lengthAt(j[at:]); length > 0 {
			return at + length
		}
		return skipBrackets(j, at)
	}
	for at < len(j) && j[at] > ' ' && j[at] != ',' && j[at]|0x20 != '}' {
		at++
	}
	return at
}

// skipBrackets passes over an object or an array, and notes the large values in it.
func skipBrackets(j JSON, at int) int {
	var opened [4]int
	for depth := 0; at < len(j); {
		switch c := j[at]; {
		case c == '"':
			at = skipString(j, at)
			continue
		case c|0x20 == '{':
			if depth < len(opened) {
				opened[depth] = at
			}
			depth++
		case c|0x20 == '}':
			if depth--; depth < len(opened) && at-opened[depth] >= minLargeBytes {
				largeValues.note(j[opened[depth] : at+1])
			}
			if depth == 0 {
				return at + 1
			}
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
			word := wordAt(j, at)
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

// wordAt reads eight bytes. For WebAssembly, Go's compiler would read them one by one.
func wordAt(j JSON, at int) uint64 {
	if runtime.GOARCH == "wasm" {
		return *(*uint64)(unsafe.Pointer(&j[at]))
	}
	return binary.LittleEndian.Uint64(j[at:])
}

// largeValues has the large objects and arrays of the run's payload that have been passed over, so that however many
// fields are read, each of them is scanned once. Only a run watches a payload, and a run has one thread.
var largeValues knownValues

const minLargeBytes = 512

type knownValues struct {
	payload JSON
	values  []JSON
}

func (k *knownValues) watch(payload JSON) { *k = knownValues{payload: payload} } //nolint:unused // A run calls it.

func (k *knownValues) note(value JSON) {
	// Only a few values can be this large a part, which keeps the list short.
	const part, maxValues = 32, 64
	offset := uintptr(unsafe.Pointer(&value[0])) - uintptr(unsafe.Pointer(unsafe.SliceData(k.payload)))
	if offset < uintptr(len(k.payload)) && len(value) >= len(k.payload)/part && len(k.values) < maxValues {
		k.values = append(k.values, value)
	}
}

// lengthAt returns the length of the known value that a text begins with, or 0.
func (k *knownValues) lengthAt(text JSON) int {
	for _, value := range k.values {
		if &value[0] == &text[0] && len(value) <= len(text) {
			return len(value)
		}
	}
	return 0
}
