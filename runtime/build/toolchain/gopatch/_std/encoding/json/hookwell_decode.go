//go:build !goexperiment.jsonv2

package json

import (
	"reflect"
	"strconv"
	"unicode/utf8"
	"unsafe"
)

// skipQuickly does what skip does.
func (d *decodeState) skipQuickly() bool {
	d.off, d.opcode = valueEnd(d.data, d.off, 1), scanEndArray
	if d.data[d.off-1] == '}' {
		d.opcode = scanEndObject
	}
	d.scan.popParseState()
	return true
}

// readQuickly does what readValue does for an object or an array that is plainly valid, and otherwise returns 0.
// It reads only when readValue would, and leaves the error of a read to it.
func (dec *Decoder) readQuickly(readErr *error) int {
	// It starts again after each read, so it goes on only while reads fill the buffer, which then doubles.
	for filled := true; ; filled = len(dec.buf) == cap(dec.buf) {
		rest := dec.buf[dec.scanp:]
		if first := spaceEnd(rest, 0); first < len(rest) && rest[first]|0x20 != '{' {
			return 0
		}
		end := validEnd(rest)
		if end > 0 {
			dec.scan.bytes += int64(end)
			return end
		}
		if end == doubtful || !filled || *readErr != nil {
			return 0
		}
		*readErr = dec.refill()
	}
}

// member is a field of a struct, for storeMembers.
type member struct {
	name   string
	offset uintptr
	index  int
	// kind is Invalid unless it is a field of the struct itself, of a type with no decoding of its own.
	kind reflect.Kind
}

// memberTable has a struct's fields by the length of their names. Long names share the last list.
type memberTable [32][]member

// newMemberTable returns nil if a name is not ASCII, since such a name can match one of another length.
func newMemberTable(t reflect.Type, fields []field) *memberTable {
	table := new(memberTable)
	for _, f := range fields {
		if utf8.RuneCountInString(f.name) != len(f.name) {
			return nil
		}
		m, declared := member{name: f.name, index: f.index[0]}, t.Field(f.index[0])
		if len(f.index) == 1 && declared.IsExported() && !f.quoted && !decodesItself(declared.Type) {
			m.offset, m.kind = declared.Offset, declared.Type.Kind()
		}
		list := &table[min(len(f.name), len(table)-1)]
		*list = append(*list, m)
	}
	return table
}

func decodesItself(t reflect.Type) bool {
	if t.Name() == "" { // Of the types that storeMembers fills, only those with names have methods.
		return false
	}
	pointer := reflect.PointerTo(t)
	return t == numberType || pointer.Implements(reflect.TypeFor[Unmarshaler]()) || pointer.Implements(textUnmarshalerType)
}

// find returns the field of an ASCII name: the one that has just that name, or else the first that differs only in case.
func (table *memberTable) find(name []byte) (found *member) {
	list := table[min(len(name), len(table)-1)]
candidates:
	for i := range list {
		m, exact := &list[i], true
		if len(m.name) != len(name) {
			continue
		}
		for at, c := range name {
			if own := m.name[at]; c != own {
				if exact = false; c^own != 0x20 || (c|0x20)-'a' > 'z'-'a' {
					continue candidates
				}
			}
		}
		if exact {
			return m
		} else if found == nil {
			found = m
		}
	}
	return found
}

// storeMembers passes over the members that a struct has no field for, and stores those that are simple. It is called
// where a name or the closing brace is due, and stops at one.
func (d *decodeState) storeMembers(v reflect.Value, table *memberTable) {
	if table == nil || d.disallowUnknownFields || !v.CanSet() {
		return
	}
	data, base := d.data, unsafe.Pointer(v.UnsafeAddr())
	for {
		if d.off = spaceEnd(data, d.off); data[d.off] != '"' {
			d.scan.step = stateBeginStringOrEmpty
			return
		}
		nameEnd := plainEnd(data, d.off+1)
		if data[nameEnd] != '"' {
			return
		}
		m := table.find(data[d.off+1 : nameEnd])
		if m != nil && (m.kind == reflect.Invalid || m.kind == reflect.Struct) {
			return
		}
		start := spaceEnd(data, spaceEnd(data, nameEnd+1)+1)
		if m != nil && data[start]|0x20 == '{' {
			return
		}
		end := valueEnd(data, start, 0)
		if m != nil && !m.store(v, unsafe.Add(base, m.offset), data[start:end]) {
			return
		}
		if d.off = spaceEnd(data, end); data[d.off] == ',' {
			d.off++
		}
	}
}

// store reports false, and changes nothing, unless the literal plainly suits the field.
func (m *member) store(v reflect.Value, at unsafe.Pointer, literal []byte) bool {
	switch first := literal[0]; {
	case first == '"' && m.kind == reflect.String:
		text, ok := unquoteBytes(literal)
		if ok {
			*(*string)(at) = string(text)
		}
		return ok
	case first == 'n' && (m.kind == reflect.Pointer || m.kind == reflect.Map || m.kind == reflect.Slice):
		if *(*unsafe.Pointer)(at) != nil {
			v.Field(m.index).SetZero()
		}
		return true
	case first == 'n':
		return m.kind == reflect.String || m.kind <= reflect.Float64
	case m.kind == reflect.Bool && (first == 't' || first == 'f'):
		*(*bool)(at) = first == 't'
		return true
	case m.kind == reflect.Int64, m.kind == reflect.Int && strconv.IntSize == 64:
		const surelyFits = 18
		if len(literal) > surelyFits || digitsEnd(literal, 0) < len(literal) {
			return false
		}
		var n int64
		for _, digit := range literal {
			n = n*10 + int64(digit-'0')
		}
		*(*int64)(at) = n
		return true
	}
	return false
}
