package eventstore

import (
	"sync"

	"github.com/hookwell/hookwell/domain"
)

// The tail holds this many events, or fewer if their lines come to tailBytes.
const (
	tailSize  = 8192
	tailBytes = 16 << 20
)

// BatchBytes is the size of lines at which a batch of events that is being read ends.
const BatchBytes = 2 << 20

// tail keeps the newest events decoded, so that readers who keep up never parse one.
type tail struct {
	mu     sync.RWMutex
	events [tailSize]*domain.Event // by position modulo tailSize
	// oldest is the first position that is held, and bytes the size of all the lines.
	oldest uint64
	bytes  int
}

func (t *tail) add(events []*domain.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.oldest == 0 {
		t.oldest = events[0].Position
	}
	for _, e := range events {
		t.bytes += len(e.Line)
		for t.oldest < e.Position && (e.Position-t.oldest >= tailSize || t.bytes > tailBytes) {
			slot := &t.events[t.oldest%tailSize]
			t.bytes -= len((*slot).Line)
			*slot = nil
			t.oldest++
		}
		t.events[e.Position%tailSize] = e
	}
}

// batch returns the events from first to last, or as many of them as make a batch. It returns nil if first is not
// in the tail.
func (t *tail) batch(first, last uint64) []*domain.Event {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.oldest == 0 || first < t.oldest {
		return nil
	}
	events := make([]*domain.Event, 0, last-first+1)
	for position, size := first, 0; position <= last && size < BatchBytes; position++ {
		e := t.events[position%tailSize]
		events, size = append(events, e), size+len(e.Line)
	}
	return events
}
