package meter

import "slices"

// WebAssembly has no goto. The segments are put in an order in which each jump either leaves a block or goes to the
// head of a loop. A loop can be entered only at its head, so where a goroutine comes back into the middle of one, or
// a goto leads there, the head looks at PC and sends it on.

// maxLoopDepth bounds the work of finding loops, which is done again at each depth.
const maxLoopDepth = 16

// unit is one segment, or a loop with all that is in it.
type unit struct {
	members []int
	// head is where a loop is usually entered, and negative for a lone segment.
	head int
}

// route is how to reach a segment from the code that is being written.
type route struct {
	// block is the depth of the block or loop to branch to.
	block int
	// pc is what a loop's head must find in PC, or noPC.
	pc int
}

const noPC = -1

// components finds the strongly connected components of a set of segments, in Tarjan's way.
type components struct {
	all []segment
	// order and lowest are zero for a segment that is yet to be visited, and done for one outside the search.
	order, lowest []int
	stack         []int
	visited       int
	found         []unit
}

const done = 1 << 30

// units orders the members that can be reached from the starts. Jumps to head are left out of account.
func (c *components) units(members, starts []int, head int) []unit {
	for _, n := range members {
		c.order[n] = 0
	}
	c.found = nil
	for _, n := range slices.Backward(starts) {
		if c.order[n] == 0 {
			c.visit(n, head)
		}
	}
	for _, n := range members {
		c.order[n] = done
	}
	slices.Reverse(c.found)
	return c.found
}

func (c *components) visit(n, head int) {
	c.visited++
	c.order[n], c.lowest[n] = c.visited, c.visited
	bottom := len(c.stack)
	c.stack = append(c.stack, n)
	for _, next := range c.all[n].next {
		switch {
		case next == head:
		case c.order[next] == 0:
			c.visit(next, head)
			c.lowest[n] = min(c.lowest[n], c.lowest[next])
		default:
			c.lowest[n] = min(c.lowest[n], c.order[next])
		}
	}
	if c.lowest[n] < c.order[n] {
		return
	}
	u := unit{members: slices.Clone(c.stack[bottom:]), head: -1}
	slices.Sort(u.members)
	for _, member := range u.members {
		c.order[member] = done
	}
	if len(u.members) > 1 || n != head && slices.Contains(c.all[n].next, n) {
		u.head = u.members[max(0, slices.IndexFunc(u.members, func(m int) bool { return c.isEntered(m, u) }))]
	}
	c.stack, c.found = c.stack[:bottom], append(c.found, u)
}

// isEntered reports whether a jump from outside a unit leads to this member of it.
func (c *components) isEntered(member int, u unit) bool {
	return slices.ContainsFunc(c.all[member].prev, func(from int) bool {
		_, inside := slices.BinarySearch(u.members, from)
		return !inside
	})
}

// writeUnits writes the whole function, or the inside of a loop. Its head comes first.
func (w *goWriter) writeUnits(whole unit, loops int) bool {
	starts := []int{whole.head}
	isStart := func(n int) bool { return n != whole.head && (w.segments[n].resumed || w.isEntered(n, whole)) }
	for _, n := range whole.members {
		if isStart(n) {
			starts = append(starts, n)
		}
	}
	units := w.units(whole.members, starts, whole.head)
	for _, u := range slices.Backward(units[1:]) {
		w.open(opBlock)
		for _, n := range u.members {
			if w.routes[n] = (route{w.depth, w.segments[n].firstPC}); u.head < 0 {
				w.routes[n].pc = noPC
			} else if n == u.head {
				w.routes[n].pc = 0
			}
		}
	}
	dispatches := len(starts) > 1
	if dispatches {
		if w.open(opBlock); loops == 0 {
			w.isResuming()
		} else {
			w.emit(opLocalGet, localPC)
		}
		w.branch(opBrIf, w.depth)
	}
	for i, u := range units {
		if i > 0 {
			w.close()
		}
		if u.head < 0 {
			w.writeSegment(u.members[0])
		} else if loops == maxLoopDepth || !w.writeLoop(u, loops+1) {
			return false
		}
		if i == 0 && dispatches { // It is seldom needed, so it comes after the code that is.
			w.close()
			w.writeDispatch(starts[1:], whole.head)
		}
	}
	return len(w.out) <= w.limit
}

func (w *goWriter) writeLoop(u unit, loops int) bool {
	w.open(opLoop)
	defer w.close()
	w.routes[u.head] = route{w.depth, 0}
	// wazero forgets its checks at the head of a loop.
	var inside reach
	for _, n := range u.members {
		inside = reach{max(inside.frame, w.reaches[n].frame), max(inside.static, w.reaches[n].static)}
	}
	w.pinBases()
	w.probeBases(reach{min(inside.frame, w.always.frame), inside.static})
	return w.writeUnits(u, loops)
}

// writeDispatch sends a goroutine on to the one of these segments that PC names. In a loop, any other value is that
// of its head.
func (w *goWriter) writeDispatch(segments []int, head int) {
	for _, n := range segments {
		s := w.segments[n]
		w.emit(opLocalGet, localPC)
		w.constant(opI32Const, int64(s.firstPC))
		if s.lastPC == s.firstPC {
			w.op(opI32Eq)
		} else {
			w.op(opI32Sub)
			w.constant(opI32Const, int64(s.lastPC-s.firstPC))
			w.op(opI32LeU)
		}
		w.open(opIf)
		w.branch(opBr, w.routes[n].block)
		w.op(opElse) // Without it, wazero forgets its checks.
		w.close()
	}
	if head == 0 {
		w.branch(opBr, trapBlock)
	} else {
		w.writeJump(head)
	}
}

func (w *goWriter) writeJump(to int) {
	if pc := w.routes[to].pc; pc != noPC {
		w.constant(opI32Const, int64(pc))
		w.emit(opLocalSet, localPC)
	}
	w.branch(opBr, w.routes[to].block)
}
