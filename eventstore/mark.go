package eventstore

import (
	"context"
	"sync"
	"sync/atomic"
)

// Mark is a position that only moves forward, and can be waited for. The zero value is at 0.
type Mark struct {
	position atomic.Uint64

	mu    sync.Mutex
	moved chan struct{} // closed by the next Advance; nil while nobody waits
}

// Position returns where the mark is.
func (m *Mark) Position() uint64 { return m.position.Load() }

// Advance moves the mark. One goroutine calls it at a time.
func (m *Mark) Advance(position uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.position.Store(position)
	if m.moved != nil {
		close(m.moved)
		m.moved = nil
	}
}

// Wait returns once the mark has reached position.
func (m *Mark) Wait(ctx context.Context, position uint64) error {
	for {
		m.mu.Lock()
		if m.Position() >= position {
			m.mu.Unlock()
			return nil
		}
		if m.moved == nil {
			m.moved = make(chan struct{})
		}
		moved := m.moved
		m.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
