// Package storage is the packages' key-value storage: serialisable transactions over a Backend, which
// holds what is durable.
package storage

import (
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

// Backend reads what is durable.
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
	sp.idleBytes = sp.keyBytes + sp.index.Len()*entryOverhead + spaceOverhead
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
	return Usage{Keys: sp.index.Len(), Bytes: sp.used, QuotaBytes: QuotaBytes}, nil
}

// Clear is for a package whose rows are being deleted from the backend. Its transactions become Void.
func (s *Store) Clear(packageID string) {
	s.clearedAt.Add(packageID, s.clears.Add(1))
	sp := s.enter(packageID)
	defer s.close(sp)
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.index.Clear()
	sp.loaded, sp.unsynced, sp.keyBytes, sp.used = true, nil, 0, 0
}
