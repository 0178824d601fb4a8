package js

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// member is where a name, without its quotes, and its value lie in the text of an object.
type member struct{ nameStart, nameEnd, start, end int }

// membersOf appends the members of a valid JSON object. It gives up on an object that a table of entries cannot
// describe: one that is too wide, repeats a name, or has a name that is not plain.
func membersOf(object []byte, members []member) (_ []member, ok bool) {
	for at := skipSpace(object, 1); object[at] == '"'; {
		m := member{nameStart: at + 1, nameEnd: skipString(object, at) - 1}
		if len(members) == maxLazyMembers || !isPlainName(object[m.nameStart:m.nameEnd]) {
			return nil, false
		}
		m.start = skipSpace(object, skipSpace(object, m.nameEnd+1)+len(":"))
		m.end = skipValue(object, m.start)
		members = append(members, m)
		if at = skipSpace(object, m.end); object[at] == ',' {
			at = skipSpace(object, at+1)
		}
	}
	return members, !repeatsName(object, members)
}

// isPlainName reports whether QuickJS reads a name in a table as it would in JSON. It takes "[x]" for a symbol,
// and may take UTF-8 for Latin-1.
func isPlainName(name []byte) bool {
	for _, c := range name {
		if c == '\\' || c == '[' || c >= 0x80 {
			return false
		}
	}
	return true
}

func repeatsName(object []byte, members []member) bool {
	// The seed changes only the order of the comparisons, so a rerun is not affected.
	seed, slots := maphash.MakeSeed(), make([]uint16, 0, 512)
	slots = slices.Grow(slots, 2*len(members)+1)[:2*len(members)+1]
	for i, m := range members {
		name := object[m.nameStart:m.nameEnd]
		slot := int(uint32(maphash.Bytes(seed, name)) % uint32(len(slots)))
		for ; slots[slot] != 0; slot = (slot + 1) % len(slots) {
			if other := members[slots[slot]-1]; bytes.Equal(name, object[other.nameStart:other.nameEnd]) {
				return true
			}
		}
		slots[slot] = uint16(i + 1)
	}
	return false
}

// The skip functions return the offset after what starts at an offset of a valid JSON text.

func skipSpace(text []byte, at int) int {
	for text[at] <= ' ' {
		at++
	}
	return at
}

func skipString(text []byte, at int) int {
	for {
		at += 1 + bytes.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// skipValue needs something after the value, as there is in an object or an array.
func skipValue(text []byte, at int) int {
	switch text[at] {
	case '"':
		return skipString(text, at)
	case '{', '[':
		return skipNested(text, at)
	}
	for text[at] > ' ' && text[at] != ',' && text[at] != '}' && text[at] != ']' {
		at++
	}
	return at
}

func skipNested(text []byte, at int) int {
	for depth := 0; ; at++ {
		switch text[at] {
		case '"':
			at = skipString(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
}
