package storage

import (
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

// Batch is where a transaction's changes are on their way to the disk.
type Batch interface {
	// Wait returns once they are durable.
	Wait()
}

// space is one package's storage. The backend cannot keep keys in order, as it cannot read them, so the
// order is kept here.
type space struct {
	id        string
	users     int // under Store.mu
	idleBytes int // likewise

	locks locks

	mu     sync.Mutex
	loaded bool
	// index has the size of each committed key's value.
	index btree.Map[string, int]
	// unsynced has each key's last change, until the backend has it. latest is the batch of the last of all.
	unsynced map[string]*Change
	latest   Batch
	keyBytes int
	used     int
	reserved int // growth promised to open transactions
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
	for _, entry := range entries {
		sp.index.Set(entry.Key, entry.Size)
		sp.count(1, entry)
	}
	sp.loaded = true
	return nil
}

func (sp *space) count(sign int, e Entry) {
	sp.used += sign * e.cost()
	sp.keyBytes += sign * len(e.Key)
}

// size returns that of a committed key's value, or -1 if there is none.
func (sp *space) size(key string) int {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if size, found := sp.index.Get(key); found {
		return size
	}
	return -1
}

// value returns that of a committed key, whose lock the caller holds.
func (sp *space) value(backend Backend, key string) (value []byte, found bool, err error) {
	sp.mu.Lock()
	_, found = sp.index.Get(key)
	change := sp.unsynced[key]
	sp.mu.Unlock()
	switch {
	case !found:
		return nil, false, nil
	case change != nil:
		return change.Value, true, nil
	}
	value, err = backend.Value(sp.id, key)
	return value, err == nil, err
}

// keys returns up to limit committed keys that have the prefix and come after a key.
func (sp *space) keys(prefix, after string, limit int) []string {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	keys := []string{}
	sp.index.Ascend(max(prefix, after), func(key string, _ int) bool {
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		if key != after {
			keys = append(keys, key)
		}
		return len(keys) < limit
	})
	return keys
}

// reserve changes a transaction's promised growth. Room that it frees is nobody else's until it commits.
func (sp *space) reserve(oldGrowth, newGrowth, limit int) bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	more := max(newGrowth, 0) - max(oldGrowth, 0)
	if more > 0 && sp.used+sp.reserved+more > limit {
		return false
	}
	sp.reserved += more
	return true
}

// settle ends a transaction's reservation, and records the changes that it has put in a batch.
func (sp *space) settle(growth int, committed []Change, in Batch) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.reserved -= max(growth, 0)
	for i, change := range committed {
		if size, existed := sp.index.Get(change.Key); existed {
			sp.count(-1, Entry{change.Key, size})
		}
		if change.Delete {
			sp.index.Delete(change.Key)
		} else {
			sp.index.Set(change.Key, len(change.Value))
			sp.count(1, Entry{change.Key, len(change.Value)})
		}
		if sp.unsynced == nil {
			sp.unsynced = map[string]*Change{}
		}
		sp.unsynced[change.Key], sp.latest = &committed[i], in
	}
}

// synced forgets changes that the backend now has.
func (sp *space) synced(changes []Change) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	for i, change := range changes {
		if sp.unsynced[change.Key] == &changes[i] {
			delete(sp.unsynced, change.Key)
		}
	}
	if len(sp.unsynced) == 0 {
		sp.unsynced, sp.latest = nil, nil
	}
}

func (sp *space) latestBatch() Batch {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return sp.latest
}
