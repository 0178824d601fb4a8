package engine

import (
	"slices"
	"sync"
	"time"
)

// pool keeps instances between runs, for all programs together. When it is full, the one that has been idle the
// longest makes room, so what one package's burst has left behind does not stand in the way of the next.
type pool struct {
	mu       sync.Mutex
	maxBytes int
	bytes    int
	// programs has those that have idle instances. The pool's lock guards their lists too.
	programs map[*program]struct{}
}

// keep takes an instance that has been reset, or closes it if it is not worth its memory.
func (pl *pool) keep(p *program, in *Instance) {
	in.idleBytes = p.module.value.overhead + in.memory.resident + in.stackBytes
	if in.idleBytes > min(maxIdleBytes, pl.maxBytes) {
		in.close()
		return
	}
	in.idleSince = time.Now()
	var evicted []*Instance
	pl.mu.Lock()
	for pl.bytes+in.idleBytes > pl.maxBytes {
		evicted = append(evicted, pl.remove(pl.longestIdle(), 0))
	}
	pl.programs[p] = struct{}{}
	p.idle, pl.bytes = append(p.idle, in), pl.bytes+in.idleBytes
	pl.mu.Unlock()
	closeAll(evicted)
}

func (pl *pool) longestIdle() (oldest *program) {
	for p := range pl.programs {
		if oldest == nil || p.idle[0].idleSince.Before(oldest.idle[0].idleSince) {
			oldest = p
		}
	}
	return oldest
}

func (pl *pool) remove(p *program, i int) *Instance {
	in := p.idle[i]
	if p.idle = slices.Delete(p.idle, i, i+1); len(p.idle) == 0 {
		delete(pl.programs, p)
	}
	pl.bytes -= in.idleBytes
	return in
}

// take returns the program's instance that was used last, and so is likeliest to be in the processor's cache, or nil.
func (pl *pool) take(p *program) *Instance {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	return pl.remove(p, len(p.idle)-1)
}

// drop closes the program's instances that have been idle since before a moment.
func (pl *pool) drop(p *program, before time.Time) {
	var stale []*Instance
	pl.mu.Lock()
	for len(p.idle) > 0 && p.idle[0].idleSince.Before(before) {
		stale = append(stale, pl.remove(p, 0))
	}
	pl.mu.Unlock()
	closeAll(stale)
}

func (pl *pool) size() int {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return pl.bytes
}

func closeAll(instances []*Instance) {
	for _, in := range instances {
		in.close()
	}
}
