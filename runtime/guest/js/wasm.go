package js

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// The sections of a WebAssembly module that patching reads.
const (
	sectionImport = 2
	sectionExport = 7
	sectionCode   = 10

	wasmHeaderBytes = 8
	kindFunction    = 0
)

// wasmModule is a module taken apart as far as patching its functions needs. The meter checks the rest.
type wasmModule struct {
	// imports and exports give the indexes of functions by name.
	imports, exports map[string]int
	bodies           [][]byte
	// before and after are what surrounds the code section.
	before, after []byte
}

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

// sized takes a piece that is preceded by its length.
func (c *cursor) sized() []byte {
	length := c.number()
	if length > len(c.rest) {
		c.rest, c.failed = nil, true
		return nil
	}
	piece := c.rest[:length:length]
	c.rest = c.rest[length:]
	return piece
}

// each calls read for every item of a list.
func (c *cursor) each(read func()) {
	for left := c.number(); left > 0 && !c.failed; left-- {
		read()
	}
}

func parseWasm(module []byte) (*wasmModule, error) {
	m := &wasmModule{imports: map[string]int{}, exports: map[string]int{}}
	whole := cursor{rest: module[min(wasmHeaderBytes, len(module)):]}
	for len(whole.rest) > 0 && !whole.failed {
		start := len(module) - len(whole.rest)
		id, section := whole.number(), cursor{rest: whole.sized()}
		switch id {
		case sectionImport:
			section.each(func() {
				_, name, kind, _ := section.sized(), section.sized(), section.number(), section.number()
				m.imports[string(name)] = len(m.imports)
				section.failed = section.failed || kind != kindFunction
			})
		case sectionExport:
			section.each(func() {
				if name, kind, index := section.sized(), section.number(), section.number(); kind == kindFunction {
					m.exports[string(name)] = index
				}
			})
		case sectionCode:
			section.each(func() { m.bodies = append(m.bodies, section.sized()) })
			m.before, m.after = module[:start], whole.rest
		}
		whole.failed = whole.failed || section.failed
	}
	if whole.failed || m.before == nil {
		return nil, errors.New("it is not a WebAssembly module with code that imports only functions")
	}
	return m, nil
}

func (m *wasmModule) encode() []byte {
	code := leb(len(m.bodies))
	for _, body := range m.bodies {
		code = append(append(code, leb(len(body))...), body...)
	}
	return slices.Concat(m.before, []byte{sectionCode}, leb(len(code)), code, m.after)
}

func leb(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }

// A pattern is a run of code in which some bytes, such as the numbers of locals, may be anything.
type pattern []int

const anyByte = -1

func (p pattern) then(code ...byte) pattern {
	for _, b := range code {
		p = append(p, int(b))
	}
	return p
}

func (p pattern) startsAt(code []byte) bool {
	return len(code) >= len(p) && slices.EqualFunc(p, code[:len(p)], func(want int, have byte) bool {
		return want == anyByte || want == int(have)
	})
}

// replace puts what rewrite returns in the place of the pattern, and reports whether the bodies had it exactly once.
func (p pattern) replace(bodies [][]byte, rewrite func(found []byte) []byte) bool {
	matches := 0
	for i, body := range bodies {
		for at := range body {
			if int(body[at]) == p[0] && p.startsAt(body[at:]) {
				matches++
				found := bytes.Clone(body[at : at+len(p)])
				bodies[i] = slices.Concat(body[:at], rewrite(found), body[at+len(p):])
			}
		}
	}
	return matches == 1
}
