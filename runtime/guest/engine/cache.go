package engine

import (
	"context"
	"sync"
	"time"
)

// resource is what a cache holds.
type resource interface {
	// size estimates the memory that close would free.
	size() int
	close()
}

// cache loads each value once, however many ask, and keeps it while it is in use. Failures are not kept.
type cache[K comparable, V resource] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
	loading sync.WaitGroup
}

type entry[V resource] struct {
	loaded   chan struct{}
	value    V
	err      error
	users    int
	lastUsed time.Time
}

// acquire returns an entry that the caller must release. The load goes on even if ctx ends, for others who wait.
func (c *cache[K, V]) acquire(ctx context.Context, key K, load func() (V, error)) (*entry[V], error) {
	c.mu.Lock()
	e := c.entries[key]
	if e == nil {
		e = c.startLoading(key, load)
	}
	e.users++
	c.mu.Unlock()
	select {
	case <-e.loaded:
	default:
		select {
		case <-e.loaded:
		case <-ctx.Done():
			c.release(e)
			return nil, ctx.Err()
		}
	}
	return e, e.err
}

func (c *cache[K, V]) startLoading(key K, load func() (V, error)) *entry[V] {
	e := &entry[V]{loaded: make(chan struct{}), users: 1}
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	c.entries[key] = e
	c.loading.Go(func() {
		value, err := load()
		c.mu.Lock()
		defer c.mu.Unlock()
		if e.value, e.err, e.lastUsed = value, err, time.Now(); err != nil {
			delete(c.entries, key)
		}
		e.users--
		close(e.loaded)
	})
	return e
}

func (c *cache[K, V]) release(e *entry[V]) {
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	e.users--
	e.lastUsed = now
}

// values returns all that is loaded.
func (c *cache[K, V]) values() (all []V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		select {
		case <-e.loaded:
			all = append(all, e.value)
		default:
		}
	}
	return all
}

func (c *cache[K, V]) size() (total int) {
	for _, value := range c.values() {
		total += value.size()
	}
	return total
}

// evictUnused closes the values that nobody is using and whose keys match.
func (c *cache[K, V]) evictUnused(matches func(K) bool) {
	var evicted []V
	c.mu.Lock()
	for key, e := range c.entries {
		if e.users == 0 && matches(key) {
			evicted = append(evicted, e.value)
			delete(c.entries, key)
		}
	}
	c.mu.Unlock()
	for _, value := range evicted {
		value.close()
	}
}

// evictOldest closes the value that has been out of use the longest, if it was last used before a moment.
func (c *cache[K, V]) evictOldest(before time.Time) bool {
	var key K
	var oldest *entry[V]
	c.mu.Lock()
	for k, e := range c.entries {
		if e.users == 0 && e.lastUsed.Before(before) {
			key, oldest, before = k, e, e.lastUsed
		}
	}
	if oldest != nil {
		delete(c.entries, key)
	}
	c.mu.Unlock()
	if oldest != nil {
		oldest.value.close()
	}
	return oldest != nil
}
