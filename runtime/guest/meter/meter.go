// Package meter rewrites a WebAssembly module so that the host can always stop it, and can reset it.
//
// The rewritten module counts down a global at each function entry and loop head, by the size of the code that
// may follow, and by length in bulk memory and table operations. Below zero it calls the host, which sets the
// global again or ends the run. Its mutable globals are exported, its tables have maxima, and its start function
// is exported instead of run. Whatever is not WebAssembly 2.0 is refused.
//
// This is not a validator: the result must still be validated, as wazero does when it compiles.
package meter

import (
	"bytes"
	"errors"
	"strconv"
)

// The names that metering adds. A module that uses the prefix Namespace itself is refused.
const (
	// Namespace is the module name of the Refuel import.
	Namespace = "hookwell.meter"
	// Refuel is the import that is called when Fuel is below zero. It takes and returns nothing.
	Refuel = "refuel"
	// Fuel is the exported i64 global that counts down. It starts at zero.
	Fuel = Namespace + ".fuel"
	// Start is the export that stands for the module's start function, if it has one.
	Start = Namespace + ".start"
)

// GlobalName is the export name of the module's nth mutable number global.
func GlobalName(n int) string { return Namespace + ".global" + strconv.Itoa(n) }

// What a module may have. Most are the limits that browsers agree on.
const (
	maxItems       = 1_000_000 // types, functions, entries of element segments
	maxSegments    = 100_000
	maxImports     = 1_000
	maxExports     = 100_000
	maxGlobals     = 10_000
	maxParams      = 1_000
	maxLocals      = 50_000
	maxTotalLocals = 10_000_000
	maxBodyBytes   = 7_654_321
	maxTables      = 4
	maxTableSize   = 250_000
	maxNameBytes   = 256
)

// Module is a metered module, with what its host needs to know.
type Module struct {
	Binary []byte
	// Globals is how many globals are exported under GlobalName.
	Globals int
	// Resettable says that memory and those globals are all of an instance's state.
	Resettable bool
	// MemoryPages is the size that the memory starts at, in pages of 64 KiB.
	MemoryPages uint32
	// Slots counts the table entries, segments and globals, for each of which an instance takes host memory.
	Slots int
}

const header = "\x00asm\x01\x00\x00\x00"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

const sectionOrder = "\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0c\x0a\x0b"

// rewriter holds a module while it is read, section by section.
type rewriter struct {
	Module
	sections [sectionDataCount + 1][]byte
	// Metering appends to these four, so what the module had keeps its number. Only its own functions move up.
	types, imports, globals, exports list

	ownTypes, ownImports, ownFunctions, ownGlobals uint32

	locals, elements uint64
	tableHeadroom    int
	growsTable       bool
	ofGo             bool              // Go's linker wrote it
	references       map[uint32]uint32 // function to the global that holds a reference to it
	names            []byte
}

// Rewrite meters a module. An error completes the sentence "the module is refused because".
func Rewrite(module []byte) (*Module, error) {
	rest, found := bytes.CutPrefix(module, []byte(header))
	if !found {
		return nil, errors.New("it is not a WebAssembly core module (components are not supported)")
	}
	var fault error
	w := &rewriter{Module: Module{Resettable: true}, references: map[uint32]uint32{}}
	order := []byte(sectionOrder)
	for r := (&reader{rest, &fault}); len(r.data) > 0 && r.ok(); {
		id, section := r.byte(), r.part()
		if id == sectionCustom {
			w.custom(section)
			continue
		}
		if _, order, found = bytes.Cut(order, []byte{id}); !found {
			r.fail("section %d is unknown, repeated or out of order", id)
			break
		}
		w.section(id, section)
		section.finish()
	}
	if fault != nil {
		return nil, fault
	}
	w.assemble()
	return &w.Module, nil
}

// The added globals follow the module's own: fuel, a scratch value, then function references.
func (w *rewriter) fuelGlobal() uint32    { return w.ownGlobals }
func (w *rewriter) scratchGlobal() uint32 { return w.ownGlobals + 1 }

func (w *rewriter) assemble() {
	w.types.add([]byte{typeFunction, 0, 0})
	w.imports.add(appendU32(append(appendSized(appendSized(nil, Namespace), Refuel), kindFunction), w.ownTypes))
	w.globals.add([]byte{typeI64, 1, opI64Const, 0, opEnd})
	w.globals.add([]byte{typeI32, 1, opI32Const, 0, opEnd})
	referenced := make([]uint32, len(w.references))
	for function, n := range w.references {
		referenced[n] = function
	}
	for _, function := range referenced {
		w.globals.add(append(appendU32([]byte{typeFuncref, 0, opRefFunc}, function), opEnd))
	}
	w.export(Fuel, kindGlobal, w.fuelGlobal())
	w.Slots += int(w.globals.count) + int(w.elements)
	if w.growsTable {
		w.Slots += w.tableHeadroom
	}

	w.sections[sectionType], w.sections[sectionImport] = w.types.encode(), w.imports.encode()
	w.sections[sectionGlobal], w.sections[sectionExport] = w.globals.encode(), w.exports.encode()
	w.Binary = []byte(header)
	for _, id := range []byte(sectionOrder) {
		if content := w.sections[id]; content != nil {
			w.Binary = appendSized(append(w.Binary, id), content)
		}
	}
	if w.names != nil {
		w.Binary = appendSized(append(w.Binary, sectionCustom), w.names)
	}
}
