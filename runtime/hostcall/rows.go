package hostcall

import (
	"encoding/binary"
	"errors"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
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

// sealedRows is the storage.Backend of a data directory.
type sealedRows struct{ store *eventstore.Store }

// row is a write to the database. A nil value deletes.
type row struct {
	key   eventstore.Key
	value []byte
}

func packageKey(packageID string) eventstore.Key {
	return eventstore.StorageTable.Key().Text(packageID)
}

func (s *sealedRows) names(packageID, key string) (ofKey, ofValue eventstore.Key) {
	prefix, digest := packageKey(packageID), s.store.Vault.Digest("storage/"+packageID, []byte(key))
	return prefix.Bytes(keyRow).Text(digest), prefix.Bytes(valueRow).Text(digest)
}

func (s *sealedRows) Entries(packageID string) (entries []storage.Entry, err error) {
	prefix := packageKey(packageID).Bytes(keyRow)
	scanErr := s.store.Scan(prefix, prefix.End(), func(name eventstore.Key, sealed []byte) bool {
		var plain []byte
		if plain, err = s.store.Vault.Open(name, sealed); err == nil {
			entries = append(entries, storage.Entry{Key: string(plain[sizeBytes:]), Size: int(binary.BigEndian.Uint32(plain))})
		}
		return err == nil
	})
	return entries, errors.Join(err, scanErr)
}

func (s *sealedRows) Value(packageID, key string) ([]byte, error) {
	_, name := s.names(packageID, key)
	sealed, found, err := s.store.Get(name)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errors.New("the stored value is gone")
	}
	return s.store.Vault.Open(name, sealed)
}

// seal does the encrypting on the run's goroutine, so that the writer does not have to.
func (s *sealedRows) seal(packageID string, changes []storage.Change) []row {
	rows := make([]row, 0, 2*len(changes))
	for _, change := range changes {
		ofKey, ofValue := s.names(packageID, change.Key)
		if change.Delete {
			rows = append(rows, row{key: ofKey}, row{key: ofValue})
			continue
		}
		entry := append(binary.BigEndian.AppendUint32(nil, uint32(len(change.Value))), change.Key...)
		rows = append(rows, row{ofKey, s.store.Vault.Seal(ofKey, entry)}, row{ofValue, s.store.Vault.Seal(ofValue, change.Value)})
	}
	return rows
}
