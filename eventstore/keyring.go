package eventstore

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/chacha20poly1305"
)

const (
	masterKeyFile = "master"
	keyRingFile   = "ring"
	keySize       = chacha20poly1305.KeySize
)

// keyRing is every key of the vault. It is a file outside Pebble, sealed with the master key, so that
// replacing the file destroys a key however many copies of the rows Pebble has left behind.
type keyRing struct {
	// Root is permanent. The keys for digests, storage and signing are derived from it.
	Root []byte `json:"root"`
	// Erasable are the keys of erasable rows, by generation. New rows use Generation.
	Erasable   map[uint32][]byte `json:"held"`
	Generation uint32            `json:"generation"`
	// HourKey is the key of kept rows that expire during Hour. Each later hour's key is the SHA-256
	// of the one before, so stepping forward forgets the past and keeps all the future.
	Hour    uint32 `json:"hour"`
	HourKey []byte `json:"hour_key"`
}

func newKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

// ParseMasterKey reads a master key from its text, 64 hex digits.
func ParseMasterKey(text string) ([]byte, error) {
	key, err := hex.DecodeString(strings.Trim(text, "\ufeff \t\r\n"))
	if err != nil || len(key) != keySize {
		return nil, errors.New("a master key is 64 hex digits: make one with `openssl rand -hex 32`")
	}
	return key, nil
}

func (o Options) keyPath(name string) string { return o.FS.PathJoin(o.Dir, keysDir, name) }

// openKeyRing reads the ring or, for an empty log only, makes one.
func openKeyRing(o Options, emptyLog bool) (ring keyRing, master sealer, err error) {
	if err := errors.Join(makeDir(o.FS, o.keyPath("")), removePartials(o.FS, o.keyPath(""))); err != nil {
		return ring, master, err
	}
	sealed, err := readFile(o.FS, o.keyPath(keyRingFile))
	fresh := emptyLog && errors.Is(err, fs.ErrNotExist)
	if err != nil && !fresh {
		return ring, master, fmt.Errorf("cannot read the key ring, without which the data cannot be opened: %w", err)
	}
	key, err := masterKey(o, fresh)
	if err != nil {
		return ring, master, err
	}
	master = newSealer(key)
	if fresh {
		ring = keyRing{Root: newKey(), Erasable: map[uint32][]byte{0: newKey()}, Hour: hourOf(o.Now()), HourKey: newKey()}
		return ring, master, ring.save(o, master)
	}
	text, err := master.open(sealed, nil)
	if err != nil {
		return ring, master, fmt.Errorf("the master key is not the one that %s was made with", o.Dir)
	}
	return ring, master, json.Unmarshal(text, &ring)
}

func masterKey(o Options, create bool) ([]byte, error) {
	if o.MasterKey != nil {
		return o.MasterKey, nil
	}
	path := o.keyPath(masterKeyFile)
	if create {
		key := newKey()
		return key, writeFile(o.FS, path, fmt.Appendf(nil, "%x\n", key))
	}
	text, err := readFile(o.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no master key: give it with --master-key-file", o.Dir)
	}
	if err != nil {
		return nil, err
	}
	return ParseMasterKey(string(text))
}

func (r keyRing) save(o Options, master sealer) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeFile(o.FS, o.keyPath(keyRingFile), master.seal(nil, text, nil))
}

// sealer is XChaCha20-Poly1305, whose random nonces are safe for any number of messages.
// A sealed message is the nonce, then the ciphertext.
type sealer struct{ aead cipher.AEAD }

func newSealer(key []byte) sealer {
	aead, err := chacha20poly1305.NewX(key)
	if err != nil {
		panic(err) // every key here has keySize
	}
	return sealer{aead}
}

func (s sealer) seal(prefix, plain, context []byte) []byte {
	out := make([]byte, len(prefix)+chacha20poly1305.NonceSizeX, len(prefix)+chacha20poly1305.NonceSizeX+len(plain)+s.aead.Overhead())
	nonce := out[copy(out, prefix):]
	rand.Read(nonce)
	return s.aead.Seal(out, nonce, plain, context)
}

func (s sealer) open(sealed, context []byte) ([]byte, error) {
	if len(sealed) < chacha20poly1305.NonceSizeX {
		return nil, errors.New("a sealed value is cut short")
	}
	return s.aead.Open(nil, sealed[:chacha20poly1305.NonceSizeX], sealed[chacha20poly1305.NonceSizeX:], context)
}
