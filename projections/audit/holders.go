package audit

import (
	"hash/maphash"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/ledger"
)

// seenWords is the size of the filter of keys, 16 MiB. A fuller filter only costs more look-ups.
const seenWords = 1 << 21

// keyHolders is the ledger as it is at the event being checked: the rebuilt one, plus this batch's changes.
type keyHolders struct {
	ledger *ledger.Ledger
	recent map[domain.LedgerKey]domain.LedgerEntry
	// seen is a Bloom filter of every key so far. Nearly every key is new, and this says so without the disk.
	seen []uint64
	seed maphash.Seed
}

func newKeyHolders(l *ledger.Ledger) *keyHolders {
	return &keyHolders{l, map[domain.LedgerKey]domain.LedgerEntry{}, make([]uint64, seenWords), maphash.MakeSeed()}
}

// beginBatch forgets the changes that the ledger now has.
func (k *keyHolders) beginBatch() { clear(k.recent) }

func (k *keyHolders) place(key domain.LedgerKey) (word *uint64, bits uint64) {
	hash := maphash.Comparable(k.seed, key)
	return &k.seen[hash%seenWords], 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63)
}

func (k *keyHolders) apply(e *domain.Event) {
	if key, entry, changes := domain.LedgerChange(e); changes {
		k.recent[key] = entry
		word, bits := k.place(key)
		*word |= bits
	}
}

// holder returns the entry that holds a key, or the zero one.
func (k *keyHolders) holder(handle, digest string, now time.Time) (entry domain.LedgerEntry, err error) {
	key := domain.LedgerKey{Handle: handle, Key: digest}
	if word, bits := k.place(key); digest == "" || *word&bits != bits {
		return entry, nil
	}
	entry, found := k.recent[key]
	if !found {
		entry, err = k.ledger.Entry(key)
	}
	if !entry.Holds(now) {
		return domain.LedgerEntry{}, err
	}
	return entry, err
}
