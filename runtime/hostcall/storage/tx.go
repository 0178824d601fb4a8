package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Change is a write that a transaction has made.
type Change struct {
	Key    string
	Value  []byte
	Delete bool
	// Replaced is the size of the key's committed value, or -1 if it has none.
	Replaced int
}

func (c Change) cost() int {
	if c.Delete {
		return 0
	}
	return Entry{c.Key, len(c.Value)}.cost()
}

// maxRememberedSpans bounds the locks that a second attempt takes one by one, as against all at once.
const maxRememberedSpans = 16

// promisedGrowth is how much a value may grow in a write that Promise covers.
const promisedGrowth = 4 << 10

// Tx is one attempt at a run. The first touch of a key locks it, reads too: a read, a fetch and a write
// then never have to be repeated. Its methods may be called concurrently, and take turns.
type Tx struct {
	store     *Store
	packageID string
	begunAt   uint64 // the store's count of clears
	// seen is the latest batch that it may have read from. It is outside mu, which a wait for a lock holds.
	seen atomic.Pointer[Batch]

	mu         sync.Mutex
	space      *space // nil until the first touch
	owner      owner
	upFront    []span // to take with the first touch
	retried    bool
	deadlocked bool
	changes    map[string]Change
	written    int
	growth     int
	// promised is reserved beyond growth, for the next write.
	promised int
}

// Begin starts a transaction. It must be ended with Commit, Abort or Retry.
func (s *Store) Begin(packageID string) *Tx {
	return &Tx{store: s, packageID: packageID, begunAt: s.clears.Load()}
}

// Get returns a key's value.
func (t *Tx) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.lock(ctx, span{key: key}); err != nil {
		return nil, false, err
	}
	if change, ok := t.changes[key]; ok {
		return change.Value, !change.Delete, nil
	}
	return t.space.value(t.store.backend, key)
}

// Promise follows a Get of a value of some size. If the transaction's next call is a Set of that key, to a value
// shorter than room, it will succeed at once.
func (t *Tx) Promise(key string, size int) (room int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	room, growth := min(size+promisedGrowth, MaxValueBytes), Entry{key, promisedGrowth}.cost()
	withinLimits := t.space != nil && len(t.changes) < MaxKeysPerRun && t.written+room <= MaxWriteBytes
	// Near the quota, room that is only promised must not be why another run's write is refused.
	if !withinLimits || !t.space.reserve(t.growth+t.promised, t.growth+growth, QuotaBytes-MaxWriteBytes) {
		return 0
	}
	t.promised = growth
	return room
}

// Set gives a key a value, which it keeps and the caller must not change.
func (t *Tx) Set(ctx context.Context, key string, value []byte) error {
	if len(value) > MaxValueBytes {
		return fmt.Errorf("a value may be %d bytes, and this one is %d", MaxValueBytes, len(value))
	}
	_, err := t.write(ctx, Change{Key: key, Value: value})
	return err
}

// Delete removes a key, and reports whether it was there.
func (t *Tx) Delete(ctx context.Context, key string) (found bool, err error) {
	return t.write(ctx, Change{Key: key, Delete: true})
}

func (t *Tx) write(ctx context.Context, change Change) (found bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.lock(ctx, span{key: change.Key}); err != nil {
		return false, err
	}
	earlier, rewritten := t.changes[change.Key]
	oldCost := earlier.cost()
	if change.Replaced = earlier.Replaced; !rewritten {
		if oldCost, change.Replaced = 0, t.space.size(change.Key); change.Replaced >= 0 {
			oldCost = Entry{change.Key, change.Replaced}.cost()
		}
		if len(t.changes) == MaxKeysPerRun {
			return false, errTooManyKeys
		}
	}
	if change.Delete && oldCost == 0 {
		return false, nil
	}
	written := t.written - len(earlier.Value) + len(change.Value)
	if written > MaxWriteBytes {
		return false, fmt.Errorf("a run may write %d MiB", MaxWriteBytes>>20)
	}
	growth := t.growth - oldCost + change.cost()
	if !t.space.reserve(t.growth+t.promised, growth, QuotaBytes) {
		return false, fmt.Errorf("the package's quota of %d MiB is used up", QuotaBytes>>20)
	}
	t.changes[change.Key], t.written, t.growth, t.promised = change, written, growth, 0
	return oldCost > 0, nil
}

