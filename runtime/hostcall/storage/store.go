// Package storage is the packages' key-value storage: serialisable transactions over a Backend, which
// holds what has been committed.
package storage

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// The limits of storage.
const (
	MaxKeyBytes   = 512
	MaxValueBytes = 1 << 20
	// QuotaBytes bounds a package's keys and values, with EntryBytes added for each key.
	QuotaBytes = 64 << 20
	EntryBytes = 128
	// MaxWriteBytes bounds what one run writes, since that is committed in one batch.
	MaxWriteBytes     = 8 << 20
	MaxKeysPerRun     = 10_000
	MaxPrefixesPerRun = 100
	MaxListKeys       = 1000

	// maxIdleIndexBytes bounds the indexes kept in memory for packages that no run is using.
	maxIdleIndexBytes = 64 << 20
	// maxRememberedClears is far more packages than are removed in the time of one run.
	maxRememberedClears = 4096
)

// Entry is a stored key and the size of its value.
type Entry struct {
	Key  string
	Size int
}

func (e Entry) cost() int { return len(e.Key) + e.Size + EntryBytes }

// Backend reads what has been committed.
type Backend interface {
	// Entries returns all of a package's keys, in any order.
	Entries(packageID string) ([]Entry, error)
	// Value returns the value of a key that exists.
	Value(packageID, key string) ([]byte, error)
}

// Usage is how much of its quota a package uses.
type Usage struct {
	Keys       int `json:"keys"`
	Bytes      int `json:"bytes"`
	QuotaBytes int `json:"quota_bytes"`
}

// Store hands out transactions. All writes to its Backend must come from them.
type Store struct {
	backend   Backend
	clears    atomic.Uint64
	clearedAt *lru.Cache[string, uint64] // the count of clears at each package's last

	mu        sync.Mutex
	spaces    map[string]*space
	idleBytes int
}

// New returns a Store over backend.
func New(backend Backend) *Store {
	clearedAt, _ := lru.New[string, uint64](maxRememberedClears)
	return &Store{backend: backend, clearedAt: clearedAt, spaces: map[string]*space{}}
}

// space is one package's storage. The backend cannot keep keys in order, as it cannot read them, so the
// order is kept here.
type space struct {
	id        string
	users     int // under Store.mu
	idleBytes int // likewise

	locks locks

	mu       sync.Mutex
	loaded   bool
	index    []Entry // by key
	keyBytes int
	used     int
	reserved int // growth promised to open transactions
}

func (s *Store) enter(packageID string) *space {
	s.mu.Lock()
	defer s.mu.Unlock()
	sp := s.spaces[packageID]
	if sp == nil {
		sp = &space{id: packageID}
		s.spaces[packageID] = sp
	}
	s.idleBytes -= sp.idleBytes
	sp.users, sp.idleBytes = sp.users+1, 0
	return sp
}

// open returns a package's space, loaded. It must be closed, unless there is an error.
func (s *Store) open(packageID string) (*space, error) {
	sp := s.enter(packageID)
	if err := sp.load(s.backend); err != nil {
		s.close(sp)
		return nil, err
	}
	return sp, nil
}

func (s *Store) close(sp *space) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sp.users--; sp.users > 0 {
		return
	}
	const entryOverhead, spaceOverhead = 32, 1024
	sp.idleBytes = sp.keyBytes + len(sp.index)*entryOverhead + spaceOverhead
	s.idleBytes += sp.idleBytes
	for id, other := range s.spaces {
		if s.idleBytes <= maxIdleIndexBytes {
			break
		}
		if other.users == 0 && other != sp {
			s.idleBytes -= other.idleBytes
			delete(s.spaces, id)
		}
	}
}

// Usage reports what a package has committed.
func (s *Store) Usage(packageID string) (Usage, error) {
	sp, err := s.open(packageID)
	if err != nil {
		return Usage{}, err
	}
	defer s.close(sp)
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return Usage{Keys: len(sp.index), Bytes: sp.used, QuotaBytes: QuotaBytes}, nil
}

// Clear is for a package whose rows are being deleted from the backend. Its transactions become Void.
func (s *Store) Clear(packageID string) {
	s.clearedAt.Add(packageID, s.clears.Add(1))
	sp := s.enter(packageID)
	defer s.close(sp)
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.loaded, sp.index, sp.keyBytes, sp.used = true, nil, 0, 0
}

func (sp *space) load(backend Backend) error {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if sp.loaded {
		return nil
	}
	entries, err := backend.Entries(sp.id)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	for _, entry := range entries {
		sp.used += entry.cost()
		sp.keyBytes += len(entry.Key)
	}
	sp.index, sp.loaded = entries, true
	return nil
}

// find needs sp.mu.
func (sp *space) find(key string) (int, bool) {
	return slices.BinarySearchFunc(sp.index, key, func(e Entry, key string) int { return strings.Compare(e.Key, key) })
}

// cost returns what a committed key counts for, and 0 if there is none.
func (sp *space) cost(key string) int {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if i, ok := sp.find(key); ok {
		return sp.index[i].cost()
	}
	return 0
}

// keys returns up to limit committed keys that have the prefix and come after a key.
func (sp *space) keys(prefix, after string, limit int) []string {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	keys := []string{}
	i, _ := sp.find(max(prefix, after))
	for ; i < len(sp.index) && len(keys) < limit && strings.HasPrefix(sp.index[i].Key, prefix); i++ {
		if sp.index[i].Key != after {
			keys = append(keys, sp.index[i].Key)
		}
	}
	return keys
}

// reserve changes a transaction's promised growth. Room that it frees is nobody else's until it commits.
func (sp *space) reserve(oldGrowth, newGrowth int) bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	more := max(newGrowth, 0) - max(oldGrowth, 0)
	if more > 0 && sp.used+sp.reserved+more > QuotaBytes {
		return false
	}
	sp.reserved += more
	return true
}

// settle ends a transaction's reservation and records the changes that were committed.
func (sp *space) settle(growth int, committed []Change) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.reserved -= max(growth, 0)
	for _, change := range committed {
		i, exists := sp.find(change.Key)
		if exists {
			sp.used -= sp.index[i].cost()
		}
		sp.used += change.cost()
		switch {
		case exists && change.Delete:
			sp.index = slices.Delete(sp.index, i, i+1)
			sp.keyBytes -= len(change.Key)
		case exists:
			sp.index[i].Size = len(change.Value)
		case !change.Delete:
			sp.index = slices.Insert(sp.index, i, Entry{change.Key, len(change.Value)})
			sp.keyBytes += len(change.Key)
		}
	}
}
