package eventstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// migrationRows is how many rows one batch of a migration moves.
const migrationRows = 4096

// migrate brings the data of an earlier format up to this one. The new number is written first, so that an older
// Hookwell refuses the directory, and each batch moves whole rows, so that the next start goes on after a crash.
func (s *Store) migrate() error {
	path := s.options.FS.PathJoin(s.options.Dir, formatFile)
	text, err := readFile(s.options.FS, path)
	if err == nil && !bytes.Equal(text, formatText()) {
		err = writeFile(s.options.FS, path, formatText())
	}
	if err != nil {
		return err
	}
	err = errors.Join(s.migrateQueue(erasableKey("ready"), false), s.migrateQueue(erasableKey("delayed"), true))
	if err != nil {
		return err
	}
	return s.migrateUsage()
}

// migrateQueue makes entries of format 1's queue. A row of that holds the delivery's position in eight bytes, its
// attempt, version and size in four each, and the body's key. The key of a delayed row begins with its time.
func (s *Store) migrateQueue(prefix kv.Key, delayed bool) error {
	for from := prefix; ; {
		var keys, rows [][]byte
		err := s.Vault.scanErasable(from, prefix.End(), func(key kv.Key, row []byte) bool {
			keys, rows = append(keys, bytes.Clone(key)), append(rows, row)
			return len(rows) < migrationRows
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		entries := make([]*Entry, len(rows))
		for i, row := range rows {
			received, err := s.Log.Event(binary.BigEndian.Uint64(row))
			if err != nil {
				return err
			}
			e := NewEntry(received)
			e.Attempt, e.Version = int(binary.BigEndian.Uint32(row[8:])), int(binary.BigEndian.Uint32(row[12:]))
			if e.BodyKey = BodyKey(row[20:]); delayed {
				e.RetryAt = time.UnixMilli(int64(binary.BigEndian.Uint64(keys[i][len(prefix):]))).UTC()
			}
			entries[i] = e
		}
		err = s.Submit(func(tx *Tx) error {
			for i, e := range entries {
				tx.Rows().Delete(keys[i])
				tx.UpdateEntry(e)
			}
			return nil
		})
		if err != nil {
			return err
		}
		from = keys[len(keys)-1]
	}
}
