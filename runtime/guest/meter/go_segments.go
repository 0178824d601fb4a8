package meter

import "slices"

const (
	// returnBytes is the size of a return address on Go's stack.
	returnBytes = 8
	// maxFrameBytes is less than the address of any stack, so that the bottom of a frame is in memory even before
	// Go has checked that the frame fits.
	maxFrameBytes = 256 << 10
)

// segment is code with one way in. It branches only to leave.
type segment struct {
	from, to int // in steps
	// firstPC and lastPC bound the values of PC that lead here.
	firstPC, lastPC int
	// resumed says that a goroutine may come back here.
	resumed    bool
	next, prev []int
}

// stub is the call of morestack or sigpanic, which all places in a function share.
type stub struct{ function, sp int64 }

// step is an instruction, or a sequence that has a meaning of its own.
type step struct {
	token
	kind stepKind
	// sp is where Go's SP stands, counted from the bottom of the frame and of a return address below it.
	sp int64
	// target is the segment of a jump, or the stub of a leave.
	target int

	// An address is its base plus n, or the pointer that n names.
	base addressBase
	// folded marks an address that leaves only its base on the stack, since its access adds the rest.
	folded bool
	// offsets are that rest for the destination and the source of a bulk operation.
	offsets [2]uint32
	// first is a pointer's first use, whose reach is how far beyond it the segment reads or writes.
	first *step
	reach int64
	// register is the local that keeps a pointer, or the result of a comparison.
	register uint32
	// inverted says that a comparison now gives the opposite of what its register is to get.
	inverted bool
}

type stepKind byte

const (
	plain stepKind = iota
	address
	jump
	jumpIf
	// leave branches to a stub if a condition holds. Its n is the return address.
	leave
	// unwindIf follows a call of a Go function.
	unwindIf
	// syncSP stores SP in its global, which only other functions read.
	syncSP
	// copyKnown and clearKnown are bulk operations of n bytes. clearShort is one of a length that is often small.
	copyKnown
	clearKnown
	clearShort
)

// splitter divides a function's tokens into segments of steps.
type splitter struct {
	*goFunction
	rest tokens
	// loopLabel and unwindLabel are those of the last segment, or negative if the function has no such block.
	loopLabel, unwindLabel int64
	sp                     int64
	synced, ended          bool
	nothing                step
}

func (f *goFunction) split() bool {
	s := splitter{goFunction: f, rest: f.tokens}
	f.steps, f.stubs, f.frameBytes = f.steps[:0], f.stubs[:0], 0
	if !s.takeFrame() {
		return false
	}
	for i := range f.segments {
		if !s.readSegment(i) {
			return false
		}
	}
	return len(s.rest) == 0
}

// takeFrame removes the blocks around the segments, and makes the segments that the table names.
func (s *splitter) takeFrame() bool {
	if s.rest.take(reloadSP...) == nil || !s.rest.takeLast(like(opEnd, 0)) {
		return false
	}
	unwinds := s.rest.takeLast(unwindExit...)
	if unwinds && s.rest.take(like(opBlock, 0)) == nil || !s.rest.takeLast(like(opUnreachable, 0)) {
		return false
	}
	const none = -1 << 32
	s.loopLabel, s.unwindLabel = none, 0
	if s.rest.take(like(opLoop, 0)) != nil {
		if s.loopLabel, s.unwindLabel = 0, 1; !s.rest.takeLast(like(opEnd, 0)) {
			return false
		}
	}
	if !unwinds {
		s.unwindLabel = none
	}
	blocks := 0
	for s.rest.take(like(opBlock, 0)) != nil {
		blocks++
	}
	if blocks == 0 {
		blocks, s.table = 1, append(s.table[:0], 0)
	} else if s.rest.take(dispatch...) == nil {
		return false
	}
	s.segments = s.segments[:0]
	for pc, n := range s.table {
		if n == len(s.segments) {
			s.segments = append(s.segments, segment{firstPC: pc})
		} else if n != len(s.segments)-1 {
			return false
		}
		s.segments[n].lastPC = pc
	}
	return len(s.segments) == blocks
}

func (s *splitter) readSegment(i int) bool {
	this, last := &s.segments[i], i == len(s.segments)-1
	this.from, s.sp, s.synced, s.ended = len(s.steps), returnBytes, i == 0, false
	// A goroutine comes back after a call. After a recovered panic it comes to a call of deferreturn, which has
	// no arguments and begins a segment.
	followsCall := this.from >= 2 && s.steps[this.from-2].kind == unwindIf
	this.resumed = i > 0 && (followsCall || s.rest.startsWith(pushReturn...)) && !s.rest.startsWith(like(opUnreachable, 0))
	for len(s.rest) > 0 && s.rest[0].op != opEnd {
		if s.ended && s.rest.take(like(opUnreachable, 0)) != nil {
			continue
		}
		if s.ended || !s.readStep(int64(len(s.segments)-1-i), this.from) {
			return false
		}
	}
	switch {
	case s.ended:
	case last:
		s.add(step{token: token{op: opUnreachable}})
	default:
		s.add(step{kind: jump, target: i + 1})
	}
	this.to = len(s.steps)
	return last || s.rest.take(like(opEnd, 0)) != nil
}

