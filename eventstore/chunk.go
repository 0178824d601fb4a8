package eventstore

import (
	"encoding/binary"
	"slices"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// chunkBytes is the size at which a chunk takes no more rows.
const chunkBytes = 256 << 10

// chunk is a stretch of a series within one hour. Its row says how large it is, so that kept rows are deleted and
// discounted a chunk at a time without being read. It also has the chunk's key, sealed with that of the package:
//
//	the series' key in ChunkTable, hour, first position → last position, bytes, sealed key
type chunk struct {
	series
	hour        uint32
	first, last uint64
	bytes       int64
	sealedKey   []byte
}

func (c chunk) row() kv.Key { return c.key(kv.ChunkTable).Number(uint64(c.hour), c.first) }

// eachChunk visits the chunks with from <= key < to, in order, for as long as visit returns true.
func eachChunk(rows kv.Rows, from, to kv.Key, visit func(chunk) bool) error {
	return rows.Scan(from, to, func(key kv.Key, value []byte) bool {
		return visit(decodeChunk(key, value))
	})
}

func decodeChunk(key, value kv.Key) chunk {
	pkg, rest := key[1:].CutText()
	hour, _ := rest[2:].CutNumber()
	last, value := value.CutNumber()
	size, sealedKey := value.CutNumber()
	in := series{pkg, KeptKind(rest[1]), rest[0] == 'd'}
	return chunk{in, uint32(hour), key.LastNumber(), last, int64(size), slices.Clone(sealedKey)}
}

func (c chunk) put(batch kv.Batch) {
	value := binary.BigEndian.AppendUint64(make([]byte, 0, 16+len(c.sealedKey)), c.last)
	batch.Set(c.row(), append(binary.BigEndian.AppendUint64(value, uint64(c.bytes)), c.sealedKey...))
}

// openChunk is the chunk to which a series is adding rows.
type openChunk struct {
	chunk
	changed bool
	// sealerHour is the chunk's hour, unless the key of that had been destroyed.
	sealerHour uint32
	sealer     sealer
}

func (c *openChunk) store(batch kv.Batch) {
	if c.changed {
		c.put(batch)
		c.changed = false
	}
}

// keptWriter is what the writer remembers of a package's kept rows.
type keptWriter struct {
	packageKeys packageKeys
	open        []*openChunk // at most one of each series
}

// chunkFor returns the chunk for the row of the run at a position.
func (w *keptWriter) chunkFor(tx *Tx, in series, hour uint32, position uint64) (*openChunk, error) {
	for _, c := range w.open {
		if c.series == in && c.hour == hour && c.bytes < chunkBytes {
			return c, nil
		}
	}
	keys, err := w.keys(tx, in.pkg)
	if err != nil {
		return nil, err
	}
	w.close(tx.Rows(), in)
	c := &openChunk{chunk: chunk{series: in, hour: hour, first: position}}
	sealerHour, hourKey := tx.store.Vault.hours.key(hour)
	c.sealerHour, c.sealer = sealerHour, keptSealer(hourKey, keys.giveNewKey(&c.chunk))
	w.open = append(w.open, c)
	return c, nil
}

// keys returns the package's keys, and makes the first if need be.
func (w *keptWriter) keys(tx *Tx, pkg string) (packageKeys, error) {
	if w.packageKeys != nil {
		return w.packageKeys, nil
	}
	keys, found, err := tx.store.Vault.getErasable(packageKeyRow(pkg))
	if w.packageKeys = keys; !found && err == nil {
		w.setKeys(tx, pkg, newKey())
	}
	return w.packageKeys, err
}

func (w *keptWriter) setKeys(tx *Tx, pkg string, keys packageKeys) {
	w.packageKeys = keys
	tx.putErasable(packageKeyRow(pkg), keys)
}

// close ends a series' open chunk, if it has one.
func (w *keptWriter) close(batch kv.Batch, in series) {
	if i := slices.IndexFunc(w.open, func(c *openChunk) bool { return c.series == in }); i >= 0 {
		w.open[i].store(batch)
		w.open = slices.Delete(w.open, i, i+1)
	}
}

func (w *keptWriter) storeChunks(batch kv.Batch) {
	for _, c := range w.open {
		c.store(batch)
	}
}
