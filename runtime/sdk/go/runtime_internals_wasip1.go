package hookwell

import (
	"math/rand/v2"
	"reflect"
	"unsafe"
)

// This file has all that the SDK takes from the Go runtime beyond its documented API. Hookwell's
// TestNoTwoRunsGetTheSameRandomNumbers fails if a new release of Go changes any of it.

// A module that has exports is a library to Go, which then does not call main.
//
//go:linkname mainMain main.main
func mainMain()

// The overlay that Hookwell builds the standard library with sets the next two. Without it they are nil.

// idleFor returns for how many nanoseconds no other goroutine and no timer has anything to do, or -1 for ever.
//
//go:linkname idleFor hookwell.idleFor
var idleFor func() int64

// beforeSnapshot prepares templates. It is given the types that they are likely to be executed with.
//
//go:linkname beforeSnapshot hookwell.beforeSnapshot
var beforeSnapshot []func(types []reflect.Type)

// The runtime keeps this function for use from outside.
//
//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

// linkedTypes yields the module's types that have no name, which include a pointer to each that has one.
func linkedTypes(yield func(reflect.Type) bool) {
	sections, offsets := typelinks()
	for _, offset := range offsets[0] {
		var value any
		*(*unsafe.Pointer)(unsafe.Pointer(&value)) = unsafe.Add(sections[0], offset)
		if !yield(reflect.TypeOf(value)) {
			return
		}
	}
}

// generator is the state behind math/rand, map order and hash seeds, which a snapshot would freeze. The runtime
// offers no way to seed it, so it is found in memory and then tried out. If a later Go lays it out otherwise, it
// is not found, and Hookwell starts the module afresh for each run: slower, and as random.
type generator struct {
	buffer            [32]uint64
	seed              [4]uint64
	next, end, blocks uint32
}

func (g *generator) reseed() {
	hostRandom(unsafe.Pointer(g), uint32(unsafe.Offsetof(g.next)))
}

// anchor is static data, as the runtime's first thread is.
var anchor uint64

func findGenerator() *generator {
	const lowestAddress = 4096
	// The heap lies above all static data, so the search stays inside the memory.
	heap := make([]uint64, 4096+rand.IntN(2))
	here := uintptr(unsafe.Pointer(&anchor))
	below := (here - lowestAddress) &^ 7
	above := (uintptr(unsafe.Pointer(&heap[0])) - here) &^ 7
	words := unsafe.Slice((*uint64)(unsafe.Add(unsafe.Pointer(&anchor), -int(below))), (below+above)/8)

	drawn := rand.Uint64()
	for at := len(words) - int(unsafe.Sizeof(generator{})/8) - 1; at >= len(generator{}.buffer); at-- {
		if words[at] != drawn {
			continue
		}
		for used := range len(generator{}.buffer) {
			g := (*generator)(unsafe.Pointer(&words[at-used]))
			if int(g.next) == used+1 && g.end >= g.next && int(g.end) <= len(g.buffer) && g.decidesAll() {
				return g
			}
		}
	}
	return nil
}

// decidesAll reports whether the numbers to come follow from g alone, and change with what reseed writes.
func (g *generator) decidesAll() bool {
	draw := func() (last uint64) {
		for range 8 * len(g.buffer) {
			last = rand.Uint64()
		}
		return last
	}
	saved := *g
	first := draw()
	*g = saved
	again := draw()
	*g = saved
	g.reseed()
	return first == again && draw() != first
}
