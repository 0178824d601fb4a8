package eventstore

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"sync"
)

// Vault encrypts all that is stored beside the log. A row is one of:
//
//   - held (Tx.Hold): kept until it is dropped, and undecryptable soon after;
//   - kept (Tx.Keep): kept until a stated time, and undecryptable from then;
//   - a body (SealBody): under a key of its own, which lives in a held row;
//   - sealed (Seal): under a permanent key.
type Vault struct {
	options   Options
	master    sealer
	root      []byte
	permanent sealer
	digests   sync.Pool

	// upkeep is held while keys are added or destroyed, and by whoever needs the ring to match the rows.
	upkeep sync.Mutex

	// mu is held from reading a held row until it is opened, so that its key is not destroyed in between.
	mu   sync.RWMutex
	ring keyRing
	held map[uint32]sealer

	hours hourKeys
}

func openVault(o Options, emptyLog bool) (*Vault, error) {
	ring, master, err := openKeyRing(o, emptyLog)
	if err != nil {
		return nil, err
	}
	v := &Vault{options: o, master: master, root: ring.Root}
	v.use(ring)
	v.permanent = newSealer(v.DeriveKey("sealed rows"))
	digestKey := v.DeriveKey("digests")
	v.digests.New = func() any { return hmac.New(sha256.New, digestKey) }
	return v, nil
}

func (v *Vault) use(ring keyRing) {
	held := make(map[uint32]sealer, len(ring.Held))
	for generation, key := range ring.Held {
		held[generation] = newSealer(key)
	}
	v.mu.Lock()
	v.ring, v.held = ring, held
	v.mu.Unlock()
	v.hours.startAt(ring.Hour, ring.HourKey)
}

// DeriveKey returns a permanent 32-byte key for one purpose.
func (v *Vault) DeriveKey(purpose string) []byte {
	mac := hmac.New(sha256.New, v.root)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Digest returns 32 hex digits that stand for data in an event. Without the vault's key they confirm no
// guess at it, and digests of different scopes say nothing of each other.
func (v *Vault) Digest(scope string, data []byte) string {
	mac := v.digests.Get().(hash.Hash)
	defer v.digests.Put(mac)
	mac.Reset()
	buffer := append(append(make([]byte, 0, 64), scope...), 0)
	mac.Write(buffer)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(buffer[:0])[:16])
}

// Seal encrypts a row's value under the permanent key, bound to the row's key.
func (v *Vault) Seal(key Key, plain []byte) []byte { return v.permanent.seal(nil, plain, key) }

// Open undoes Seal.
func (v *Vault) Open(key Key, sealed []byte) ([]byte, error) { return v.permanent.open(sealed, key) }
