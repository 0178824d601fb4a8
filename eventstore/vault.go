package eventstore

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"sync"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// Vault encrypts all that is stored beside the log. A row is one of:
//
//   - erasable (a Credential, or an Entry of the queue): there until it is deleted, and undecryptable soon after;
//   - kept (Tx.Keep): there until a stated time or until it is shredded, and undecryptable soon after;
//   - a body (SealBody): under a key of its own, which lives in an erasable row;
//   - a package's Storage: under a permanent key.
type Vault struct {
	// log names the deliveries in errors.
	log       *Log
	options   Options
	rows      kv.Rows
	master    sealer
	root      []byte
	permanent sealer
	digests   sync.Pool
	salters   sync.Pool

	// upkeep is locked while keys are added or destroyed, and by whoever needs the ring to match the rows.
	upkeep sync.Mutex

	// mu is locked from reading an erasable row until it is opened, so that its key is not destroyed in between.
	mu       sync.RWMutex
	ring     keyRing
	erasable map[uint32]sealer

	hours hourKeys
}

func openVault(o Options, rows kv.Rows, emptyLog bool) (*Vault, error) {
	ring, master, err := openKeyRing(o, emptyLog)
	if err != nil {
		return nil, err
	}
	return newVault(o, rows, ring, master), nil
}

func newVault(o Options, rows kv.Rows, ring keyRing, master sealer) *Vault {
	v := &Vault{options: o, rows: rows, master: master, root: ring.Root}
	v.use(ring)
	v.permanent = newSealer(v.DeriveKey("sealed rows"))
	digestKey := v.DeriveKey("digests")
	v.digests.New = func() any { return hmac.New(sha256.New, digestKey) }
	saltKey := v.DeriveKey("salts")
	v.salters.New = func() any { return newSalter(saltKey) }
	return v
}

func (v *Vault) use(ring keyRing) {
	erasable := make(map[uint32]sealer, len(ring.Erasable))
	for generation, key := range ring.Erasable {
		erasable[generation] = newSealer(key)
	}
	v.mu.Lock()
	v.ring, v.erasable = ring, erasable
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
