package eventstore

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hookwell/hookwell/eventstore/kv"
)

func erasableKey(kind string) kv.Key { return kv.ErasableTable.Key().Text(kind) }

// putErasable writes a small value under an erasableKey. It is sealed with a key that Erase replaces, so once the
// row has been deleted or overwritten, what is left of it on the disk cannot be read for long.
func (tx *Tx) putErasable(key kv.Key, plain []byte) {
	v := tx.store.Vault
	v.mu.RLock()
	defer v.mu.RUnlock()
	tx.Rows().Set(key, v.erasable[v.ring.Generation].seal(binary.BigEndian.AppendUint32(nil, v.ring.Generation), plain, key))
}

func (v *Vault) getErasable(key kv.Key) (plain []byte, found bool, err error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	found, err = v.rows.View(key, func(sealed []byte) (err error) {
		plain, err = v.openErasable(key, sealed)
		return err
	})
	return plain, found, err
}

// scanErasable is Scan over erasable rows, opened. visit must not use the vault.
func (v *Vault) scanErasable(from, to kv.Key, visit kv.Visit) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	var failure error
	err := v.rows.Scan(from, to, func(key kv.Key, sealed []byte) bool {
		var plain []byte
		plain, failure = v.openErasable(key, sealed)
		return failure == nil && visit(key, plain)
	})
	return errors.Join(err, failure)
}

func (v *Vault) openErasable(key kv.Key, sealed []byte) ([]byte, error) {
	generation := binary.BigEndian.Uint32(sealed)
	sealer, known := v.erasable[generation]
	if !known {
		return nil, fmt.Errorf("the key ring lacks key %d: it is not the one that was saved with this log", generation)
	}
	return sealer.open(sealed[4:], key)
}
