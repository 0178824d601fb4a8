package js

import (
	"bytes"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/guest/js/tune"
)

// QuickJS's JSON parser is most of what a short run costs, and most exports read a few fields of a large body.
// So Go checks the text, which is several times faster, and QuickJS builds only what is read.
//
// Getters or proxies would show. But QuickJS has a lazy property of its own, with which it defers making its
// built-ins: to every observer it is a plain data property. JS_SetPropertyFunctionList defines such properties
// from a table of entries, and hookLazyEntries makes QuickJS ask us for the value of a string entry. An object that is
// small, or whose names do not fit in such a table, goes to QuickJS's parser whole, as arrays do.

// minLazyBytes is the size below which an object is parsed sooner than it is indexed.
const minLazyBytes = 256

// maxLazyDepth bounds how often the same bytes are scanned, once for each object around them.
const maxLazyDepth = 6

// scannedPerFuel is how many bytes Go scans for one unit of fuel.
const scannedPerFuel = 4

// maxLazyMembers bounds a table. QuickJS parses a wider object.
const maxLazyMembers = 4096

func (g *guest) requestBody() value {
	text, exact := g.input.Text()
	if !exact {
		text = asText(text)
	}
	return g.newString(text)
}

func (g *guest) requestJSON() value {
	text := g.json
	if !domain.IsJSON(text) {
		return null
	}
	return g.build(skipSpace(text, 0), len(bytes.TrimRight(text, " \t\r\n")), 0)
}

// onLazyRead gives QuickJS the address of the value of an entry.
func (g *guest) onLazyRead(stack []uint64) {
	entry := readLazyEntry(g.view(stack[0], lazyEntryBytes))
	var val value
	if entry.depth == 0 { // one of QuickJS's own
		val = value(g.call("JS_NewAtomString", stack[1], uint64(entry.start)))
	} else {
		val = g.build(entry.start, entry.end, entry.depth)
	}
	g.store(g.scratch, val)
	stack[0] = g.scratch
}

// build makes the value that lies between two offsets of the run's JSON.
func (g *guest) build(start, end, depth int) value {
	text := g.json[start:end]
	g.in.Spend(len(text) / scannedPerFuel)
	if text[0] == '{' && len(text) >= minLazyBytes && depth < maxLazyDepth {
		if members, ok := membersOf(text, g.members[:0]); ok {
			g.members = members
			return g.lazyObject(text, members, start, depth+1)
		}
	}
	if text[0] == '"' && bytes.IndexByte(text, '\\') < 0 {
		return g.newString(text[1 : len(text)-1])
	}
	return g.newFromJSON(text)
}

func (g *guest) lazyObject(text []byte, members []member, offset, depth int) value {
	size := len(members) * lazyEntryBytes
	nameAt := size
	for _, m := range members {
		size += m.nameEnd - m.nameStart + 1
	}
	// QuickJS keeps pointers to the entries, so the table stays for the rest of the run.
	address := g.malloc(size + 1)
	table := g.view(address, size)
	for i, m := range members {
		lazyEntry{int(address) + nameAt, depth, offset + m.start, offset + m.end}.write(table[i*lazyEntryBytes:])
		nameAt += copy(table[nameAt:], text[m.nameStart:m.nameEnd])
		table[nameAt] = 0
		nameAt++
	}
	object := g.newObject(len(members))
	if object != exception && int32(g.call("JS_SetPropertyFunctionList", g.context, uint64(object), address, uint64(len(members)))) < 0 {
		return exception
	}
	return object
}

func (g *guest) newObject(members int) value {
	if g.tuned {
		return value(g.call(tune.RoomyObject, g.context, uint64(members)))
	}
	return value(g.call("JS_NewObject", g.context))
}
