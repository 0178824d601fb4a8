// Package wasm edits the code of a WebAssembly module, as far as patching and tuning the JavaScript engine needs.
// Nothing rests on it for safety: what it writes is then metered and validated like any other module.
package wasm

import (
	"encoding/binary"
	"errors"
	"slices"
)

const (
	sectionType     = 1
	sectionImport   = 2
	sectionFunction = 3
	sectionMemory   = 5
	sectionExport   = 7
	sectionCode     = 10
	sectionData     = 11

	headerBytes  = 8
	kindFunction = 0
	typeFunction = 0x60
)

// Module is a module taken apart.
type Module struct {
	// Imports and Exports give the indexes of functions by name.
	Imports, Exports map[string]int
	// Bodies has the code of the module's own functions, whose indexes follow those of the imports.
	Bodies [][]byte

	header     []byte
	sections   []section
	signatures []signature
	// types has the index of each function's signature, imports included.
	types []int
}

type section struct {
	id      int
	content []byte
}

type signature struct{ params, results string }

// cursor consumes a module. After a fault it is empty and yields zeros.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) number() int {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 || n > 1<<30 {
		c.rest, c.failed = nil, true
		return 0
	}
	c.rest = c.rest[size:]
	return int(n)
}

func (c *cursor) take(length int) []byte {
	if length > len(c.rest) {
		c.rest, c.failed = nil, true
		return nil
	}
	piece := c.rest[:length:length]
	c.rest = c.rest[length:]
	return piece
}

// sized takes a piece that is preceded by its length.
func (c *cursor) sized() []byte { return c.take(c.number()) }

// each calls read for every item of a list.
func (c *cursor) each(read func()) {
	for left := c.number(); left > 0 && !c.failed; left-- {
		read()
	}
}

// Parse takes a module apart. The result shares its bytes, and never writes to them.
func Parse(module []byte) (*Module, error) {
	m := &Module{Imports: map[string]int{}, Exports: map[string]int{}}
	whole := cursor{rest: module}
	m.header = whole.take(headerBytes)
	for len(whole.rest) > 0 && !whole.failed {
		id, c := whole.number(), cursor{rest: whole.sized()}
		m.sections = append(m.sections, section{id, c.rest})
		m.read(id, &c)
		whole.failed = whole.failed || c.failed
	}
	if whole.failed || m.Bodies == nil || len(m.types) != len(m.Imports)+len(m.Bodies) {
		return nil, errors.New("it is not a WebAssembly module with code that imports only functions")
	}
	return m, nil
}

func (m *Module) read(id int, c *cursor) {
	switch id {
	case sectionType:
		c.each(func() {
			c.take(1)
			m.signatures = append(m.signatures, signature{string(c.sized()), string(c.sized())})
		})
	case sectionImport:
		c.each(func() {
			_, name, kind, typ := c.sized(), c.sized(), c.number(), c.number()
			m.Imports[string(name)], m.types = len(m.types), append(m.types, typ)
			c.failed = c.failed || kind != kindFunction
		})
	case sectionFunction:
		c.each(func() { m.types = append(m.types, c.number()) })
	case sectionExport:
		c.each(func() {
			if name, kind, index := c.sized(), c.number(), c.number(); kind == kindFunction {
				m.Exports[string(name)] = index
			}
		})
	case sectionCode:
		c.each(func() { m.Bodies = append(m.Bodies, c.sized()) })
	}
}

// Body returns the code of a function as a part of Bodies, which is empty if the module has no such code.
func (m *Module) Body(function int) [][]byte {
	if i := function - len(m.Imports); i >= 0 && i < len(m.Bodies) {
		return m.Bodies[i : i+1]
	}
	return nil
}

func (m *Module) signatureOf(function int) signature { return m.signatures[m.types[function]] }

// add returns the index of a new function.
func (m *Module) add(of signature, body []byte) int {
	if !slices.Contains(m.signatures, of) {
		m.signatures = append(m.signatures, of)
	}
	m.types, m.Bodies = append(m.types, slices.Index(m.signatures, of)), append(m.Bodies, body)
	return len(m.types) - 1
}

func (m *Module) export(name string, function int) {
	m.Exports[name] = function
	exports := m.section(sectionExport)
	c := cursor{rest: exports.content}
	count := c.number()
	exports.content = slices.Concat(LEB(count+1), c.rest, appendSized(nil, name), []byte{kindFunction}, LEB(function))
}

// Encode puts the module together again.
func (m *Module) Encode() []byte {
	out := slices.Clone(m.header)
	for _, s := range m.sections {
		switch s.id {
		case sectionType:
			s.content = list(m.signatures, func(out []byte, of signature) []byte {
				return appendSized(appendSized(append(out, typeFunction), of.params), of.results)
			})
		case sectionFunction:
			s.content = list(m.types[len(m.Imports):], appendNumber)
		case sectionCode:
			s.content = list(m.Bodies, appendSized)
		}
		out = appendSized(appendNumber(out, s.id), s.content)
	}
	return out
}

func list[T any](items []T, add func([]byte, T) []byte) []byte {
	out := LEB(len(items))
	for _, item := range items {
		out = add(out, item)
	}
	return out
}

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSized[T string | []byte](out []byte, content T) []byte {
	return append(appendNumber(out, len(content)), content...)
}

// LEB encodes an index or a length.
func LEB(n int) []byte { return appendNumber(nil, n) }

// Data returns what a part of the memory holds at first. The module must be valid, with only active segments.
func (m *Module) Data(address, length int) []byte {
	data, c := make([]byte, length), cursor{rest: m.section(sectionData).content}
	c.each(func() {
		_, _, start, _, content := c.number(), c.take(1), c.number(), c.take(1), c.sized()
		if start < address+length && start+len(content) > address {
			copy(data[max(0, start-address):], content[max(0, address-start):])
		}
	})
	return data
}

func (m *Module) section(id int) *section {
	return &m.sections[slices.IndexFunc(m.sections, func(s section) bool { return s.id == id })]
}

// AddPage makes the module's memory, which must have no maximum, start with one more page.
func (m *Module) AddPage() {
	memory := m.section(sectionMemory)
	c := cursor{rest: memory.content}
	memory.content = slices.Concat(c.take(2), LEB(c.number()+1))
}
