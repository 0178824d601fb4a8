package eventstore

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// HeldKey returns the prefix of one kind of held row.
func HeldKey(kind string) Key { return heldTable.Key().Text(kind) }

// Hold writes a small value under a HeldKey. It is sealed with a key that Erase replaces, so once the row has
// been deleted or overwritten, what is left of it on the disk cannot be read for long.
func (tx *Tx) Hold(key Key, plain []byte) {
	v := tx.store.Vault
	v.mu.RLock()
	defer v.mu.RUnlock()
	tx.Set(key, v.held[v.ring.Generation].seal(binary.BigEndian.AppendUint32(nil, v.ring.Generation), plain, key))
}

// Held returns the value of a held row.
func (s *Store) Held(key Key) (plain []byte, found bool, err error) {
	s.Vault.mu.RLock()
	defer s.Vault.mu.RUnlock()
	found, err = s.view(key, func(sealed []byte) (err error) {
		plain, err = s.Vault.openHeld(key, sealed)
		return err
	})
	return plain, found, err
}

// ScanHeld is Scan over held rows, opened. visit must not use the vault.
func (s *Store) ScanHeld(from, to Key, visit Visit) error {
	s.Vault.mu.RLock()
	defer s.Vault.mu.RUnlock()
	var failure error
	err := s.Scan(from, to, func(key Key, sealed []byte) bool {
		var plain []byte
		plain, failure = s.Vault.openHeld(key, sealed)
		return failure == nil && visit(key, plain)
	})
	return errors.Join(err, failure)
}

func (v *Vault) openHeld(key Key, sealed []byte) ([]byte, error) {
	generation := binary.BigEndian.Uint32(sealed)
	held, known := v.held[generation]
	if !known {
		return nil, fmt.Errorf("the key ring lacks key %d: it is not the one that was saved with this log", generation)
	}
	return held.open(sealed[4:], key)
}
