package protocol

import "slices"

// storageKey is a key of one package's storage, as the Args of a call spell it.
type storageKey struct{ pkg, args string }

// lines has the runs of one Service use each storage key one after another, so that each can guess what the one
// before it wrote. It only saves time: the locks that count are the host's. The caller guards it.
type lines map[storageKey]*line

type line struct {
	holder  *place
	waiting []*place
}

// place is a run as the lines know it. It waits in one line at a time.
type place struct {
	held     []storageKey
	waitsIn  *line
	released chan struct{} // closed when it stops waiting, with or without the key
}

// take reports whether p has the key now.
func (ls lines) take(p *place, key storageKey) bool {
	if ls[key] == nil {
		ls[key], p.held = &line{holder: p}, append(p.held, key)
	}
	return ls[key].holder == p
}

// join puts p in line for a key, unless it can have it now or would be waiting for itself.
func (ls lines) join(p *place, key storageKey) (joined bool) {
	if ls.take(p, key) {
		return false
	}
	wanted := ls[key]
	for l := wanted; l != nil; l = l.holder.waitsIn {
		if l.holder == p {
			return false
		}
	}
	wanted.waiting, p.waitsIn, p.released = append(wanted.waiting, p), wanted, make(chan struct{})
	return true
}

func (p *place) stopWaiting() {
	if l := p.waitsIn; l != nil {
		l.waiting = slices.DeleteFunc(l.waiting, func(other *place) bool { return other == p })
		p.waitsIn = nil
		close(p.released)
	}
}

// leave hands each of p's keys to the next in line.
func (ls lines) leave(p *place) {
	p.stopWaiting()
	for _, key := range p.held {
		if l := ls[key]; len(l.waiting) == 0 {
			delete(ls, key)
		} else {
			l.holder = l.waiting[0]
			l.holder.held = append(l.holder.held, key)
			l.holder.stopWaiting()
		}
	}
	p.held = nil
}
