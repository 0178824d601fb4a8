package meter

import (
	"strings"
	"unicode/utf8"
)

const (
	kindFunction = 0
	kindGlobal   = 3
)

// section reads one section. Even those that stay as they are get read through, because wazero allocates
// what a count declares before it looks whether the bytes are there.
func (w *rewriter) section(id byte, r *reader) {
	whole := r.data
	switch id {
	case sectionType:
		w.typeSection(r)
	case sectionImport:
		w.importSection(r)
	case sectionFunction:
		for range r.count("functions", maxItems) {
			r.index("type", w.ownTypes)
			w.ownFunctions++
		}
		w.sections[id] = whole
	case sectionTable:
		w.sections[id] = w.tableSection(r)
	case sectionMemory:
		for range r.count("memories", 1) {
			w.MemoryPages, _ = limits(r)
		}
		w.sections[id] = whole
	case sectionGlobal:
		w.ofGo = string(whole) == goGlobals
		w.globalSection(r)
	case sectionExport:
		w.exportSection(r)
	case sectionStart:
		w.export(Start, kindFunction, w.function(r))
	case sectionElement:
		w.sections[id] = w.elementSection(r)
	case sectionDataCount:
		r.index("data segment", maxSegments+1)
		w.sections[id] = whole
	case sectionCode:
		w.sections[id] = w.codeSection(r)
	case sectionData:
		w.sections[id] = w.dataSection(r)
	}
}

// function reads a function's number and returns its number in the metered module.
func (w *rewriter) function(r *reader) uint32 {
	i := r.index("function", w.ownImports+w.ownFunctions)
	if i >= w.ownImports {
		i++
	}
	return i
}

func (w *rewriter) export(name string, kind byte, index uint32) {
	w.exports.add(appendU32(append(appendSized(nil, name), kind), index))
}

func (w *rewriter) typeSection(r *reader) {
	w.ownTypes = r.count("types", maxItems)
	for i := uint32(0); i < w.ownTypes && r.ok(); i++ {
		mark := r.data
		if r.byte() != typeFunction {
			r.fail("it has a type that is not a function's (garbage-collected types are not supported)")
		}
		for range r.count("parameters", maxParams) {
			r.valueType()
		}
		for range r.count("results", maxParams) {
			r.valueType()
		}
		w.types.add(r.since(mark))
	}
}

func (w *rewriter) importSection(r *reader) {
	w.ownImports = r.count("imports", maxImports)
	for i := uint32(0); i < w.ownImports && r.ok(); i++ {
		mark := r.data
		module, name := r.name(), r.name()
		if strings.HasPrefix(module, Namespace) {
			r.fail("it imports from %.60q, which is reserved", module)
		}
		if r.byte() != kindFunction {
			r.fail("it imports %.60q from %.60q, which is not a function", name, module)
		}
		r.index("type", w.ownTypes)
		w.imports.add(r.since(mark))
	}
}

func limits(r *reader) (least, most uint32) {
	flags := r.byte()
	if flags > 1 {
		r.fail("it has a shared or 64-bit memory or table")
	}
	least, most = r.u32(), ^uint32(0)
	if flags == 1 {
		most = r.u32()
	}
	return least, most
}

func (w *rewriter) tableSection(r *reader) []byte {
	var tables list
	for range r.count("tables", maxTables) {
		kind := r.valueType()
		least, most := limits(r)
		if least > maxTableSize {
			r.fail("it has a table of %d entries, and the limit is %d", least, maxTableSize)
		}
		most = min(most, maxTableSize)
		tables.add(appendU32(appendU32([]byte{kind, 1}, least), most))
		w.Slots += int(least)
		w.tableHeadroom += int(most) - int(least)
	}
	return tables.encode()
}

func (w *rewriter) globalSection(r *reader) {
	w.ownGlobals = r.count("globals", maxGlobals)
	for i := range w.ownGlobals {
		kind, mutable := r.valueType(), r.byte()
		w.globals.add(w.constant([]byte{kind, mutable}, r))
		switch {
		case mutable == 0:
		case kind >= typeF64:
			w.export(GlobalName(w.Globals), kindGlobal, i)
			w.Globals++
		default:
			w.Resettable = false
		}
	}
}

// constant copies a constant expression. None can read a global, since only imported ones would qualify.
func (w *rewriter) constant(out []byte, r *reader) []byte {
	mark := r.data
	switch op := r.byte(); op {
	case opRefFunc:
		out = appendU32(append(out, op), w.function(r))
		mark = r.data
	case opRefNull:
		r.valueType()
	case opI32Const, opI64Const, opF32Const, opF64Const:
		skipNumber(op, r)
	case opVector:
		if r.byte() != vectorConst {
			r.fail("it has an initial value that is not a constant")
		}
		r.bytes(16)
	default:
		r.fail("it has an initial value that is not a constant")
	}
	if r.byte() != opEnd {
		r.fail("it has an initial value that is not a single constant")
	}
	return append(out, r.since(mark)...)
}

func (w *rewriter) exportSection(r *reader) {
	for range r.count("exports", maxExports) {
		name, kind := r.name(), r.byte()
		if strings.HasPrefix(name, Namespace) {
			r.fail("it exports %.60q, which is reserved", name)
		}
		switch kind {
		case kindFunction:
			w.export(name, kind, w.function(r))
		case kindGlobal:
			w.export(name, kind, r.index("global", w.ownGlobals))
		default:
			w.export(name, kind, r.u32())
		}
	}
}

func (w *rewriter) elementSection(r *reader) []byte {
	const notActive, hasTable, hasExpressions = 1, 2, 4
	var segments list
	for range r.count("element segments", maxSegments) {
		flags := r.u32()
		if flags > notActive|hasTable|hasExpressions {
			r.fail("it has an element segment of an unknown kind")
		}
		out := []byte{byte(flags)}
		if flags&notActive == 0 {
			if flags&hasTable != 0 {
				out = appendU32(out, r.u32())
			}
			out = w.constant(out, r)
		}
		if flags&(notActive|hasTable) != 0 {
			kind := r.byte()
			if kind != 0 && !isValueType(kind) {
				r.fail("it has an element segment of an unknown type")
			}
			out = append(out, kind)
		}
		n := r.count("table elements", maxItems)
		if w.elements += uint64(n) + 1; w.elements > maxItems {
			r.fail("it has more than %d table elements", maxItems)
			break
		}
		out = appendU32(out, n)
		for range n {
			if flags&hasExpressions != 0 {
				out = w.constant(out, r)
			} else {
				out = appendU32(out, w.function(r))
			}
		}
		segments.add(out)
	}
	return segments.encode()
}

// custom keeps the names of functions, for the stack traces of traps, and drops all else: debugging
// information would point to the wrong code. Names that are malformed are dropped too.
func (w *rewriter) custom(section *reader) {
	const functionNames = 1
	r := &reader{section.data, new(error)}
	if r.name() != "name" {
		return
	}
	for len(r.data) > 0 {
		id, part := r.byte(), r.part()
		if id != functionNames {
			continue
		}
		var names list
		for range part.count("names", w.ownImports+w.ownFunctions) {
			if i, name := w.function(part), part.name(); len(name) <= maxNameBytes && utf8.ValidString(name) {
				names.add(appendSized(appendU32(nil, i), name))
			}
		}
		if r.ok() {
			w.names = appendSized(append(appendSized(nil, "name"), functionNames), names.encode())
		}
		return
	}
}
