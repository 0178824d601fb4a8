package engine

import (
	"bytes"
	"sync"
	"time"
)

// maxCommonStarts bounds what one module keeps. Each is about as large as the module's own data.
const maxCommonStarts = 16

// commonStarts has the states that a module's programs pass through before they differ.
type commonStarts struct {
	mu     sync.Mutex
	states map[string]*commonStart
}

type commonStart struct {
	size int
	// pages has, by address, those that are not all zero.
	pages   map[int][]byte
	globals []uint64
	elapsed time.Duration
	state   any
}

const commonPageBytes = 4096

// StartAs puts a starting instance in the state that work leaves, and returns what work does. Other programs of the
// module, of any package, may be given a copy of that state, so work must depend on nothing but the key. It must be
// the first that Start does. It has randomness of its own, so that the program's own is the same either way.
// A state that has seen the environment is never shared.
func (in *Instance) StartAs(key string, work func() any) any {
	common, w := &in.of.common, &in.run.world
	common.mu.Lock()
	known := common.states[key]
	common.mu.Unlock()
	if known != nil {
		in.become(known)
		return known.state
	}
	origin, random := w.origin, w.random
	w.origin, w.random = newOrigin(), nil
	state := work()
	w.origin, w.random = origin, random
	common.mu.Lock()
	defer common.mu.Unlock()
	if in.of.resettable && !in.run.readEnvironment && len(common.states) < maxCommonStarts {
		if common.states == nil {
			common.states = map[string]*commonStart{}
		}
		common.states[key] = in.capture(state)
	}
	return state
}

func (in *Instance) capture(state any) *commonStart {
	c := &commonStart{in.memory.size, map[int][]byte{}, in.globalValues(), in.run.world.elapsed, state}
	var zeros [commonPageBytes]byte
	for at := 0; at < c.size; at += commonPageBytes {
		if page := in.memory.mapping[at:][:commonPageBytes]; !bytes.Equal(page, zeros[:]) {
			c.pages[at] = bytes.Clone(page)
		}
	}
	return c
}

func (in *Instance) become(c *commonStart) {
	var zeros [commonPageBytes]byte
	// Clearing a page that is clear would only make it take memory.
	for at := 0; at < in.memory.size; at += commonPageBytes {
		if page := in.memory.mapping[at:][:commonPageBytes]; c.pages[at] == nil && !bytes.Equal(page, zeros[:]) {
			clear(page)
		}
	}
	in.module.Memory().Grow(uint32((c.size - in.memory.size) / wasmPageBytes)) // It has had this size before.
	for at, page := range c.pages {
		copy(in.memory.mapping[at:], page)
	}
	in.setGlobals(c.globals)
	in.run.world.elapsed = c.elapsed
}

func (in *Instance) globalValues() (values []uint64) {
	for _, global := range in.globals {
		values = append(values, global.Get())
	}
	return values
}

func (in *Instance) setGlobals(values []uint64) {
	for i, global := range in.globals {
		global.Set(values[i])
	}
}
