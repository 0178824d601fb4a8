package meter

// wazero leaves out a bounds check if it has checked the same value with as large an offset. So each access is made
// an offset from a base that many share, and a load whose result is dropped checks the furthest of them first.

// maxPointers is how many pointers of a segment are kept in locals at once.
const maxPointers = 8

// reach is how far from the bottom of the frame, and from the start of memory, accesses go.
type reach struct{ frame, static int64 }

// accessBytes returns how many bytes a load or a store moves.
func accessBytes(op byte) int64 {
	const loads, stores = "\x04\x08\x04\x08\x01\x01\x02\x02\x01\x01\x02\x02\x04\x04", "\x04\x08\x04\x08\x01\x02\x01\x02\x04"
	return int64((loads + stores)[op-opFirstLoad])
}

// operandsOf returns how many values an instruction that does not touch memory takes, and whether it leaves one.
func operandsOf(t token) (takes int, leaves bool) {
	switch op := t.op; {
	case op == opLocalGet, op == opGlobalGet, op >= opI32Const && op <= opF64Const, op == opMemorySize:
		return 0, true
	case op == opLocalSet, op == opGlobalSet, op == opDrop:
		return 1, false
	case op == opSelect:
		return 3, true
	case op == opMemoryGrow, op == opBulk, op == opI32Eqz, op >= opI32Wrap, // conversions
		op >= 0x67 && op <= 0x69, op >= 0x79 && op <= 0x7b, // counts of bits
		op >= 0x8b && op <= 0x91, op >= 0x99 && op <= 0x9f: // functions of one float
		return 1, true
	}
	return 2, true
}

// folder follows the operand stack through a segment, to learn which step made the address of each access.
type folder struct {
	*goFunction
	// stack has the step that made each value, or nil if that is no address.
	stack []*step
	// pointers has the first use of each pointer that a local still keeps.
	pointers [maxPointers]*step
	taken    int
	// reach is that of the segment, and slots that of the function's slots, which are surely in memory.
	reach reach
	slots int64
}

func (d *folder) pop() (made *step) {
	if last := len(d.stack) - 1; last >= 0 {
		made, d.stack = d.stack[last], d.stack[:last]
	}
	return made
}

// fold moves the constant part of each address of a segment into its access.
func (d *folder) fold(steps []step) reach {
	d.stack, d.pointers, d.reach = d.stack[:0], [maxPointers]*step{}, reach{}
	for i := range steps {
		switch s := &steps[i]; s.kind {
		case address:
			d.meet(s)
			d.stack = append(d.stack, s)
		case jumpIf, leave:
			d.pop()
			if s.kind == jumpIf { // What follows may never be reached with the pointers that came before.
				d.pointers = [maxPointers]*step{}
			}
		case copyKnown:
			s.offsets[1] = d.foldBulk(d.pop(), s.n)
			fallthrough
		case clearKnown:
			to := d.pop()
			d.overwrite(to, 0, s.n)
			s.offsets[0] = d.foldBulk(to, s.n)
		case plain:
			d.instruction(s)
		case clearShort:
			d.forgetAll()
		}
	}
	return d.reach
}

func (d *folder) forgetAll() { d.stack, d.pointers = d.stack[:0], [maxPointers]*step{} }

func (d *folder) instruction(s *step) {
	switch op := s.op; {
	case op >= opFirstLoad && op < opFirstStore:
		d.foldInto(s, d.pop())
		d.stack = append(d.stack, nil)
	case op >= opFirstStore && op <= opLastStore:
		d.pop()
		to := d.pop()
		d.overwrite(to, s.n, accessBytes(op))
		d.foldInto(s, to)
	case op == opCall, op == opCallIndirect, op == opReturn, op == opUnreachable, op == opBulk && s.n >= memoryCopy:
		d.forgetAll()
	default:
		if op == opLocalSet {
			d.forget(viaRegister, s.n, s.n+1)
		} else if s.register != 0 {
			d.forget(viaRegister, int64(s.register), int64(s.register)+1)
		}
		takes, leaves := operandsOf(s.token)
		if d.stack = d.stack[:max(0, len(d.stack)-takes)]; leaves {
			d.stack = append(d.stack, nil)
		}
	}
}

// meet counts an address from the bottom of the frame, or gives a pointer the local that keeps it.
func (d *folder) meet(s *step) {
	if s.base == inSlot || s.base == inFrame || s.base == viaSlot {
		s.n += s.sp
	}
	if s.base == viaSlot {
		d.slots, d.reach.frame = max(d.slots, s.n+8), max(d.reach.frame, s.n+8)
	} else if s.base != viaRegister {
		return
	}
	for _, first := range d.pointers {
		if first != nil && first.base == s.base && first.n == s.n {
			s.first, s.register = first, first.register
			return
		}
	}
	d.taken = (d.taken + 1) % maxPointers
	s.first, s.register, d.pointers[d.taken] = s, d.pointerLocal(d.taken), s
}

// forget drops the pointers that were read from these registers or bytes of the frame.
func (d *folder) forget(base addressBase, from, to int64) {
	for i, first := range d.pointers {
		if first != nil && first.base == base && first.n >= from && first.n < to {
			d.pointers[i] = nil
		}
	}
}

func (d *folder) overwrite(to *step, offset, bytes int64) {
	if to != nil && to.isFrameAddress() {
		d.forget(viaSlot, to.n+offset-7, to.n+offset+bytes)
	}
}

// access notes that an address is used, and reports whether it is a constant way from the frame or from zero.
func (d *folder) access(at *step, offset, bytes int64) (constant bool) {
	switch end := offset + bytes; {
	case at == nil, offset > maxFrameBytes:
	case at.base == viaRegister, at.base == viaSlot:
		at.first.reach = max(at.first.reach, end)
	case at.base == inStatic:
		if constant = at.n+end <= d.staticBytes; constant {
			d.reach.static = max(d.reach.static, at.n+end)
		}
	case at.n >= 0:
		if constant, d.reach.frame = true, max(d.reach.frame, at.n+end); at.base == inSlot {
			d.slots = max(d.slots, at.n+end)
		}
	}
	return constant
}

func (d *folder) foldInto(s, at *step) {
	if d.access(at, s.n, accessBytes(s.op)) {
		at.folded, s.n = true, s.n+at.n
	}
}

// foldBulk returns the offset that a copy or a fill must add to one of its addresses.
func (d *folder) foldBulk(at *step, bytes int64) uint32 {
	if !d.access(at, 0, bytes) {
		return 0
	}
	at.folded = true
	return uint32(at.n)
}
