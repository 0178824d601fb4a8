package meter

import "math"

const (
	// codePerFuel is how many bytes of code one unit of fuel pays for.
	codePerFuel = 256
	// bulkShift makes one unit pay for 128 bytes or entries of a bulk operation.
	bulkShift = 7
	// hostExitWeight counts an instruction that leaves compiled code as this many bytes.
	hostExitWeight = 1024
	// A function pays on entry for what it runs after its calls return, so a deep recursion could unwind
	// for a long time with no check. One that is larger than this therefore pays again as it returns.
	largeFunctionBytes = 4096
)

// region is a function or a loop, without the loops inside it. It pays for all of its code at its head.
type region struct {
	costAt int // where in the output its cost is to be written
	weight int
	depth  int
}

// body rewrites one function at a time.
type body struct {
	*rewriter
	out      []byte
	regions  []region
	depth    int // of open blocks, the function's own included
	exitCost int
	// smallLength says that the last instruction pushed a constant under 8,192.
	smallLength bool
}

func (w *rewriter) codeSection(r *reader) []byte {
	n := r.count("functions", maxItems)
	out := appendU32(make([]byte, 0, len(r.data)*5/4), n)
	b, goCode := body{rewriter: w}, goFunction{staticBytes: min(int64(w.MemoryPages)<<16, math.MaxInt32)}
	for i := uint32(0); i < n && r.ok(); i++ {
		function := r.part()
		if w.ofGo {
			function.data = goCode.straighten(function.data)
		}
		b.rewrite(function)
		out = appendSized(out, b.out)
	}
	return out
}

func (b *body) rewrite(r *reader) {
	if len(r.data) > maxBodyBytes {
		r.fail("it has a function of %d bytes, and the limit is %d", len(r.data), maxBodyBytes)
	}
	mark, locals := r.data, uint64(0)
	for range r.count("locals", maxLocals) {
		locals += uint64(r.u32())
		r.valueType()
	}
	if b.locals += locals; locals > maxLocals || b.locals > maxTotalLocals {
		r.fail("it has more than %d locals in a function, or %d in all", maxLocals, maxTotalLocals)
	}
	b.out, b.regions = append(b.out[:0], r.since(mark)...), b.regions[:0]
	b.depth, b.exitCost, b.smallLength = 1, 0, false
	if len(r.data) > largeFunctionBytes {
		b.exitCost = len(r.data) / largeFunctionBytes * 4
	}
	b.openRegion()
	for b.depth > 0 && r.ok() {
		b.instruction(r)
	}
	r.finish()
}

func (b *body) weigh(bytes int) { b.regions[len(b.regions)-1].weight += bytes }

func (b *body) openRegion() {
	b.regions = append(b.regions, region{costAt: b.charge(0), depth: b.depth})
}

func (b *body) closeBlock() {
	if last := b.regions[len(b.regions)-1]; last.depth == b.depth {
		putCost(b.out[last.costAt:], 1+last.weight/codePerFuel)
		b.regions = b.regions[:len(b.regions)-1]
	}
	b.depth--
}

// beforeBranch precedes a branch to the block that is label levels out.
func (b *body) beforeBranch(label uint32) {
	if b.exitCost > 0 && int(label) == b.depth-1 {
		b.charge(b.exitCost)
	}
}

func (b *body) emit(op byte, index uint32) { b.out = appendU32(append(b.out, op), index) }

// charge emits a payment, and returns where its cost stands in the output.
func (b *body) charge(cost int) (costAt int) {
	b.emit(opGlobalGet, b.fuelGlobal())
	b.out = append(b.out, opI64Const, 0, 0, 0, 0)
	costAt = len(b.out) - 4
	putCost(b.out[costAt:], cost)
	b.pay()
	return costAt
}

// putCost writes a number in four bytes, whatever its size, so that it can be filled in later.
func putCost(out []byte, cost int) {
	out[0], out[1], out[2], out[3] = byte(cost)|0x80, byte(cost>>7)|0x80, byte(cost>>14)|0x80, byte(cost>>21)&0x3f
}

// chargeLength emits a payment for the length that is on top of the stack, and leaves it there.
func (b *body) chargeLength() {
	b.emit(opGlobalSet, b.scratchGlobal())
	b.emit(opGlobalGet, b.fuelGlobal())
	b.emit(opGlobalGet, b.scratchGlobal())
	b.out = append(b.out, opI32Const, bulkShift, opI32ShrU, opI64ExtendU)
	b.pay()
	b.emit(opGlobalGet, b.scratchGlobal())
}

// pay takes the fuel and a cost from the stack.
func (b *body) pay() {
	b.out = append(b.out, opI64Sub)
	b.emit(opGlobalSet, b.fuelGlobal())
	b.emit(opGlobalGet, b.fuelGlobal())
	b.out = append(b.out, opI64Const, 0, opI64LtS, opIf, typeEmpty)
	b.emit(opCall, b.ownImports)
	b.out = append(b.out, opEnd)
}

// reference returns the global that stands in for ref.func, for which wazero allocates each time and never frees.
func (b *body) reference(function uint32) uint32 {
	n, found := b.references[function]
	if !found {
		n = uint32(len(b.references))
		b.references[function] = n
	}
	return b.scratchGlobal() + 1 + n
}
