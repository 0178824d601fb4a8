package eventstore

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// span is the keys with from <= key < to.
type span struct{ from, to kv.Key }

func spanUnder(prefix kv.Key) span { return span{prefix, prefix.End()} }

// dropThrough deletes a series' rows up to the end of a chunk, and returns where they were.
func (s *Store) dropThrough(last chunk) (dropped span, err error) {
	chunks, rows := span{last.key(kv.ChunkTable), last.row().End()}, last.key(kv.KeptTable)
	dropped = span{rows, rows}
	err = s.Submit(func(tx *Tx) error {
		p := s.usage.packages[last.pkg]
		if p == nil {
			return nil
		}
		// The chunk may have grown since it was chosen, even in this batch.
		tx.Commit()
		var bytes int64
		err := eachChunk(s.Rows, chunks.from, chunks.to, func(c chunk) bool {
			bytes, dropped.to = bytes+c.bytes, rows.Number(uint64(c.hour), c.last+1)
			return true
		})
		if err != nil || bytes == 0 {
			return err
		}
		p.kept.close(tx.Rows(), last.series)
		tx.Rows().DeleteRange(chunks.from, chunks.to)
		tx.Rows().DeleteRange(dropped.from, dropped.to)
		s.usage.charge(p, last.usage(-bytes))
		return nil
	})
	return dropped, err
}

// expireKept deletes the kept rows of the hours before one.
func (s *Store) expireKept(before uint32) error {
	// Each turn of the loop reads a series as far as it has expired, and skips the rest of it.
	for from := kv.ChunkTable.Key(); ; {
		var first, expired *chunk
		err := eachChunk(s.Rows, from, kv.ChunkTable.Key().End(), func(c chunk) bool {
			if first = cmp.Or(first, &c); c.series != first.series || c.hour >= before {
				return false
			}
			expired = &c
			return true
		})
		if err == nil && expired != nil {
			_, err = s.dropThrough(*expired)
		}
		if err != nil || first == nil {
			return err
		}
		from = first.key(kv.ChunkTable).End()
	}
}

// eviction is what an account has too much, and the packages that it may be taken from.
type eviction struct {
	bytes    int64
	packages []string
}

// evict deletes the oldest results and logs of delivered runs from each account that is near its quota, and returns
// where they were.
func (s *Store) evict() (freed []span, err error) {
	due := map[*accountUsage]*eviction{}
	err = s.Submit(func(tx *Tx) error {
		for _, a := range s.usage.accounts {
			if bytes := tx.excess(a); bytes > 0 {
				due[a] = &eviction{bytes: bytes}
			}
		}
		if len(due) == 0 {
			return nil
		}
		for _, p := range s.usage.packages {
			if e := due[p.owner]; e != nil && p.Disk.Delivered > 0 {
				e.packages = append(e.packages, p.id)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, e := range due {
		lasts, err := s.oldestChunks(e)
		if err != nil {
			return freed, err
		}
		for _, last := range lasts {
			dropped, err := s.dropThrough(last)
			if err != nil {
				return freed, err
			}
			freed = append(freed, dropped)
		}
	}
	return freed, nil
}

// oldestChunks chooses the oldest chunks that make up an eviction's bytes, and returns the last of each series.
func (s *Store) oldestChunks(e *eviction) (map[series]chunk, error) {
	var oldest []chunk
	for _, pkg := range e.packages {
		for _, kind := range evictableKinds {
			all, left := spanUnder(series{pkg, kind, true}.key(kv.ChunkTable)), e.bytes
			err := eachChunk(s.Rows, all.from, all.to, func(c chunk) bool {
				oldest, left = append(oldest, c), left-c.bytes
				return left > 0
			})
			if err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(oldest, func(a, b chunk) int { return cmp.Compare(a.last, b.last) })
	lasts, left := map[series]chunk{}, e.bytes
	for _, c := range oldest {
		if left <= 0 {
			break
		}
		lasts[c.series], left = c, left-c.bytes
	}
	return lasts, nil
}

// thoroughTime is how long after a removal the store rewrites the files that the package had a part of.
const thoroughTime = 10 * time.Minute

// erasePackage deletes what was kept of a package that the batch removes. Its modules go soon after.
func (tx *Tx) erasePackage(pkg string) {
	kept, chunks := spanUnder(kv.KeptTable.Key().Text(pkg)), spanUnder(kv.ChunkTable.Key().Text(pkg))
	tx.Rows().DeleteRange(kept.from, kept.to)
	tx.Rows().DeleteRange(chunks.from, chunks.to)
	tx.Rows().Delete(packageKeyRow(pkg))
	tx.OnDurable(func() {
		tx.store.reclaimer.modulesInDoubt.Store(true)
		tx.store.Disk.thoroughUntil.Store(time.Now().Add(thoroughTime).UnixNano())
		tx.store.compactSoon(kept, spanUnder(storageKey(pkg)))
	})
}
