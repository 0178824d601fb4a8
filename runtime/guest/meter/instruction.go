package meter

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstLoad    = 0x28
	opLastStore    = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45
	opI64LtS       = 0x53
	opI32ShrU      = 0x76
	opI64Sub       = 0x7d
	opI64ExtendU   = 0xad
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opBulk         = 0xfc
	opVector       = 0xfd
)

// instruction copies one instruction, with the payments that go before or after it. Where wazero might
// read an odd encoding otherwise than we do, and so see code that we did not, it is written canonically.
func (b *body) instruction(r *reader) {
	mark, smallLength := r.data, b.smallLength
	op := r.byte()
	b.smallLength = false
	switch op {
	case opBlock, opLoop, opIf:
		b.openBlock(op, r)
	case opEnd:
		b.beforeBranch(0)
		b.out = append(b.out, op)
		b.closeBlock()
		return
	case opCall:
		b.emit(op, b.function(r))
	case opRefFunc:
		b.emit(opGlobalGet, b.reference(b.function(r)))
	case opBulk:
		b.bulk(r, smallLength)
	case opVector:
		b.vector(r)
	default:
		b.operands(op, r)
		b.out = append(b.out, r.since(mark)...)
	}
	b.weigh(len(mark) - len(r.data))
}

func (b *body) openBlock(op byte, r *reader) {
	if len(r.data) > 0 && (r.data[0] == typeEmpty || isValueType(r.data[0])) {
		b.out = append(b.out, op, r.byte())
	} else {
		if len(r.data) > 0 && r.data[0]&0xc0 == 0x40 {
			r.fail("it has a block of an unknown type")
		}
		b.emit(op, r.index("type", b.ownTypes))
		if last := &b.out[len(b.out)-1]; *last&0x40 != 0 { // the number is signed, and must not look negative
			*last |= 0x80
			b.out = append(b.out, 0)
		}
	}
	b.depth++
	if op == opLoop {
		b.openRegion()
	}
}

// operands passes over those of an instruction that is copied as it is.
func (b *body) operands(op byte, r *reader) {
	switch op {
	case opUnreachable, opNop, opElse, opDrop, opSelect, opRefIsNull:
	case opBr, opBrIf:
		b.beforeBranch(r.u32())
	case opBrTable:
		var furthest uint32
		for range r.count("branch targets", maxItems) + 1 {
			furthest = max(furthest, r.u32())
		}
		b.beforeBranch(furthest)
	case opReturn:
		b.beforeBranch(uint32(b.depth - 1))
	case opCallIndirect:
		r.index("type", b.ownTypes)
		r.u32()
	case opSelectTyped:
		if r.byte() != 1 {
			r.fail("it has a malformed select")
		}
		r.valueType()
	case opLocalGet, opLocalSet, opLocalTee, opTableGet:
		r.u32()
	case opGlobalGet, opGlobalSet:
		r.index("global", b.ownGlobals)
	case opTableSet:
		r.u32()
		b.Resettable = false
	case opMemoryGrow:
		b.weigh(hostExitWeight)
		fallthrough
	case opMemorySize:
		onlyMemory(r)
	case opI32Const, opI64Const, opF32Const, opF64Const:
		mark := r.data
		skipNumber(op, r)
		number := r.since(mark)
		b.smallLength = op == opI32Const && r.ok() && len(number) <= 2 && number[len(number)-1]&0x40 == 0
	case opRefNull:
		r.valueType()
	default:
		if op >= opFirstLoad && op <= opLastStore {
			memoryArgument(r)
		} else if op < opFirstNumeric || op > opLastNumeric {
			r.fail("it uses instruction %#02x, which is not in WebAssembly 2.0 (threads, tail calls and exceptions are not supported)", op)
		}
	}
}

func skipNumber(op byte, r *reader) {
	switch op {
	case opI32Const:
		r.skipSigned(5)
	case opI64Const:
		r.skipSigned(10)
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	}
}

func onlyMemory(r *reader) {
	if r.byte() != 0 {
		r.fail("it uses a second memory")
	}
}

func memoryArgument(r *reader) {
	if alignment := r.u32(); alignment > 4 {
		r.fail("it uses a second memory, or an impossible alignment")
	}
	r.u32()
}

// The instructions behind opBulk. Those before memoryInit are conversions.
const (
	memoryInit = 8 + iota
	dataDrop
	memoryCopy
	memoryFill
	tableInit
	elemDrop
	tableCopy
	tableGrow
	tableSize
	tableFill
)

func (b *body) bulk(r *reader, smallLength bool) {
	op := r.u32()
	mark := r.data
	switch op {
	case memoryInit:
		r.u32()
		onlyMemory(r)
	case memoryCopy:
		onlyMemory(r)
		onlyMemory(r)
	case memoryFill:
		onlyMemory(r)
	case tableSize:
		r.u32()
	case tableInit, tableCopy:
		r.u32()
		fallthrough
	case dataDrop, elemDrop, tableGrow, tableFill:
		r.u32()
		b.Resettable = false
	default:
		if op > tableFill {
			r.fail("it uses instruction 0xfc %d, which is not in WebAssembly 2.0", op)
		}
	}
	switch op {
	case tableGrow:
		b.growsTable = true
		b.weigh(hostExitWeight)
	case memoryInit, memoryCopy, memoryFill, tableInit, tableCopy, tableFill:
		b.weigh(codePerFuel / 4)
		if !smallLength {
			b.chargeLength()
		}
	}
	b.emit(opBulk, op)
	b.out = append(b.out, r.since(mark)...)
}

const vectorConst = 12

func (b *body) vector(r *reader) {
	op := r.u32()
	mark := r.data
	switch {
	case op < vectorConst, op == 92, op == 93: // loads and stores
		memoryArgument(r)
	case op == vectorConst, op == 13: // and shuffle
		r.bytes(16)
	case op >= 21 && op <= 34: // a lane
		r.byte()
	case op >= 84 && op <= 91: // loads and stores of a lane
		memoryArgument(r)
		r.byte()
	case op > 255:
		r.fail("it uses instruction 0xfd %d, which is not in WebAssembly 2.0", op)
	}
	b.emit(opVector, op)
	b.out = append(b.out, r.since(mark)...)
}
