package eventstore

import (
	"errors"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Shredding destroys some kept rows before their time, and leaves their neighbours. The rows are deleted at once, and
// their chunks and their package are marked. The next pass of Erase then
//
//  1. seals what is left of each marked chunk under a new chunk key;
//  2. seals all of the package's chunk keys under a new package key, and forgets the old one;
//  3. destroys the key of the erasable row that held the old one, as it does for any.
//
// After that no key opens the old chunk keys, and so none opens what Pebble has left of the rows. The work is a chunk
// for each row and a few bytes for each chunk of the package, not all that the package has kept. A mark goes only in
// the batch that completes its step, so a pass that a crash cuts short is taken up by the next.

// The marks are in ShredTable: for each package, those of its chunks, one for a key that is half replaced, and its own.
func chunkMarks(pkg string) kv.Key     { return kv.ShredTable.Key().Text(pkg).Bytes('c') }
func unfinishedMark(pkg string) kv.Key { return kv.ShredTable.Key().Text(pkg).Bytes('k') }
func packageMark(pkg string) kv.Key    { return kv.ShredTable.Key().Text(pkg).Bytes('p') }

// Shredding is what is to be destroyed of one package's runs. The zero value has nothing.
type Shredding struct {
	pkg          string
	rows, chunks []kv.Key
}

// PlanShredding adds all that is kept of a RunFinished. It reads, so that the writer does not have to.
func (v *Vault) PlanShredding(s *Shredding, run *domain.Event) error {
	s.pkg = run.Data.(*domain.RunFinished).Package
	for kind := range keptKinds {
		_, key, _ := keptRow(run, kind)
		_, err := v.rows.View(key, func(value []byte) error {
			s.rows, s.chunks = append(s.rows, key), append(s.chunks, splitRow(key, value).chunk)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Shred deletes the rows. They count toward the quota until their keys are replaced.
func (tx *Tx) Shred(s *Shredding) {
	if s.pkg == "" {
		return
	}
	for i, row := range s.rows {
		tx.Rows().Delete(row)
		tx.Rows().Set(chunkMarks(s.pkg).Bytes(s.chunks[i]...), nil)
	}
	// Even with no row: one that was evicted may have left its bytes, and those of its chunk's key.
	tx.Rows().Set(packageMark(s.pkg), nil)
}

// rekeyShredded does the first two steps for each package that is marked.
func (s *Store) rekeyShredded() (faults error) {
	for from := kv.ShredTable.Key(); ; {
		mark, err := s.firstKey(from, kv.ShredTable.Key().End())
		if mark == nil || errors.Is(faults, ErrClosed) {
			return errors.Join(faults, err)
		}
		pkg, _ := mark[1:].CutText()
		faults, from = errors.Join(faults, s.rekeyPackage(pkg)), packageMark(pkg).End()
	}
}

func (s *Store) firstKey(from, to kv.Key) (first kv.Key, err error) {
	err = s.Rows.Scan(from, to, func(key kv.Key, _ []byte) bool {
		first = slices.Clone(key)
		return false
	})
	return first, err
}

// onChunks runs a step on the writer, when every chunk of a package is closed and can be read. For a package that has
// been removed, whose key has gone with it, it drops the marks instead.
func (s *Store) onChunks(pkg string, step func(*Tx, *packageUsage, packageKeys) error) error {
	select {
	case <-s.stop:
		return ErrClosed
	default:
	}
	var failure error
	err := s.write(func(tx *Tx) {
		p := s.usage.packages[pkg]
		if p == nil {
			tx.Rows().DeleteRange(chunkMarks(pkg), packageMark(pkg).End())
			return
		}
		p.kept.storeChunks(tx.Rows())
		p.kept.open = nil
		tx.Commit()
		var keys packageKeys
		if keys, failure = p.kept.keys(tx, pkg); failure == nil {
			failure = step(tx, p, keys)
		}
	})
	return errors.Join(err, failure)
}

func (s *Store) rekeyPackage(pkg string) error {
	for marks := spanUnder(chunkMarks(pkg)); ; {
		mark, err := s.firstKey(marks.from, marks.to)
		if err != nil {
			return err
		}
		if mark == nil {
			return s.replacePackageKey(pkg)
		}
		err = s.onChunks(pkg, func(tx *Tx, p *packageUsage, keys packageKeys) error {
			return s.rekeyChunk(tx, p, keys, mark)
		})
		if err != nil {
			return err
		}
		marks.from = mark.End()
	}
}

// rekeyChunk seals the rows that are left of a marked chunk under a new key, and counts them again.
func (s *Store) rekeyChunk(tx *Tx, p *packageUsage, keys packageKeys, mark kv.Key) error {
	chunkRow := mark[len(chunkMarks(p.id)):]
	value, exists, err := s.Rows.Get(chunkRow)
	if err != nil {
		return err
	}
	if !exists { // it has expired or been evicted
		tx.Rows().Delete(mark)
		return nil
	}
	old := decodeChunk(chunkRow, value)
	oldKey, _ := keys.open(old) // without it no row opens, and none is wanted
	fresh := &openChunk{chunk: old}
	sealerHour, hourKey := s.Vault.hours.key(old.hour)
	fresh.bytes, fresh.sealerHour, fresh.sealer = 0, sealerHour, keptSealer(hourKey, keys.giveNewKey(&fresh.chunk))
	// Nothing is written until all has been read, since the rows and their key must change together.
	var rows [][2][]byte
	inHour := old.key(kv.KeptTable).Number(uint64(old.hour))
	err = s.Rows.Scan(inHour.Number(old.first), inHour.Number(old.last+1), func(key kv.Key, value []byte) bool {
		if plain, found, _ := s.Vault.openRow(key, splitRow(key, value), oldKey); found {
			value = fresh.sealRow(key, plain)
			rows = append(rows, [2][]byte{slices.Clone(key), value})
		}
		fresh.bytes += int64(len(key) + len(value))
		return true
	})
	if err != nil {
		return err
	}
	for _, row := range rows {
		tx.Rows().Set(row[0], row[1])
	}
	if fresh.bytes > 0 {
		fresh.put(tx.Rows())
	} else {
		tx.Rows().Delete(chunkRow)
	}
	s.usage.charge(p, old.usage(fresh.bytes-old.bytes))
	tx.Rows().Delete(mark)
	return nil
}

// replacePackageKey seals every chunk key of a package under a new key. The old ones are kept beside it until then.
func (s *Store) replacePackageKey(pkg string) error {
	err := s.onChunks(pkg, func(tx *Tx, p *packageUsage, keys packageKeys) error {
		p.kept.setKeys(tx, pkg, append(newKey(), keys...))
		// What is shredded from here on marks the package again, for the next pass.
		tx.Rows().Delete(packageMark(pkg))
		tx.Rows().Set(unfinishedMark(pkg), nil)
		return nil
	})
	for left, more := spanUnder(kv.ChunkTable.Key().Text(pkg)), true; more && err == nil; {
		more = false
		err = s.onChunks(pkg, func(tx *Tx, p *packageUsage, keys packageKeys) error {
			done := 0
			err := eachChunk(s.Rows, left.from, left.to, func(c chunk) bool {
				if key, err := keys.open(c); err == nil {
					keys.seal(&c, key)
					c.put(tx.Rows())
				}
				done++
				left.from, more = c.row().End(), done == resealRows
				return !more
			})
			if err == nil && !more {
				p.kept.setKeys(tx, pkg, keys[:keySize])
				tx.Rows().Delete(unfinishedMark(pkg))
			}
			return err
		})
	}
	return err
}
