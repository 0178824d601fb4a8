package eventstore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
)

// BodyKey is the key of one body. Whoever stores the body keeps the key in a held row, so that replacing
// the vault's key rewrites those few bytes and not the backlog.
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

func bodyRow(delivery uint64) Key { return bodyTable.Key().Number(delivery) }

// PutBody stores the sealed body of a delivery that has none.
func (tx *Tx) PutBody(delivery uint64, sealed []byte) { tx.Set(bodyRow(delivery), sealed) }

// DropBody undoes PutBody.
func (tx *Tx) DropBody(delivery uint64) { tx.DeleteOnce(bodyRow(delivery)) }

// Body returns a delivery's body, opened.
func (s *Store) Body(delivery uint64, key BodyKey) (plain []byte, err error) {
	found, err := s.view(bodyRow(delivery), func(sealed []byte) (err error) {
		plain, err = key.aead().Open(nil, bodyNonce[:], sealed, nil)
		return err
	})
	if err == nil && !found {
		err = fmt.Errorf("the body of delivery %d is missing", delivery)
	}
	return plain, err
}
