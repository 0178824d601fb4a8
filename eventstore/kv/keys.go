// Package kv is Pebble's keys, rows and batches. Only the stores and the projections see them: all that is above
// those uses their typed methods.
package kv

import (
	"bytes"
	"encoding/binary"
)

// Table is the first byte of a Pebble key. Every table is listed here, so that none is taken twice.
type Table byte

// The log, and the vault beside it. These are the data: they cannot be made again.
const (
	LogTable      Table = 'e' // position → the event's line
	BodyTable     Table = 'b' // delivery → its payload, under a key of its own
	ErasableTable Table = 'v' // credentials and queue entries, under a key that is often replaced
	KeptTable     Table = 'k' // what is kept of runs, under a key of its chunk and the hour in which it expires
	ChunkTable    Table = 'c' // the sizes and keys of stretches of kept rows
	ShredTable    Table = 'z' // the chunks and packages whose keys are to be replaced, since kept rows were shredded
	OldKeptTable  Table = 'x' // format 1's kept rows, until they have been migrated
	UsageTable    Table = 'u' // what each account and package has on the disk
	ModuleTable   Table = 'm' // which packages use which modules
	StorageTable  Table = 's' // packages' storage, under a permanent key
	SignedTable   Table = 'g' // one row: the last checkpoint that was signed
	WriterTable   Table = 'w' // the count of commits without events, and where the events' times step back
)

// The projections. Each can be dropped and rebuilt from the log.
const (
	PositionTable Table = 'P' // projection → the last position that it has applied, and its version
	CatalogTable  Table = 'C'
	HistoryTable  Table = 'H'
	LedgerTable   Table = 'L'
	RateTable     Table = 'R'
	TreeTable     Table = 'T'
	CheckerTable  Table = 'A' // only in the scratch store of a replay
)

// Key is a Pebble key, built from parts so that keys sort by part. Adding a part never changes the
// key that it is added to.
type Key []byte

// Key returns the prefix of all the table's keys.
func (t Table) Key() Key { return Key{byte(t)} }

// Text adds parts that hold no zero byte.
func (k Key) Text(parts ...string) Key {
	size := len(parts)
	for _, part := range parts {
		size += len(part)
	}
	k = k.grown(size)
	for _, part := range parts {
		k = append(append(k, part...), 0)
	}
	return k
}

// Number adds parts of eight bytes each.
func (k Key) Number(parts ...uint64) Key {
	k = k.grown(8 * len(parts))
	for _, part := range parts {
		k = binary.BigEndian.AppendUint64(k, part)
	}
	return k
}

// Bytes adds bytes as they are.
func (k Key) Bytes(b ...byte) Key { return append(k.grown(len(b)), b...) }

func (k Key) grown(by int) Key { return append(make(Key, 0, len(k)+by), k...) }

// End returns the first key after all that begin with k.
func (k Key) End() Key {
	end := k.grown(0)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

// CutText reads a Text part from the front of k.
func (k Key) CutText() (string, Key) {
	text, rest, _ := bytes.Cut(k, []byte{0})
	return string(text), rest
}

// CutNumber reads a Number part from the front of k.
func (k Key) CutNumber() (uint64, Key) { return binary.BigEndian.Uint64(k), k[8:] }

// LastNumber reads a Number part from the end of k.
func (k Key) LastNumber() uint64 { return binary.BigEndian.Uint64(k[len(k)-8:]) }
