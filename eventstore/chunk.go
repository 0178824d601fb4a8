package eventstore

import (
	"slices"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// chunkBytes is the size at which a chunk takes no more rows.
const chunkBytes = 256 << 10

// chunk is a stretch of a series within one hour. Its row says how large it is, so that kept rows are deleted and
// discounted a chunk at a time without being read:
//
//	the series' key in ChunkTable, hour, first position → last position, bytes
type chunk struct {
	series
	hour        uint32
	first, last uint64
	bytes       int64
}

func (c chunk) row() kv.Key { return c.key(kv.ChunkTable).Number(uint64(c.hour), c.first) }

// eachChunk visits the chunks with from <= key < to, in order, for as long as visit returns true.
func eachChunk(rows kv.Rows, from, to kv.Key, visit func(chunk) bool) error {
	return rows.Scan(from, to, func(key kv.Key, value []byte) bool {
		pkg, rest := key[1:].CutText()
		hour, _ := rest[2:].CutNumber()
		last, size := kv.Key(value).CutNumber()
		in := series{pkg, KeptKind(rest[1]), rest[0] == 'd'}
		return visit(chunk{in, uint32(hour), key.LastNumber(), last, int64(size.LastNumber())})
	})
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
		batch.Set(c.row(), kv.Key(nil).Number(c.last, uint64(c.bytes)))
		c.changed = false
	}
}

// keptWriter is what the writer remembers of a package's kept rows.
type keptWriter struct {
	packageKey []byte
	open       []*openChunk // at most one of each series
}

// chunkFor returns the chunk for the row of the run at a position.
func (w *keptWriter) chunkFor(tx *Tx, in series, hour uint32, position uint64) (*openChunk, error) {
	for _, c := range w.open {
		if c.series == in && c.hour == hour && c.bytes < chunkBytes {
			return c, nil
		}
	}
	if w.packageKey == nil {
		key, found, err := tx.store.Vault.getErasable(packageKeyRow(in.pkg))
		if err != nil {
			return nil, err
		}
		if !found {
			key = newKey()
			tx.putErasable(packageKeyRow(in.pkg), key)
		}
		w.packageKey = key
	}
	w.close(tx.Rows(), in)
	sealerHour, hourKey := tx.store.Vault.hours.key(hour)
	c := &openChunk{
		chunk:      chunk{series: in, hour: hour, first: position},
		sealerHour: sealerHour, sealer: keptSealer(hourKey, w.packageKey),
	}
	w.open = append(w.open, c)
	return c, nil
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
