package storage

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/runtime/executor"
)

// ErrDeadlock says that a transaction gave way to others that were waiting for it while it waited for
// them. Its run must start again, in the transaction that Retry returns.
var ErrDeadlock = errors.New("the run gave way to another that needs the same keys, and will start again")

// span is a key, or all keys with a prefix.
type span struct {
	key    string
	prefix bool
}

func (s span) covers(other span) bool {
	return s == other || s.prefix && strings.HasPrefix(other.key, s.key)
}

func (s span) overlaps(other span) bool { return s.covers(other) || other.covers(s) }

// owner is a transaction as the locks know it. It waits for at most one request at a time.
type owner struct {
	held     []span
	prefixes int
	wanted   []span
	// answer gets nil when a request that had to wait is granted, or ErrDeadlock.
	answer chan error
	// irreversible says that its run has done something that cannot be undone.
	irreversible atomic.Bool
}

// locks are one package's exclusive locks, held until their transaction ends.
//
// An owner that holds nothing queues behind earlier requests that overlap its own, so a wide request is
// not starved. An owner that holds something waits only for holders. So only holders can form a cycle,
// and only by making a request. One of the cycle is then refused: if possible, one that is not irreversible.
type locks struct {
	mu       sync.Mutex
	keys     map[string]*owner
	prefixes map[string]*owner
	queue    []*owner
}

// holds reports whether o already has a lock that covers s.
func (l *locks) holds(o *owner, s span) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !s.prefix && l.keys[s.key] == o {
		return true
	}
	for prefix, holder := range l.prefixes {
		if holder == o && strings.HasPrefix(s.key, prefix) {
			return true
		}
	}
	return false
}

// acquire takes all of the spans at once.
func (l *locks) acquire(ctx context.Context, o *owner, spans []span) error {
	l.mu.Lock()
	o.wanted = spans
	if l.free(o, l.queue) {
		l.grant(o)
		l.mu.Unlock()
		return nil
	}
	o.answer = make(chan error, 1)
	l.queue = append(l.queue, o)
	l.breakCycles(o)
	l.mu.Unlock()

	executor.SetWaiting(ctx, true)
	defer executor.SetWaiting(ctx, false)
	select {
	case err := <-o.answer:
		return err
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		l.withdraw(o)
		return ctx.Err()
	}
}

// breakCycles refuses requests until o, which has just made one, no longer waits for itself.
func (l *locks) breakCycles(o *owner) {
	for len(o.held) > 0 {
		cycle := l.path(o, o, map[*owner]bool{})
		if cycle == nil {
			return
		}
		victim := cycle[max(0, slices.IndexFunc(cycle, func(member *owner) bool { return !member.irreversible.Load() }))]
		victim.answer <- ErrDeadlock
		l.withdraw(victim)
	}
}

func (l *locks) withdraw(o *owner) {
	o.wanted = nil
	l.queue = slices.DeleteFunc(l.queue, func(other *owner) bool { return other == o })
	l.wake()
}

func (l *locks) release(o *owner) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range o.held {
		delete(l.table(s), s.key)
	}
	o.held, o.prefixes = nil, 0
	l.wake()
}

func (l *locks) table(s span) map[string]*owner {
	if l.keys == nil {
		l.keys, l.prefixes = map[string]*owner{}, map[string]*owner{}
	}
	if s.prefix {
		return l.prefixes
	}
	return l.keys
}

func (l *locks) grant(o *owner) {
	for _, s := range o.wanted {
		l.table(s)[s.key] = o
		if s.prefix {
			o.prefixes++
		}
	}
	o.held, o.wanted = append(o.held, o.wanted...), nil
}

func (l *locks) wake() {
	waiting := l.queue[:0]
	for _, o := range l.queue {
		if l.free(o, waiting) {
			l.grant(o)
			o.answer <- nil
		} else {
			waiting = append(waiting, o)
		}
	}
	clear(l.queue[len(waiting):])
	l.queue = waiting
}

// free reports whether o's request can be granted, with the given requests ahead of it.
func (l *locks) free(o *owner, ahead []*owner) bool {
	if l.anyBlocker(o, func(*owner) bool { return true }) {
		return false
	}
	return len(o.held) > 0 || !slices.ContainsFunc(ahead, func(earlier *owner) bool {
		return slices.ContainsFunc(earlier.wanted, func(s span) bool { return slices.ContainsFunc(o.wanted, s.overlaps) })
	})
}

// anyBlocker reports whether test is true of another owner that holds something that o wants.
func (l *locks) anyBlocker(o *owner, test func(*owner) bool) bool {
	blocks := func(holder *owner) bool { return holder != nil && holder != o && test(holder) }
	for _, s := range o.wanted {
		for prefix, holder := range l.prefixes {
			if s.overlaps(span{prefix, true}) && blocks(holder) {
				return true
			}
		}
		if !s.prefix {
			if blocks(l.keys[s.key]) {
				return true
			}
			continue
		}
		for key, holder := range l.keys {
			if strings.HasPrefix(key, s.key) && blocks(holder) {
				return true
			}
		}
	}
	return false
}

// path returns the owners, beginning with from, of which each waits for the next and the last waits for goal.
// It is nil if from does not wait for goal.
func (l *locks) path(from, goal *owner, seen map[*owner]bool) []*owner {
	if seen[from] {
		return nil
	}
	seen[from] = true
	var rest []*owner
	found := l.anyBlocker(from, func(holder *owner) bool {
		if holder != goal {
			rest = l.path(holder, goal, seen)
		}
		return holder == goal || rest != nil
	})
	if !found {
		return nil
	}
	return append([]*owner{from}, rest...)
}
