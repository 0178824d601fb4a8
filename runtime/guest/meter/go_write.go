package meter

import "slices"

// The locals that are added to a function, after its own. The local for SP holds the bottom of the frame throughout.
const (
	// localZero is never set. It is the base of static addresses.
	localZero = iota
	localCondition
	localTo
	localFrom
	localPointers
	localReturn = localPointers + maxPointers
)

func (f *goFunction) added(local int) uint32 { return f.locals + uint32(local) }

func (f *goFunction) pointerLocal(n int) uint32 { return f.added(localPointers + n) }

// goWriter writes a function from its segments.
type goWriter struct {
	*goFunction
	components
	limit int
	// depth counts the open blocks.
	depth   int
	routes  []route
	reaches []reach
	// always is how far accesses surely can go, wherever in the function it is.
	always reach
}

// The outermost blocks are left to unwind, to trap, and to reach each stub.
const (
	unwindBlock = 1 + iota
	trapBlock
	firstStubBlock
)

func (f *goFunction) write(limit int) bool {
	count := len(f.segments)
	w := goWriter{goFunction: f, limit: limit, routes: make([]route, count), reaches: make([]reach, count),
		components: components{all: f.segments, order: make([]int, count), lowest: make([]int, count)}}
	whole, d := unit{members: make([]int, count)}, folder{goFunction: f}
	for i, s := range f.segments {
		whole.members[i], w.reaches[i] = i, d.fold(f.steps[s.from:s.to])
		w.always.static = max(w.always.static, w.reaches[i].static)
	}
	w.always.frame = max(d.slots, f.frameBytes+returnBytes)

	f.localGroups.add([]byte{localReturn, typeI32})
	f.localGroups.add([]byte{1, typeI64})
	f.out = append(f.out[:0], f.localGroups.encode()...)
	w.writeEntry()
	for range trapBlock + len(f.stubs) {
		w.open(opBlock)
	}
	if !w.writeUnits(whole, 0) {
		return false
	}
	for _, s := range slices.Backward(f.stubs) {
		w.close()
		w.writeStub(s)
	}
	w.close()
	w.op(opUnreachable)
	w.close()
	w.op(opI32Const, 1, opEnd)
	return len(f.out) <= limit
}

// writeEntry finds the bottom of the frame. When a goroutine comes back, SP is in the frame already.
func (w *goWriter) writeEntry() {
	w.emit(opGlobalGet, globalSP)
	if slices.ContainsFunc(w.segments, func(s segment) bool { return s.resumed }) {
		w.constant(opI32Const, returnBytes)
		w.constant(opI32Const, w.frameBytes+returnBytes)
		w.isResuming()
		w.op(opSelect)
	} else {
		w.constant(opI32Const, w.frameBytes+returnBytes)
	}
	w.op(opI32Sub)
	w.emit(opLocalSet, localSP)
	w.pinBases()
	w.probeBases(w.always)
}

// pinBases comes where paths join. If a local is only read there, wazero takes it for a new value, and checks it again.
func (w *goWriter) pinBases() {
	for _, local := range [...]uint32{localSP, w.added(localZero)} {
		w.emit(opLocalGet, local)
		w.emit(opLocalSet, local)
	}
}

// probeBases costs nothing where wazero knows the answer.
func (w *goWriter) probeBases(needed reach) {
	if needed.frame > 0 {
		w.probe(localSP, max(needed.frame, w.always.frame))
	}
	if needed.static > 0 {
		w.probe(w.added(localZero), w.always.static)
	}
}

func (w *goWriter) isResuming() {
	w.emit(opLocalGet, localPC)
	w.constant(opI32Const, int64(w.segments[0].lastPC))
	w.op(opI32GtU)
}

func (w *goWriter) writeStub(s stub) {
	w.frameAddress(s.sp)
	w.emit(opGlobalSet, globalSP)
	w.emit(opLocalGet, localSP)
	w.emit(opLocalGet, w.added(localReturn))
	w.access(opI64Store, s.sp)
	w.op(opI32Const, 0)
	w.emit(opCall, uint32(s.function))
	w.branch(opBrIf, unwindBlock)
	w.branch(opBr, trapBlock)
}

