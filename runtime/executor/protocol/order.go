package protocol

import (
	"sync"

	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// order has each package's guesses ask for their locks in the order in which they came, since one run's may rest on
// what the run before it wrote. Guesses are placed once they have been confirmed, or are waiting for other runs.
type order struct {
	mu       sync.Mutex
	unplaced map[string]chan struct{} // each package's last, which is closed when it is placed
	// unconfirmed has the last guesses about each key. Those that wait at one key have yet to ask for their others.
	unconfirmed map[storageKey]chan struct{}
}

func newOrder() order {
	return order{unplaced: map[string]chan struct{}{}, unconfirmed: map[storageKey]chan struct{}{}}
}

// last returns what to wait for before the package's next storage call, or nil.
func (o *order) last(pkg string) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.unplaced[pkg]
}

// add returns the function that places the new guesses. It may be called again.
func (o *order) add(pkg string) (placed func()) {
	own := make(chan struct{})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unplaced[pkg] = own
	return sync.OnceFunc(func() {
		close(own)
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.unplaced[pkg] == own {
			delete(o.unplaced, pkg)
		}
	})
}

// follow makes some guesses the last about their keys, until done closes their channel. It returns those that were.
func (o *order) follow(pkg string, guesses []wire.Guess, confirmed chan struct{}) (before []chan struct{}, done func()) {
	var keys []storageKey
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, guess := range guesses {
		key := storageKey{pkg, string(guess.Call.Args)}
		if last := o.unconfirmed[key]; last != confirmed {
			if o.unconfirmed[key], keys = confirmed, append(keys, key); last != nil {
				before = append(before, last)
			}
		}
	}
	return before, func() {
		close(confirmed)
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, key := range keys {
			if o.unconfirmed[key] == confirmed {
				delete(o.unconfirmed, key)
			}
		}
	}
}