func (s *splitter) add(next step) {
	next.sp = s.sp
	s.steps = append(s.steps, next)
}

// readStep reads one step of a segment that is inside so many blocks of the dispatch, and whose steps begin at from.
func (s *splitter) readStep(depth int64, from int) bool {
	switch t := s.rest[0]; t.op {
	case opIf:
		if found := s.rest.take(goToIf...); found != nil {
			return found[3].n == depth+s.loopLabel+1 && s.addJump(jumpIf, found[1].n)
		}
		found := s.rest.take(leaveIf...)
		if found == nil || found[len(found)-2].n != depth+s.unwindLabel+1 {
			return false
		}
		s.add(step{kind: leave, token: found[len(pushReturn)-1], target: int(found[len(pushReturn)+2].n)})
		return true
	case opI32Const:
		if found := s.rest.take(goTo...); found != nil {
			s.ended = true
			return found[2].n == depth+s.loopLabel && s.addJump(jump, found[0].n)
		}
	case opLocalGet:
		if t.n == localSP {
			s.readSP()
			return true
		}
	case opCall, opCallIndirect:
		return s.readCall(depth)
	case opReturn:
		s.sync()
		s.ended = true
	case opUnreachable:
		s.ended = true
	case opBlock, opLoop, opBr, opBrIf, opBrTable:
		return false
	case opLocalSet:
		if t.n == localSP {
			return false
		}
	case opGlobalGet, opGlobalSet:
		if t.n == globalSP {
			return false
		}
	}
	s.simplify(s.rest[0], from)
	s.rest = s.rest[1:]
	return true
}

func (s *splitter) addJump(kind stepKind, pc int64) bool {
	if pc < 0 {
		return false
	}
	s.add(step{kind: kind, target: s.table[min(pc, int64(len(s.table)-1))]})
	return true
}

// readSP reads a move of SP, which costs nothing here, or an address in the frame.
func (s *splitter) readSP() {
	if found := s.rest.take(lowerSP...); found != nil {
		s.sp, s.synced = s.sp-found[1].n, false
	} else if found := s.rest.take(raiseSP...); found != nil {
		s.sp, s.synced = s.sp+found[1].n, false
	} else {
		s.rest = s.rest[1:]
		s.add(step{kind: address, base: inSlot})
	}
}

func (s *splitter) sync() {
	if !s.synced {
		s.add(step{kind: syncSP})
		s.synced = true
	}
}

func (s *splitter) readCall(depth int64) bool {
	s.sync()
	s.add(step{token: s.rest[0]})
	if s.rest = s.rest[1:]; s.rest.take(reloadSP...) == nil {
		return false
	}
	unwind := s.rest.take(like(opBrIf, anyNumber))
	if unwind == nil { // It is one of the runtime's helpers, which take no return address, or a tail call.
		return true
	}
	s.sp += returnBytes
	s.add(step{kind: unwindIf})
	return unwind[0].n == depth+s.unwindLabel && s.rest.startsWith(like(opEnd, 0))
}

// placeFrame counts the first segment's SP from the bottom of the frame, as that of the others is, and connects the
// segments. It fails unless SP stands there at every jump.
func (f *goFunction) placeFrame() bool {
	first := f.steps[:f.segments[0].to]
	for _, s := range first {
		if f.frameBytes = max(f.frameBytes, -s.sp); s.kind == jump || s.kind == jumpIf {
			f.frameBytes = returnBytes - s.sp
			break
		}
	}
	for i := range first {
		first[i].sp += f.frameBytes
	}
	for i := range f.segments {
		for at := f.segments[i].from; at < f.segments[i].to; at++ {
			switch s := &f.steps[at]; s.kind {
			case jump, jumpIf:
				if s.sp != returnBytes || s.target == 0 {
					return false
				}
				f.segments[i].next = append(f.segments[i].next, s.target)
				f.segments[s.target].prev = append(f.segments[s.target].prev, i)
			case leave:
				if s.target = f.stubFor(stub{int64(s.target), s.sp - returnBytes}); s.target == maxStubs {
					return false
				}
			}
		}
	}
	return f.frameBytes >= 0 && f.frameBytes <= maxFrameBytes
}

// maxStubs is more than any function of Go's needs.
const maxStubs = 4

func (f *goFunction) stubFor(wanted stub) int {
	if !slices.Contains(f.stubs, wanted) {
		f.stubs = append(f.stubs, wanted)
	}
	return slices.Index(f.stubs, wanted)
}
