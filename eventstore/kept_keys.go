package eventstore

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// A kept row opens only with two keys: that of the hour in which it expires, and that of its chunk. The chunk's key is
// sealed with the package's, which is an erasable row. Each level destroys what Pebble has left of some rows: the
// hour's key those that expired, the package's those of a removed package, and a new chunk key those that were shredded.
//
// A row's value is the hour of its key in four bytes, how far its run is from its chunk's first as a varint, and the
// sealed content.

func packageKeyRow(pkg string) kv.Key { return erasableKey("package").Text(pkg) }

// packageKeys are a package's keys, joined, the newest first. There are several only while they are being replaced.
type packageKeys []byte

// giveNewKey makes a key for a chunk.
func (k packageKeys) giveNewKey(c *chunk) []byte {
	key := newKey()
	k.seal(c, key)
	return key
}

func (k packageKeys) seal(c *chunk, key []byte) {
	c.sealedKey = newSealer(k[:keySize]).seal(nil, key, c.row())
}

var errNoChunkKey = errors.New("no key of the package opens that of a chunk of its kept rows")

func (k packageKeys) open(c chunk) ([]byte, error) {
	for packageKey := range slices.Chunk(k, keySize) {
		if key, err := newSealer(packageKey).open(c.sealedKey, c.row()); err == nil {
			return key, nil
		}
	}
	return nil, errNoChunkKey
}

func keptSealer(hourKey [keySize]byte, chunkKey []byte) sealer {
	key := sha256.Sum256(append(hourKey[:], chunkKey...))
	return newSealer(key[:])
}

func (c *openChunk) sealRow(key kv.Key, plain []byte) []byte {
	header := binary.BigEndian.AppendUint32(make([]byte, 0, 16), c.sealerHour)
	return c.sealer.seal(binary.AppendUvarint(header, key.LastNumber()-c.first), plain, key)
}

// sealedRow is a kept row's value, in its parts.
type sealedRow struct {
	hour uint32
	// chunk is the key of its chunk's row.
	chunk   kv.Key
	content []byte
}

func splitRow(key kv.Key, value []byte) sealedRow {
	if len(value) < 5 {
		return sealedRow{chunk: key} // it has no content, and so does not open
	}
	distance, size := binary.Uvarint(value[4:])
	chunk := kv.ChunkTable.Key().Bytes(key[1 : len(key)-8]...).Number(key.LastNumber() - distance)
	return sealedRow{binary.BigEndian.Uint32(value), chunk, value[4+max(size, 0):]}
}

// openRow opens a kept row with its chunk's key, unless the key of its hour has been destroyed.
func (v *Vault) openRow(key kv.Key, row sealedRow, chunkKey []byte) (plain []byte, found bool, err error) {
	hour, hourKey := v.hours.key(row.hour)
	if hour != row.hour {
		return nil, false, nil
	}
	plain, err = keptSealer(hourKey, chunkKey).open(row.content, key)
	return plain, err == nil, err
}

// readKept returns the content of a kept row. It takes no lock, so the row and its two keys may be read on either side
// of a commit that replaces them. Then it does not open, and is read again.
func (v *Vault) readKept(key kv.Key) (plain []byte, found bool, err error) {
	for range 3 {
		if plain, found, err = v.readKeptOnce(key); err == nil {
			break
		}
	}
	return plain, found, err
}

func (v *Vault) readKeptOnce(key kv.Key) (plain []byte, found bool, err error) {
	_, err = v.rows.View(key, func(value []byte) error {
		row := splitRow(key, value)
		chunkKey, exists, err := v.chunkKey(row.chunk)
		if exists && err == nil {
			plain, found, err = v.openRow(key, row, chunkKey)
		}
		return err
	})
	return plain, found, err
}

// chunkKey returns the key of the chunk with that row, unless the chunk or its package is gone.
func (v *Vault) chunkKey(row kv.Key) (key []byte, exists bool, err error) {
	value, exists, err := v.rows.Get(row)
	if !exists {
		return nil, false, err
	}
	c := decodeChunk(row, value)
	keys, exists, err := v.getErasable(packageKeyRow(c.pkg))
	if !exists || err != nil {
		return nil, false, err
	}
	key, err = packageKeys(keys).open(c)
	return key, true, err
}
