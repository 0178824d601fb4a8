package js

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// heap reads QuickJS's objects and strings where they lie. It knows the layout of tune.Build alone, and only that
// build's tuned code leads here. Every read is checked and costs fuel, so a guest that lies harms only its own run.
type heap struct{ *guest }

const (
	tagBigInt, tagString, tagRope, tagShortBigInt = -9, -7, -6, 7

	classObject, classArray = 1, 2
	stringHeaderBytes       = 24
	atomToJSON              = 153

	propertyPlain, propertyLazy = 0, 3
)

func (v value) isFloat() bool { tag := int32(v >> 32); return tag < tagBigInt || tag > tagShortBigInt }

// float undoes the shift that makes room for the other tags among the NaNs.
func (v value) float() float64 { return math.Float64frombits(uint64(v) + (0x7ff80000-tagBigInt+1)<<32) }

func valueAt(data []byte) value { return value(binary.LittleEndian.Uint64(data)) }

func word(data []byte, offset int) uint32 { return binary.LittleEndian.Uint32(data[offset:]) }

func (h heap) word(address uint32) uint32 { return word(h.in.Bytes(address, 4), 0) }

// object is a JSObject, with what its JSShape says.
type object struct {
	fields []byte
	class  int
	// table is where the shape's hash table ends and its properties begin.
	table, mask, count uint32
	prototype          uint32
}

func (h heap) objectAt(address uint32) object {
	const objectBytes, shapeBytes = 36, 40
	fields := h.in.Bytes(address, objectBytes)
	shapeAt := word(fields, 12)
	shape := h.in.Bytes(shapeAt, shapeBytes)
	mask := word(shape, 16)
	return object{
		fields: fields, class: int(word(fields, 8) >> 16),
		table: shapeAt + shapeBytes + 4*(mask+1), mask: mask, count: word(shape, 24), prototype: word(shape, 36),
	}
}

func (h heap) prototypeOf(class int) uint32 {
	const classPrototypes = 48
	return h.word(h.word(uint32(h.context)+classPrototypes) + uint32(class)*valueBytes)
}

// A JSShapeProperty is a link to the next of its bucket, with the flags above it, and then the name.
const shapePropertyBytes, linkBits = 8, 26

func (h heap) has(o object, name uint32) bool {
	const hashFactor = 1640531527
	bucket := name * hashFactor >> bits.LeadingZeros32(o.mask)
	for link := h.word(o.table - 4*(bucket+1)); link != 0; {
		p := h.in.Bytes(o.table+(link-1)*shapePropertyBytes, shapePropertyBytes)
		if word(p, 4) == name {
			return true
		}
		link = word(p, 0) & (1<<linkBits - 1)
	}
	return false
}

type property struct {
	name, kind uint32
	enumerable bool
	value      value
}

func (h heap) properties(o object) iter.Seq[property] {
	const enumerable = 4
	return func(yield func(property) bool) {
		names := h.in.Bytes(o.table, o.count*shapePropertyBytes)
		values := h.in.Bytes(word(o.fields, 16), o.count*valueBytes)
		for at := 0; at < len(names); at += shapePropertyBytes {
			flags, name := word(names, at)>>linkBits, word(names, at+4)
			p := property{name, flags >> 4, flags&enumerable != 0, valueAt(values[at:])}
			if deleted := name == 0; !deleted && !yield(p) {
				return
			}
		}
	}
}

// elements returns the values of an array, if it has no holes.
func (h heap) elements(o object) (values []byte, dense bool) {
	const fastArray = 16
	count, length := word(o.fields, 32), h.load(uint64(word(o.fields, 16)))
	if o.fields[8]&fastArray == 0 || length != integer(int(count)) {
		return nil, false
	}
	return h.in.Bytes(word(o.fields, 28), count*valueBytes), true
}

// lazyEntryOf returns the entry of a property that lazyObject defined, and that has not been read.
func (h heap) lazyEntryOf(p property) (entry lazyEntry, ok bool) {
	const idMask, fromFunctionList = 3, 2
	if p.kind != propertyLazy || p.value&idMask != fromFunctionList {
		return entry, false
	}
	data := h.in.Bytes(uint32(p.value>>32), lazyEntryBytes)
	entry = readLazyEntry(data)
	return entry, data[5] == entryTypeString && entry.depth > 0
}

// nameOf returns the string of an atom, unless it is a number or a symbol.
func (h heap) nameOf(atom uint32) (name value, isString bool) {
	const atoms, typeString = 568, 1
	if int32(atom) < 0 {
		return 0, false
	}
	address := h.word(h.word(uint32(h.runtime)+atoms) + 4*atom)
	return stringAt(address), h.word(address+4)>>30 == typeString
}

// characters returns those of a string that is not a rope.
func (h heap) characters(v value) (data []byte, wide bool) {
	const headerBytes, slice, indirect = stringHeaderBytes, 1, 2
	header, address := h.in.Bytes(uint32(v), headerBytes+8), uint32(v)+headerBytes
	switch word(header, 4) >> 28 & 3 {
	case slice:
		address = word(header, headerBytes) + headerBytes + word(header, headerBytes+4)
	case indirect:
		address = word(header, headerBytes)
	}
	shift := word(header, 0) >> 31
	return h.in.Bytes(address, word(header, 0)&math.MaxInt32<<shift), shift == 1
}

// narrowCharacters returns the Latin-1 of a string that is kept so, in one piece.
func (h heap) narrowCharacters(v value) (latin1 []byte, ok bool) {
	if int32(v>>32) != tagString {
		return nil, false
	}
	data, wide := h.characters(v)
	return data, !wide
}

// appendUnits appends the UTF-16 of any string, unless that would pass a length, or it is a rope that is too deep.
func (h heap) appendUnits(units []uint16, v value, maxLength, depth int) (_ []uint16, ok bool) {
	if int32(v>>32) == tagRope {
		rope := h.in.Bytes(uint32(v), 3*valueBytes)
		if ok = depth > 0; ok {
			units, ok = h.appendUnits(units, valueAt(rope[valueBytes:]), maxLength, depth-1)
		}
		if ok {
			units, ok = h.appendUnits(units, valueAt(rope[2*valueBytes:]), maxLength, depth-1)
		}
		return units, ok
	}
	data, wide := h.characters(v)
	if len(units)+len(data) > maxLength {
		return units, false
	}
	for at := 0; at < len(data); at++ {
		unit := uint16(data[at])
		if wide {
			at++
			unit |= uint16(data[at]) << 8
		}
		units = append(units, unit)
	}
	return units, true
}

// strings yields every string that is not a rope, newest first. This build of QuickJS keeps a list of them.
func (h heap) strings() iter.Seq[value] {
	const list, link = 628, 16
	return func(yield func(value) bool) {
		head := uint32(h.runtime) + list
		for at := h.word(head); at != head && yield(stringAt(at-link)); {
			at = h.word(at)
		}
	}
}

func stringAt(address uint32) value { return (1<<32+tagString)<<32 | value(address) }