// writeSegment gives each conditional branch a block of its own to go to first. wazero joins a comparison with its
// branch only if nothing else leads to the same place.
func (w *goWriter) writeSegment(n int) {
	s := w.segments[n]
	if len(s.prev) > 1 || s.resumed {
		w.pinBases()
	}
	w.probeBases(w.reaches[n])
	steps := w.steps[s.from:s.to]
	for i := range steps {
		if steps[i].isConditional() {
			w.open(opBlock)
		}
	}
	exit := w.depth
	for i := range steps {
		if steps[i].isConditional() {
			w.branch(opBrIf, exit)
			exit--
		} else if w.writeStep(&steps[i]); steps[i].kind == unwindIf {
			w.writeUnwindIf(&steps[i], w.segments[min(n+1, len(w.segments)-1)].resumed)
		}
	}
	for i := range steps {
		switch step := &steps[i]; step.kind {
		case jumpIf:
			w.close()
			w.writeJump(step.target)
		case leave:
			w.close()
			w.constant(opI64Const, step.n)
			w.emit(opLocalSet, w.added(localReturn))
			w.branch(opBr, firstStubBlock+step.target)
		}
	}
}

func (s *step) isConditional() bool { return s.kind == jumpIf || s.kind == leave }

// writeUnwindIf also unwinds if Go has moved the stack. That brings the goroutine back here, with the frame's new place.
func (w *goWriter) writeUnwindIf(s *step, mayReturn bool) {
	if mayReturn {
		w.emit(opGlobalGet, globalSP)
		w.frameAddress(s.sp)
		w.op(opI32Sub, opI32Or)
	}
	w.branch(opBrIf, unwindBlock)
}

func (w *goWriter) writeStep(s *step) {
	switch s.kind {
	case plain:
		w.writeInstruction(s)
	case address:
		w.writeAddress(s)
	case jump:
		w.writeJump(s.target)
	case syncSP:
		w.frameAddress(s.sp)
		w.emit(opGlobalSet, globalSP)
	case copyKnown, clearKnown:
		w.writeKnownBulk(s)
	case clearShort:
		w.writeShortClear(s)
	}
}

func (w *goWriter) writeInstruction(s *step) {
	switch op := s.op; {
	case op >= opFirstLoad && op <= opLastStore:
		w.access(op, s.n)
	case op == opLocalGet, op == opLocalSet:
		w.emit(op, uint32(s.n))
	case op == opUnreachable: // Each trap is some forty bytes of native code.
		w.branch(opBr, trapBlock)
	case op == opI64Const:
		w.constant(op, s.n)
	case s.text == nil:
		w.op(op)
	default:
		w.op(s.text...)
	}
	if s.register != 0 {
		if w.emit(opLocalTee, w.added(localCondition)); s.inverted {
			w.op(opI32Eqz)
		}
		w.op(opI64ExtendU)
		w.emit(opLocalSet, s.register)
		w.emit(opLocalGet, w.added(localCondition))
	}
}

func (w *goWriter) writeAddress(s *step) {
	switch {
	case s.base == inStatic && s.folded:
		w.emit(opLocalGet, w.added(localZero))
	case s.base == inStatic:
		w.constant(opI32Const, s.n)
	case s.folded:
		w.emit(opLocalGet, localSP)
	case s.isFrameAddress():
		w.frameAddress(s.n)
	case s.first != s:
		w.emit(opLocalGet, s.register)
	default:
		if s.base == viaSlot {
			w.emit(opLocalGet, localSP)
			w.access(opI32Load, s.n)
		} else {
			w.emit(opLocalGet, uint32(s.n))
			w.op(opI32Wrap)
		}
		w.emit(opLocalTee, s.register)
		w.probe(s.register, s.reach)
	}
}

// probe has wazero check that so many bytes from the address in a local are in memory.
func (w *goWriter) probe(local uint32, bytes int64) {
	if bytes > 0 {
		w.emit(opLocalGet, local)
		w.access(opI32Load8U, bytes-1)
		w.op(opDrop)
	}
}

func (w *goWriter) frameAddress(offset int64) {
	if w.emit(opLocalGet, localSP); offset != 0 {
		w.constant(opI32Const, int64(int32(offset)))
		w.op(opI32Add)
	}
}

func (w *goWriter) op(code ...byte)            { w.out = append(w.out, code...) }
func (w *goWriter) emit(op byte, index uint32) { w.out = appendU32(append(w.out, op), index) }
func (w *goWriter) constant(op byte, n int64)  { w.out = appendSigned(append(w.out, op), n) }
func (w *goWriter) access(op byte, offset int64) {
	w.out = appendU32(append(w.out, op, 0), uint32(offset))
}
func (w *goWriter) branch(op byte, block int) { w.emit(op, uint32(w.depth-block)) }

func (w *goWriter) open(op byte) {
	w.op(op, typeEmpty)
	w.depth++
}

func (w *goWriter) close() {
	w.op(opEnd)
	w.depth--
}
