package eventstore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// BodyKey is the key of one body. It is in the delivery's Entry, so that replacing the vault's key rewrites
// those few bytes and not the backlog.
type BodyKey [32]byte

// BodyOverhead is the spare capacity with which SealBody needs no copy.
const BodyOverhead = 16

// A key seals one message, so its nonce need not vary.
var bodyNonce [12]byte

func (k *BodyKey) aead() cipher.AEAD {
	block, _ := aes.NewCipher(k[:]) // the key's size is right
	aead, _ := cipher.NewGCM(block) // and so is the block's
	return aead
}

// SealBody encrypts plain in place, with AES-256-GCM under a new key.
func SealBody(plain []byte) (key BodyKey, sealed []byte) {
	rand.Read(key[:])
	return key, key.aead().Seal(plain[:0], bodyNonce[:], plain, nil)
}

func bodyRow(delivery uint64) kv.Key { return kv.BodyTable.Key().Number(delivery) }
