package meter

import "slices"

// Go compiles every function to one shape, so that a goroutine can leave it and come back:
//
//	global.get SP; local.set SP
//	block unwind; loop; block … block
//	  local.get PC; br_table
//	end; segment; end; segment …
//	end; unreachable; end; i32.const 1
//
// Each jump sets PC and goes round the loop, and each value lives in a frame in memory. wazero compiles that as it
// stands, with a bounds check for nearly every instruction. So, before it is metered, a function of this shape is
// written again with direct branches and far fewer checks. Any other function stays as it is.
//
// No limit rests on this. What comes out is metered and validated like any stranger's code, so a module that only
// looks like Go's can change nothing but its own results.

// goGlobals is the global section of every module that Go's linker writes.
const goGlobals = "\x08\x7f\x01\x41\x00\x0b" + "\x7e\x01\x42\x00\x0b\x7e\x01\x42\x00\x0b\x7e\x01\x42\x00\x0b" +
	"\x7e\x01\x42\x00\x0b\x7e\x01\x42\x00\x0b\x7e\x01\x42\x00\x0b" + "\x7f\x01\x41\x00\x0b"

const (
	globalSP = 0
	localPC  = 0
	localSP  = 1
	// maxGoLocals is PC, SP and Go's 48 registers.
	maxGoLocals = 50
	// maxGoBodyBytes bounds the memory that this takes. What is larger mostly fills tables, once.
	maxGoBodyBytes = 256 << 10
)

// token is one instruction.
type token struct {
	op byte
	// n is its number: a constant, an index, a label, an offset, or which bulk instruction it is.
	n    int64
	text []byte
}

// goFunction is a function of Go's while it is written again. Its slices serve one function after another.
type goFunction struct {
	// staticBytes is how much memory the module has from the start.
	staticBytes int64

	// localGroups declare the locals, of which there are this many, with the parameter.
	localGroups list
	locals      uint32
	tokens      []token
	// table gives the segment for each value of PC. The last is for all higher values too.
	table []int

	steps    []step
	segments []segment
	stubs    []stub
	// frameBytes is how far the function moves SP when it is called.
	frameBytes int64

	out []byte
}

// straighten returns a function's body with direct branches, or else as it was.
func (f *goFunction) straighten(body []byte) []byte {
	// Few bodies grow by much. The bound keeps a stranger's from growing into much work for the compiler.
	limit := 4*len(body) + 512
	if len(body) <= maxGoBodyBytes && f.tokenize(body) && f.split() && f.placeFrame() && f.write(limit) {
		return f.out
	}
	return body
}

// tokenize fails on any instruction that Go's compiler does not use.
func (f *goFunction) tokenize(body []byte) bool {
	r := &reader{body, new(error)}
	f.localGroups, f.locals, f.tokens, f.table = list{}, 1, f.tokens[:0], f.table[:0]
	for range r.count("locals", maxGoLocals) {
		mark := r.data
		f.locals += r.index("local", maxGoLocals)
		r.valueType()
		f.localGroups.add(r.since(mark))
	}
	for len(r.data) > 0 && f.locals <= maxGoLocals {
		mark := r.data
		t := token{op: r.byte()}
		if t.n = f.immediates(t.op, r); !r.ok() {
			return false
		}
		switch t.text = r.since(mark); t.op {
		case opNop:
		case opLocalTee:
			f.tokens = append(f.tokens, token{op: opLocalSet, n: t.n}, token{op: opLocalGet, n: t.n})
		default:
			f.tokens = append(f.tokens, t)
		}
	}
	return len(r.data) == 0 && r.ok()
}

func (f *goFunction) immediates(op byte, r *reader) (n int64) {
	switch op {
	case opUnreachable, opNop, opEnd, opReturn, opDrop, opSelect:
	case opBlock, opLoop, opIf:
		if r.byte() != typeEmpty {
			r.fail("a block has a result")
		}
	case opLocalGet, opLocalSet, opLocalTee:
		n = int64(r.index("local", f.locals))
	case opBr, opBrIf, opCall, opGlobalGet, opGlobalSet:
		n = int64(r.u32())
	case opBrTable:
		for range r.count("branch targets", 1<<16) + 1 {
			f.table = append(f.table, int(r.u32()))
		}
	case opCallIndirect:
		r.u32()
		r.u32()
	case opMemorySize, opMemoryGrow:
		onlyMemory(r)
	case opI32Const, opI64Const:
		n = r.signed()
	case opF32Const, opF64Const:
		skipNumber(op, r)
	case opBulk:
		switch n = int64(r.u32()); {
		case n == memoryCopy:
			onlyMemory(r)
			onlyMemory(r)
		case n == memoryFill:
			onlyMemory(r)
		case n >= memoryInit:
			r.fail("it uses a segment or a table")
		}
	default:
		if op >= opFirstLoad && op <= opLastStore {
			r.u32()
			n = int64(r.u32())
		} else if op < opFirstNumeric || op > opLastNumeric {
			r.fail("it uses an instruction that Go does not")
		}
	}
	return n
}

// anyNumber matches every n in a pattern.
const anyNumber = -1

func like(op byte, n int64) token { return token{op: op, n: n} }

// The sequences that Go's assembler writes.
var (
	reloadSP = []token{like(opGlobalGet, globalSP), like(opLocalSet, localSP)}
	dispatch = []token{like(opLocalGet, localPC), like(opBrTable, 0), like(opEnd, 0)}
	lowerSP  = moveSP(opI32Sub, anyNumber)
	raiseSP  = moveSP(opI32Add, anyNumber)
	// pushReturn begins a call of a Go function. Its constant is the PC to come back to.
	pushReturn = append(moveSP(opI32Sub, returnBytes), like(opLocalGet, localSP), like(opI64Const, anyNumber), like(opI64Store, 0))
	goTo       = []token{like(opI32Const, anyNumber), like(opLocalSet, localPC), like(opBr, anyNumber)}
	goToIf     = slices.Concat([]token{like(opIf, 0)}, goTo, []token{like(opEnd, 0)})
	// leaveIf calls morestack or sigpanic. Neither returns: they unwind.
	leaveIf = slices.Concat([]token{like(opIf, 0)}, pushReturn, []token{like(opI32Const, 0), like(opCall, anyNumber)},
		reloadSP, []token{like(opBrIf, anyNumber), like(opEnd, 0)})
	unwindExit = []token{like(opEnd, 0), like(opI32Const, 1)}
)

func moveSP(op byte, bytes int64) []token {
	return []token{like(opLocalGet, localSP), like(opI32Const, bytes), like(op, 0),
		like(opLocalSet, localSP), like(opLocalGet, localSP), like(opGlobalSet, globalSP)}
}

// tokens is what is left of a function.
type tokens []token

func (ts tokens) startsWith(pattern ...token) bool {
	if len(ts) < len(pattern) {
		return false
	}
	for i, want := range pattern {
		if ts[i].op != want.op || want.n != anyNumber && ts[i].n != want.n {
			return false
		}
	}
	return true
}

// take removes a pattern from the front, and returns what matched it, or nil.
func (ts *tokens) take(pattern ...token) (taken tokens) {
	if ts.startsWith(pattern...) {
		taken, *ts = (*ts)[:len(pattern)], (*ts)[len(pattern):]
	}
	return taken
}

// takeLast is take for the end.
func (ts *tokens) takeLast(pattern ...token) bool {
	rest := len(*ts) - len(pattern)
	if rest < 0 || !(*ts)[rest:].startsWith(pattern...) {
		return false
	}
	*ts = (*ts)[:rest]
	return true
}
