package web

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxRemembered bounds what a memory holds for one account.
const maxRemembered = 128

// strangers stands for an account in a memory, for requests that have no session.
const strangers = ""

// memory holds values for a while. Each account has room of its own, so none can push out another's.
type memory[V any] struct {
	mu       sync.Mutex
	accounts map[string]*simplelru.LRU[string, remembered[V]]
}

type remembered[V any] struct {
	value  V
	expiry *time.Timer
}

// add remembers a value, unless the key has one, which it returns instead.
func (m *memory[V]) add(account, key string, value V, lifetime time.Duration) (kept V, isNew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := m.accounts[account]
	if values == nil {
		// This fails only for a size below 1.
		values, _ = simplelru.NewLRU(maxRemembered, func(_ string, old remembered[V]) { old.expiry.Stop() })
		if m.accounts == nil {
			m.accounts = map[string]*simplelru.LRU[string, remembered[V]]{}
		}
		m.accounts[account] = values
	}
	if earlier, found := values.Get(key); found {
		return earlier.value, false
	}
	values.Add(key, remembered[V]{value, time.AfterFunc(lifetime, func() { m.forget(account, key) })})
	return value, true
}

func (m *memory[V]) get(account, key string) (value V, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if values := m.accounts[account]; values != nil {
		entry, found := values.Peek(key)
		return entry.value, found
	}
	return value, false
}

// forget reports whether there was a value, which is true for only one of several callers.
func (m *memory[V]) forget(account, key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := m.accounts[account]
	if values == nil || !values.Remove(key) {
		return false
	}
	if values.Len() == 0 {
		delete(m.accounts, account)
	}
	return true
}