// List returns, in byte order, keys that have the prefix and come after a key. A limit of 0 means MaxListKeys.
func (t *Tx) List(ctx context.Context, prefix, after string, limit int) (keys []string, more bool, err error) {
	if limit < 0 {
		return nil, false, errors.New("the limit may not be negative")
	}
	if limit == 0 || limit > MaxListKeys {
		limit = MaxListKeys
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.lock(ctx, span{prefix, true}); err != nil {
		return nil, false, err
	}
	keys = slices.DeleteFunc(t.space.keys(prefix, after, limit+1+len(t.changes)), func(key string) bool {
		_, changed := t.changes[key]
		return changed
	})
	for key, change := range t.changes {
		if !change.Delete && key > after && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys[:min(limit, len(keys))], len(keys) > limit, nil
}

var errTooManyKeys = fmt.Errorf("a run may touch %d keys and list %d prefixes", MaxKeysPerRun, MaxPrefixesPerRun)

func (t *Tx) lock(ctx context.Context, s span) error {
	if len(s.key) > MaxKeyBytes || s.key == "" && !s.prefix {
		return fmt.Errorf("a key must be 1 to %d bytes", MaxKeyBytes)
	}
	return t.take(ctx, s)
}

func (t *Tx) take(ctx context.Context, s span) (err error) {
	if t.deadlocked {
		return ErrDeadlock
	}
	if t.space == nil {
		if t.space, err = t.store.open(t.packageID); err != nil {
			return err
		}
		t.changes = map[string]Change{}
	}
	if t.space.locks.holds(&t.owner, s) {
		return nil
	}
	if s.prefix && t.owner.prefixes >= MaxPrefixesPerRun || !s.prefix && len(t.owner.held)-t.owner.prefixes >= MaxKeysPerRun {
		return errTooManyKeys
	}
	wanted := t.upFront
	if !slices.ContainsFunc(wanted, func(other span) bool { return other.covers(s) }) {
		wanted = append(slices.Clip(wanted), s)
	}
	err = t.space.locks.acquire(ctx, &t.owner, wanted)
	if t.upFront = nil; err != nil {
		t.deadlocked, t.upFront = errors.Is(err, ErrDeadlock), wanted
	}
	if latest := t.space.latestBatch(); latest != nil {
		t.seen.Store(&latest)
	}
	return err
}

// AwaitDurable returns once all that the transaction has read is durable. Until then nothing that it has read may
// leave the process, since a crash would take it back.
func (t *Tx) AwaitDurable() {
	if seen := t.seen.Load(); seen != nil {
		(*seen).Wait()
	}
}

// MarkIrreversible says that the transaction's run has done something that cannot be undone, such as a fetch.
// In a deadlock, others then give way first.
func (t *Tx) MarkIrreversible() { t.owner.irreversible.Store(true) }

// Retry aborts a transaction that others got in the way of, and begins its next attempt. The second attempt takes
// together all that the first touched or waited for. The third takes the whole package, so nothing is in its way.
func (t *Tx) Retry() *Tx {
	t.mu.Lock()
	next := &Tx{store: t.store, packageID: t.packageID, begunAt: t.begunAt, upFront: slices.Concat(t.upFront, t.owner.held), retried: true}
	t.mu.Unlock()
	t.Abort()
	next.owner.irreversible.Store(t.owner.irreversible.Load())
	if t.retried || len(next.upFront) > maxRememberedSpans {
		next.upFront = []span{{prefix: true}}
	}
	return next
}

// Changes returns the writes to commit to the backend.
func (t *Tx) Changes() []Change {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.changes) == 0 || t.Void() {
		return nil
	}
	return slices.Collect(maps.Values(t.changes))
}

// Void reports whether the package's storage has been cleared since the transaction began. Its changes
// must then not be committed.
func (t *Tx) Void() bool {
	at, _ := t.store.clearedAt.Peek(t.packageID)
	return at > t.begunAt
}

// Commit ends a transaction whose Changes have been put in a batch. Its locks are free at once, since whoever takes
// them next commits in that batch or a later one. Call synced once the backend has the changes.
func (t *Tx) Commit(changes []Change, in Batch) (synced func()) {
	sp := t.store.enter(t.packageID) // so that it is not dropped, and loaded again from a backend that is behind
	t.end(changes, in)
	return func() {
		sp.synced(changes)
		t.store.close(sp)
	}
}

// Abort forgets the transaction's writes and frees its locks. It can then be used again, as if new.
func (t *Tx) Abort() { t.end(nil, nil) }

func (t *Tx) end(committed []Change, in Batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.space == nil {
		return
	}
	t.space.settle(t.growth+t.promised, committed, in)
	t.space.locks.release(&t.owner)
	t.store.close(t.space)
	t.space, t.changes, t.written, t.growth, t.promised = nil, nil, 0, 0, 0
}
