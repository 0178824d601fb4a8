package meter

import (
	"encoding/binary"
	"fmt"
	"math"
)

// reader consumes a part of a module. After its first fault it is empty and yields zeros, so that callers
// need only check once, at the end. All the readers of a module share that fault.
type reader struct {
	data  []byte
	fault *error
}

func (r *reader) fail(format string, args ...any) {
	if *r.fault == nil {
		*r.fault = fmt.Errorf(format, args...)
	}
	r.data = nil
}

func (r *reader) ok() bool { return *r.fault == nil }

func (r *reader) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.data)) {
		r.fail("it is cut short")
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.bytes(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) u32() uint32 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 || n > 5 || value > math.MaxUint32 {
		r.fail("it has a malformed number")
		return 0
	}
	r.data = r.data[n:]
	return uint32(value)
}

// skipSigned passes over a signed number of at most maxBytes.
func (r *reader) skipSigned(maxBytes int) {
	for range maxBytes {
		if r.byte() < 0x80 {
			return
		}
	}
	r.fail("it has a malformed number")
}

// signed reads a signed number of up to 64 bits.
func (r *reader) signed() (n int64) {
	mark := r.data
	r.skipSigned(10)
	for i, digit := range r.since(mark) {
		if n |= int64(digit&0x7f) << (7 * i); digit&0xc0 == 0x40 {
			n |= -1 << (7 * (i + 1))
		}
	}
	return n
}

// count reads the length of a list. Every item takes a byte, so a list cannot be longer than what is left.
func (r *reader) count(what string, limit uint32) uint32 {
	n := r.u32()
	if n > limit {
		r.fail("it has %d %s, and the limit is %d", n, what, limit)
	} else if uint64(n) > uint64(len(r.data)) {
		r.fail("it declares %d %s in %d bytes", n, what, len(r.data))
	}
	if !r.ok() {
		return 0
	}
	return n
}

// index reads the number of one of the module's own things, which keeps those that metering adds out of reach.
func (r *reader) index(what string, count uint32) uint32 {
	i := r.u32()
	if i >= count {
		r.fail("it refers to %s %d, and has only %d", what, i, count)
		return 0
	}
	return i
}

func (r *reader) name() string { return string(r.bytes(r.u32())) }

// part splits off a piece that is preceded by its size.
func (r *reader) part() *reader { return &reader{r.bytes(r.u32()), r.fault} }

// since returns what has been read since r.data was mark.
func (r *reader) since(mark []byte) []byte { return mark[:len(mark)-len(r.data)] }

func (r *reader) finish() {
	if len(r.data) > 0 {
		r.fail("it has stray bytes after a section or function")
	}
}

func (r *reader) valueType() byte {
	t := r.byte()
	if !isValueType(t) {
		r.fail("it uses value type %#x, which is not in WebAssembly 2.0", t)
	}
	return t
}

const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeF64       = 0x7c
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeEmpty     = 0x40
	typeFunction  = 0x60
)

func isValueType(t byte) bool {
	return t >= typeV128 && t <= typeI32 || t == typeFuncref || t == typeExternref
}

func appendU32(out []byte, n uint32) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSigned(out []byte, n int64) []byte {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n)&0x7f)
}

func appendSized[T string | []byte](out []byte, content T) []byte {
	return append(appendU32(out, uint32(len(content))), content...)
}

// list is the content of a section that is being written.
type list struct {
	count uint32
	items []byte
}

func (l *list) add(item []byte) {
	l.count++
	l.items = append(l.items, item...)
}

func (l *list) encode() []byte { return append(appendU32(nil, l.count), l.items...) }
