package wasm

import "bytes"

// The opcodes that edits look for and write.
const (
	Block, Loop, If, Else, End         = 0x02, 0x03, 0x04, 0x05, 0x0b
	Br, BrIf, BrTable, Return          = 0x0c, 0x0d, 0x0e, 0x0f
	Call, CallIndirect, Drop           = 0x10, 0x11, 0x1a
	LocalGet, LocalSet, LocalTee       = 0x20, 0x21, 0x22
	GlobalGet, GlobalSet               = 0x23, 0x24
	I32Load, I64Load, I32Load8U        = 0x28, 0x29, 0x2d
	I32Const, I64Const                 = 0x41, 0x42
	F32Const, F64Const                 = 0x43, 0x44
	I32Eqz, I32Eq, I32Add              = 0x45, 0x46, 0x6a
	I32And, I32Or                      = 0x71, 0x72
	MemoryCopy, MemoryFill             = prefixBulk<<8 | 10, prefixBulk<<8 | 11
	lastStore, MemorySize, MemoryGrow  = 0x3e, 0x3f, 0x40
	prefixBulk, prefixVector           = 0xfc, 0xfd
	vectorLoad, vectorStore            = prefixVector << 8, prefixVector<<8 | 11
	vectorConst                        = prefixVector<<8 | 12
	typeI32, typeI64, typeF32, typeF64 = 0x7f, 0x7e, 0x7d, 0x7c
	typeV128                           = 0x7b

	// NoResult is the type of a block that leaves nothing.
	NoResult = 0x40
)

// Instruction is an opcode, with its prefix in the upper byte, and what follows it.
type Instruction struct {
	Op int
	// Arg is a local, global, function, label or block type, or the offset of a load or store.
	Arg int
	// raw holds any other operands as they are encoded.
	raw string
}

// Function is a decoded body. Its code includes the final End.
type Function struct {
	// locals has the type of each local that is not a parameter.
	locals []byte
	Code   []Instruction
}

func hasArg(op int) bool {
	return op >= Block && op <= If || op == Br || op == BrIf || op == Call || op >= LocalGet && op <= GlobalSet
}

func accessesMemory(op int) bool {
	return op >= I32Load && op <= lastStore || op == vectorLoad || op == vectorStore
}

// Decode decodes a valid body that has no instruction for tables or references, and no block of several results.
func Decode(body []byte) Function {
	c, f := cursor{rest: body}, Function{Code: make([]Instruction, 0, len(body)/2)}
	c.each(func() {
		count := c.number()
		f.locals = append(f.locals, bytes.Repeat(c.take(1), count)...)
	})
	for len(c.rest) > 0 {
		in := Instruction{Op: int(c.take(1)[0])}
		if in.Op == prefixBulk || in.Op == prefixVector {
			in.Op = in.Op<<8 | c.number()
		}
		switch mark := c.rest; {
		case hasArg(in.Op):
			in.Arg = c.number()
		case accessesMemory(in.Op):
			_, in.Arg = c.number(), c.number() // The alignment is only a hint.
		default:
			c.skipOperands(in.Op)
			in.raw = string(mark[:len(mark)-len(c.rest)])
		}
		f.Code = append(f.Code, in)
	}
	return f
}

func (c *cursor) skipOperands(op int) {
	switch op {
	case BrTable:
		c.each(func() { c.number() })
		c.number()
	case CallIndirect, MemoryCopy:
		_, _ = c.number(), c.number()
	case MemorySize, MemoryGrow, MemoryFill:
		c.number()
	case I32Const, I64Const:
		for c.take(1)[0] >= 0x80 {
			continue
		}
	case F32Const:
		c.take(4)
	case F64Const:
		c.take(8)
	case vectorConst:
		c.take(16)
	}
}

// Encode returns the function's body.
func (f Function) Encode() []byte {
	out := list(f.locals, func(out []byte, typ byte) []byte { return append(out, 1, typ) })
	for _, in := range f.Code {
		if in.Op > 0xff {
			out = appendNumber(append(out, byte(in.Op>>8)), in.Op&0xff)
		} else {
			out = append(out, byte(in.Op))
		}
		if accessesMemory(in.Op) {
			out = append(out, 0)
		}
		if hasArg(in.Op) || accessesMemory(in.Op) {
			out = appendNumber(out, in.Arg)
		}
		out = append(out, in.raw...)
	}
	return out
}

// EndOf returns where the block ends that opens at an index of the code, and where its Else is, or 0.
func (f Function) EndOf(open int) (end, otherwise int) {
	for depth, at := 0, open; ; at++ {
		switch f.Code[at].Op {
		case Block, Loop, If:
			depth++
		case Else:
			if depth == 1 {
				otherwise = at
			}
		case End:
			if depth--; depth == 0 {
				return at, otherwise
			}
		}
	}
}

// Constant returns an I32Const or an I64Const.
func Constant(op int, n int64) Instruction {
	var encoded []byte
	for ; n < -64 || n > 63; n >>= 7 {
		encoded = append(encoded, byte(n)|0x80)
	}
	return Instruction{Op: op, raw: string(append(encoded, byte(n)&0x7f))}
}

// Labels returns the targets of a BrTable, with its default last.
func (in Instruction) Labels() (labels []int) {
	c := cursor{rest: []byte(in.raw)}
	c.each(func() { labels = append(labels, c.number()) })
	return append(labels, c.number())
}

// BranchTable returns the BrTable that has these Labels.
func BranchTable(labels []int) Instruction {
	last := len(labels) - 1
	return Instruction{Op: BrTable, raw: string(appendNumber(list(labels[:last], appendNumber), labels[last]))}
}

func zeroOf(typ byte) Instruction {
	zeros := string(make([]byte, 16))
	switch typ {
	case typeF32:
		return Instruction{Op: F32Const, raw: zeros[:4]}
	case typeF64:
		return Instruction{Op: F64Const, raw: zeros[:8]}
	case typeV128:
		return Instruction{Op: vectorConst, raw: zeros}
	case typeI64:
		return Constant(I64Const, 0)
	}
	return Constant(I32Const, 0)
}

// Edit has each of the module's own functions changed.
func (m *Module) Edit(change func(function int, f *Function)) {
	for i, body := range m.Bodies {
		f := Decode(body)
		change(len(m.Imports)+i, &f)
		m.Bodies[i] = f.Encode()
	}
}
