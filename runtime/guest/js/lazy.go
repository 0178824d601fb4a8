package js

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/hookwell/hookwell/domain"
)

// QuickJS's JSON parser is most of what a short run costs, and most exports read a few fields of a large body.
// So Go checks the text, which is several times faster, and QuickJS builds only what is read.
//
// Getters or proxies would show. But QuickJS has a lazy property of its own, with which it defers making its
// built-ins: to every observer it is a plain data property. JS_SetPropertyFunctionList defines such properties
// from a table of entries, and withLazyHook makes QuickJS ask us for the value of a string entry. An object that is
// small, or whose names do not fit in such a table, goes to QuickJS's parser whole, as arrays do.

// minLazyBytes is the size below which an object is parsed sooner than it is indexed.
const minLazyBytes = 256

// maxLazyDepth bounds how often the same bytes are scanned, once for each object around them.
const maxLazyDepth = 6

// scannedPerFuel is how many bytes Go scans for one unit of fuel.
const scannedPerFuel = 4

// maxLazyMembers bounds a table. QuickJS parses a wider object.
const maxLazyMembers = 4096

// A JSCFunctionListEntry: the address of the name, flags, a type, a magic number and 8 bytes of the type's own.
// Ours have the depth, which is above zero, as their magic number, and then where their value starts and ends.
const (
	entryBytes   = 16
	flagsOfData  = 7 // configurable, writable, enumerable
	typeOfString = 3
)

// withLazyHook changes 11 bytes of JS_InstantiateFunctionListItem2, its case for string entries, from
//
//	return JS_NewAtomString(context, entry->u.str)
//
// to the following. That import is free, because the module loader is never turned on.
//
//	return *(JSValue *)host_module_load(entry, context)
func withLazyHook(module []byte) []byte {
	const offset = 0x22cc8
	patched := slices.Clone(module)
	copy(patched[offset:], []byte{
		0x20, 3, // local.get entry
		0x20, 0, // local.get context
		0x10, 4, // call host_module_load
		0x29, 3, 0, // i64.load
		0x0f, // return
		0x01, // nop
	})
	return patched
}

// document is a text of the input, which is copied into the guest once, when it is first needed.
type document struct {
	text    []byte
	address uint64
}

func (g *guest) addressOf(d *document) uint64 {
	if d.address == 0 {
		d.address = g.copyIn(d.text)
	}
	return d.address
}

func (g *guest) requestBody() value {
	if !utf8.Valid(g.body.text) {
		return g.newString(asText(g.body.text))
	}
	return value(g.call("JS_NewStringLen", g.context, g.addressOf(&g.body), uint64(len(g.body.text))))
}

func (g *guest) requestJSON() value {
	text := g.json.text
	if !domain.IsJSON(text) {
		return null
	}
	return g.build(skipSpace(text, 0), len(bytes.TrimRight(text, " \t\r\n")), 0)
}

// onLazyRead gives QuickJS the address of the value of an entry.
func (g *guest) onLazyRead(stack []uint64) {
	entry := g.view(stack[0], entryBytes)
	depth := int(binary.LittleEndian.Uint16(entry[6:]))
	start, end := binary.LittleEndian.Uint32(entry[8:]), binary.LittleEndian.Uint32(entry[12:])
	var val value
	if depth == 0 { // one of QuickJS's own
		val = value(g.call("JS_NewAtomString", stack[1], uint64(start)))
	} else {
		val = g.build(int(start), int(end), depth)
	}
	g.store(g.scratch, val)
	stack[0] = g.scratch
}

// build makes the value that lies between two offsets of the run's JSON.
func (g *guest) build(start, end, depth int) value {
	text := g.json.text[start:end]
	g.in.Spend(len(text) / scannedPerFuel)
	if text[0] == '{' && len(text) >= minLazyBytes && depth < maxLazyDepth {
		if members, ok := membersOf(text, g.members[:0]); ok {
			g.members = members
			return g.lazyObject(text, members, start, depth+1)
		}
	}
	address := g.addressOf(g.json) + uint64(start)
	if text[0] == '"' && bytes.IndexByte(text, '\\') < 0 {
		return value(g.call("JS_NewStringLen", g.context, address+1, uint64(len(text)-2)))
	}
	after := g.view(address+uint64(len(text)), 1)
	kept := after[0]
	after[0] = 0
	val := g.parseJSON(address, len(text))
	after[0] = kept
	return val
}

func (g *guest) lazyObject(text []byte, members []member, offset, depth int) value {
	size := len(members) * entryBytes
	nameAt := size
	for _, m := range members {
		size += m.nameEnd - m.nameStart + 1
	}
	// QuickJS keeps pointers to the entries, so the table stays for the rest of the run.
	address := g.malloc(size + 1)
	table := g.view(address, size)
	for i, m := range members {
		entry := table[i*entryBytes:]
		binary.LittleEndian.PutUint32(entry, uint32(address)+uint32(nameAt))
		entry[4], entry[5] = flagsOfData, typeOfString
		binary.LittleEndian.PutUint16(entry[6:], uint16(depth))
		binary.LittleEndian.PutUint32(entry[8:], uint32(offset+m.start))
		binary.LittleEndian.PutUint32(entry[12:], uint32(offset+m.end))
		nameAt += copy(table[nameAt:], text[m.nameStart:m.nameEnd])
		table[nameAt] = 0
		nameAt++
	}
	object := value(g.call("JS_NewObject", g.context))
	if object != exception && int32(g.call("JS_SetPropertyFunctionList", g.context, uint64(object), address, uint64(len(members)))) < 0 {
		return exception
	}
	return object
}
