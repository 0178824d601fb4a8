// Package tree keeps the Merkle tree of RFC 6962 over the log, and signs its checkpoints. Leaf n is the line
// of the event at position n+1.
//
// The tree is a projection, so it is off the path of an answer, and it hashes each event as the writer
// appended it: a line that is changed on the disk afterwards no longer matches. It stores two or three rows
// for each tile of 256 events, and makes the hashes inside a tile from the lines when a proof needs them.
package tree

import (
	"bytes"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

const (
	tileLevel = 8
	tileSize  = 1 << tileLevel
)

// frontierKey holds the size and the frontier, printsKey a tile's prints so far, and nodeKey a whole subtree's hash.
func frontierKey() kv.Key          { return kv.TreeTable.Key().Bytes('f') }
func printsKey(tile uint64) kv.Key { return kv.TreeTable.Key().Bytes('p').Number(tile) }
func nodeKey(level int, n uint64) kv.Key {
	return kv.TreeTable.Key().Bytes('n', byte(level)).Number(n)
}

// Tree is the projection. Its rows only grow, so it can be read while it runs.
type Tree struct{ store *eventstore.Store }

// New returns the projection.
func New(store *eventstore.Store) *Tree { return &Tree{store} }

// Name implements eventstore.Projection.
func (*Tree) Name() string { return "tree" }

// Version implements eventstore.Projection.
func (*Tree) Version() uint64 { return 1 }

// Table implements eventstore.Projection.
func (*Tree) Table() kv.Table { return kv.TreeTable }

// Apply implements eventstore.Projection.
func (t *Tree) Apply(batch kv.Batch, events []*domain.Event) error {
	f, err := t.Frontier()
	if err != nil {
		return err
	}
	prints, _, err := t.store.Rows.Get(printsKey(f.Size / tileSize))
	if err != nil {
		return err
	}
	keep := func(level int, hash tlog.Hash) {
		if level >= tileLevel {
			batch.Set(nodeKey(level, f.Size>>level), hash[:])
		}
	}
	for i, e := range events {
		leaf := tlog.RecordHash(e.Line)
		prints = append(prints, leaf[:PrintSize]...)
		f.Append(leaf, keep)
		if f.Size%tileSize == 0 || i == len(events)-1 {
			batch.Set(printsKey((f.Size-1)/tileSize), prints)
			prints = prints[:0]
		}
	}
	batch.Set(frontierKey(), kv.Key(nil).Number(f.Size).Bytes(f.Bytes()...))
	return nil
}

// Tampered returns the error for a log or tree that is not what was written.
func Tampered(format string, args ...any) error {
	return domain.Errorf(domain.CodeConflict, "the data directory has been changed or damaged: "+format, args...)
}

// Frontier returns the right edge of the tree as it is stored.
func (t *Tree) Frontier() (Frontier, error) {
	value, found, err := t.store.Rows.Get(frontierKey())
	if !found {
		return Frontier{}, err
	}
	if len(value) >= 8 {
		if f, ok := ParseFrontier(kv.Key(value).CutNumber()); ok {
			return f, nil
		}
	}
	return Frontier{}, Tampered("the tree's head cannot be read")
}

// FrontierAt returns the right edge of the tree as it was at an earlier size.
func (t *Tree) FrontierAt(size uint64) (Frontier, error) {
	f := Frontier{Size: size}
	for left := size; left != 0; {
		level := bits.Len64(left) - 1
		hash, err := t.subtree(level, (size-left)>>level)
		if err != nil {
			return f, err
		}
		f.Hashes, left = append(f.Hashes, hash), left-1<<level
	}
	return f, nil
}

// ReadHashes implements tlog.HashReader.
func (t *Tree) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	hashes = make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		if hashes[i], err = t.subtree(level, uint64(n)); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

func (t *Tree) subtree(level int, n uint64) (tlog.Hash, error) {
	if level < tileLevel {
		var f Frontier
		err := t.Lines(n<<level+1, (n+1)<<level, func(_ []byte, leaf tlog.Hash) error {
			f.Append(leaf, nil)
			return nil
		})
		return f.Root().Hash, err
	}
	value, _, err := t.store.Rows.Get(nodeKey(level, n))
	if err != nil {
		return tlog.Hash{}, err
	}
	if len(value) != tlog.HashSize {
		return tlog.Hash{}, Tampered("the tree lacks the hash of events %d to %d", n<<level+1, (n+1)<<level)
	}
	return tlog.Hash(value), nil
}

// Lines lends visit the line and hash of each event from first to last, which the tree must have applied.
// It fails at the first that is missing, or is not the one that the tree hashed.
func (t *Tree) Lines(first, last uint64, visit func(line []byte, leaf tlog.Hash) error) error {
	// A tile at a time, so that a slow visit holds no iterator open for long.
	for next := first; next <= last; {
		tile := (next - 1) / tileSize
		prints, _, err := t.store.Rows.Get(printsKey(tile))
		if err != nil {
			return err
		}
		end := min(last, (tile+1)*tileSize)
		var failure error
		err = t.store.Log.StoredLines(next, end, func(position uint64, line []byte) bool {
			if position != next {
				return false
			}
			leaf, at := tlog.RecordHash(line), int((position-1)%tileSize)*PrintSize
			if len(prints) < at || !bytes.HasPrefix(prints[at:], leaf[:PrintSize]) {
				failure = Tampered("event %d is not the one that was written", position)
			} else {
				failure = visit(line, leaf)
			}
			next++
			return failure == nil
		})
		switch {
		case err != nil:
			return err
		case failure != nil:
			return failure
		case next <= end:
			return Tampered("event %d is missing from the log", next)
		}
	}
	return nil
}
