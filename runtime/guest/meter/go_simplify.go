package meter

// Go treats every value as an i64, and so wraps addresses and widens conditions. wazero joins a comparison with its
// branch, and remembers an address that it has checked, only if nothing comes between.

const (
	opI32Load      = 0x28
	opI32Store8    = 0x3a
	opI64Load      = 0x29
	opI32Load8U    = 0x2d
	opFirstStore   = 0x36
	opI64Store     = 0x37
	opI32Eqz       = 0x45
	opI32Eq        = 0x46
	opI32Ne        = 0x47
	opI32LtU       = 0x49
	opI32GtU       = 0x4b
	opI32LeU       = 0x4d
	opI32GeU       = 0x4f
	opI64Eqz       = 0x50
	opI64Eq        = 0x51
	opI64GeU       = 0x5a
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32Or        = 0x72
	opI64Add       = 0x7c
	opI32Wrap      = 0xa7
	maxKnownLength = 256
)

// addressBase is what an address is counted from.
type addressBase byte

const (
	_ addressBase = iota // unknown
	// inSlot is SP itself, which Go uses for arguments and for the values that it keeps in the frame. Their
	// addresses are never taken. inFrame is any other address that is counted from SP.
	inSlot
	inFrame
	// inStatic is the start of memory.
	inStatic
	// viaRegister and viaSlot are the pointer in the local, or the slot, that n names.
	viaRegister
	viaSlot
)

// opposite returns the comparison of integers that holds just when op does not.
func opposite(op byte) (_ byte, isComparison bool) {
	// The order is eq, ne, and then lt, gt, le and ge, each signed and unsigned.
	opposites := [...]byte{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}
	switch {
	case op >= opI32Eq && op <= opI32GeU:
		return opI32Eq + opposites[op-opI32Eq], true
	case op >= opI64Eq && op <= opI64GeU:
		return opI64Eq + opposites[op-opI64Eq], true
	}
	return 0, false
}

// last returns the nth step from the end if it is in the segment that begins at from, or else a step that is nothing.
func (s *splitter) last(n, from int) *step {
	if len(s.steps)-n < from {
		return &s.nothing
	}
	return &s.steps[len(s.steps)-n]
}

func (s *step) is(op byte) bool { return s.kind == plain && s.op == op }

func (s *step) isComparison() bool {
	_, is := opposite(s.op)
	return is && s.kind == plain
}

func (s *step) isFrameAddress() bool {
	return s.kind == address && (s.base == inSlot || s.base == inFrame)
}

func (s *splitter) drop(n int) { s.steps = s.steps[:len(s.steps)-n] }

// simplify adds an instruction, joined with those before it where that saves work.
func (s *splitter) simplify(t token, from int) {
	a, b, c := s.last(1, from), s.last(2, from), s.last(3, from)
	switch {
	case t.op == opI32Wrap:
		s.wrap(t, from)
	case t.op == opI64Eqz && a.is(opI64ExtendU):
		s.drop(1)
		s.simplify(token{op: opI32Eqz}, from)
	case t.op == opI64Eqz:
		s.add(step{token: token{op: opI64Const}})
		s.add(step{token: token{op: opI64Eq}})
	case t.op == opI32Eqz && a.isComparison():
		a.op, _ = opposite(a.op)
		a.text, a.inverted = nil, !a.inverted
	case t.op == opLocalGet && a.is(opLocalSet) && a.n == t.n && b.is(opI64ExtendU) && c.isComparison() && c.register == 0:
		// The register is seldom read again, and wazero then leaves out what fills it.
		c.register, c.inverted = uint32(t.n), false
		s.drop(1)
	case t.op == opBulk && t.n >= memoryCopy:
		s.bulk(t, a, b)
	default:
		s.add(step{token: t})
	}
}

// wrap adds the instruction that makes an address of a number.
func (s *splitter) wrap(t token, from int) {
	a, b := s.last(1, from), s.last(2, from)
	offset, sums := int64(0), 0
	for s.last(sums+1, from).is(opI64Add) && s.last(sums+2, from).is(opI64Const) {
		offset, sums = offset+s.last(sums+2, from).n, sums+2
	}
	switch start := s.last(sums+2, from); {
	case s.last(sums+1, from).is(opI64ExtendU) && start.isFrameAddress() && offset >= 0 && offset < maxFrameBytes:
		start.base, start.n = inFrame, start.n+offset
		s.drop(sums + 1)
	case a.is(opI64ExtendU):
		s.drop(1)
	case a.is(opI64Const) && a.n >= 0 && a.n < s.staticBytes:
		a.kind, a.base = address, inStatic
	case a.is(opLocalGet):
		a.kind, a.base = address, viaRegister
	case a.is(opI64Load) && b.kind == address && b.base == inSlot:
		b.base, b.n = viaSlot, a.n
		s.drop(1)
	default:
		s.add(step{token: t})
	}
}

// bulk adds a copy or a fill. For each, wazero calls Go's memmove, and for a fill it does that again and again.
func (s *splitter) bulk(t token, length, before *step) {
	known := length.is(opI32Const) && length.n > 0 && length.n <= maxKnownLength
	next := step{token: token{n: length.n}}
	switch {
	case t.n == memoryCopy && known:
		next.kind = copyKnown
		s.drop(1)
	case t.n == memoryFill && known && before.is(opI32Const) && before.n == 0:
		next.kind = clearKnown
		s.drop(2)
	case t.n == memoryFill && before.is(opI32Const) && before.n == 0 && (length.is(opI32Const) || length.kind == address):
		next = step{kind: clearShort, token: t}
	default:
		next.token = t
	}
	s.add(next)
}
