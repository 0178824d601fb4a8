package eventstore

import (
	"encoding/binary"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// A stored key has two rows, so that a package's keys can be read without its values. Both are sealed,
// and named by a keyed digest of the key:
//
//	table, package id, 'k', digest: the value's size in four bytes, then the key
//	table, package id, 'v', digest: the value
const (
	keyRow    = 'k'
	valueRow  = 'v'
	sizeBytes = 4
)

// Storage reads what packages' runs have committed to their storage.
type Storage struct {
	rows  kv.Rows
	vault *Vault
}

func storageKey(packageID string) kv.Key { return kv.StorageTable.Key().Text(packageID) }

func (s *Storage) names(packageID, key string) (ofKey, ofValue kv.Key) {
	prefix, digest := storageKey(packageID), s.vault.Digest("storage/"+packageID, []byte(key))
	return prefix.Bytes(keyRow).Text(digest), prefix.Bytes(valueRow).Text(digest)
}

// Keys visits all of a package's keys, in no order, each with the size of its value.
func (s *Storage) Keys(packageID string, visit func(key string, size int)) (failure error) {
	prefix := storageKey(packageID).Bytes(keyRow)
	err := s.rows.Scan(prefix, prefix.End(), func(name kv.Key, sealed []byte) bool {
		var plain []byte
		if plain, failure = s.vault.permanent.open(sealed, name); failure == nil {
			visit(string(plain[sizeBytes:]), int(binary.BigEndian.Uint32(plain)))
		}
		return failure == nil
	})
	return errors.Join(err, failure)
}

// Value returns the value of a key that exists.
func (s *Storage) Value(packageID, key string) (value []byte, err error) {
	_, name := s.names(packageID, key)
	found, err := s.rows.View(name, func(sealed []byte) (err error) {
		value, err = s.vault.permanent.open(sealed, name)
		return err
	})
	if err == nil && !found {
		err = errors.New("the stored value is gone")
	}
	return value, err
}

// StorageWrite is a change of one key. It is encrypted ahead of its batch, so that the writer does not have to.
type StorageWrite struct {
	ofKey, ofValue kv.Key
	// entry and value are nil for a deletion.
	entry, value []byte
	packageID    string
	// Growth is how many more bytes the package has after it.
	Growth int64
}

// storedBytes is what a key counts for. The rest of its two rows is their names, nonces and tags.
func storedBytes(key string, size int) int64 { return int64(len(key) + size + 200) }

// Set returns the write that gives a key a value. replaced is as for Delete.
func (s *Storage) Set(packageID, key string, value []byte, replaced int) StorageWrite {
	w := s.Delete(packageID, key, replaced)
	entry := append(binary.BigEndian.AppendUint32(nil, uint32(len(value))), key...)
	w.entry, w.value = s.vault.permanent.seal(nil, entry, w.ofKey), s.vault.permanent.seal(nil, value, w.ofValue)
	w.Growth += storedBytes(key, len(value))
	return w
}

// Delete returns the write that removes a key. replaced is the size of the value that it has, or -1 for none. The
// rows cannot say, since the key's last write may not be durable yet.
func (s *Storage) Delete(packageID, key string, replaced int) StorageWrite {
	w := StorageWrite{packageID: packageID}
	if w.ofKey, w.ofValue = s.names(packageID, key); replaced >= 0 {
		w.Growth = -storedBytes(key, replaced)
	}
	return w
}

// WriteStorage adds writes to the batch.
func (tx *Tx) WriteStorage(writes ...StorageWrite) {
	for _, w := range writes {
		tx.store.usage.charge(tx.store.usage.packages[w.packageID], domain.DiskUsage{Storage: w.Growth})
		if w.entry == nil {
			tx.Rows().Delete(w.ofKey)
			tx.Rows().Delete(w.ofValue)
		} else {
			tx.Rows().Set(w.ofKey, w.entry)
			tx.Rows().Set(w.ofValue, w.value)
		}
	}
}

// DropStorage deletes all of a package's storage.
func (tx *Tx) DropStorage(packageID string) {
	tx.Rows().DeleteRange(storageKey(packageID), storageKey(packageID).End())
}
