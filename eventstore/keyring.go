package eventstore

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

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
	// Clock says how far Hour may step.
	Clock belief `json:"clock"`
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
		ring.Clock.Time = o.Now().UTC()
		return ring, master, ring.save(o, master)
	}
	text, err := unsealRing(sealed, master, o.Dir)
	if err == nil {
		err = json.Unmarshal(text, &ring)
	}
	if ring.Clock.Time.IsZero() { // Format 1 had none.
		ring.Clock.Time = time.Unix(int64(ring.Hour)*3600, 0).UTC()
	}
	return ring, master, err
}

// The ring's file is ringHeader, the sealed ring, and the SHA-256 of that, which tells damage from a wrong key. In
// format 1 it is the sealed ring alone.
const (
	ringHeader = "hookwell key ring\n"
	// minRingBytes is less than any ring has.
	minRingBytes = 128
)

// ErrWrongKey is the error for a key ring that is whole, and was sealed with another key.
var ErrWrongKey = errors.New("the master key is not the one")

// checkRing returns the sealed ring of a file, and whether the file has a checksum. It needs no key.
func checkRing(file []byte, of string) (sealed []byte, checked bool, err error) {
	damaged := fmt.Errorf("%w: the key ring of %s, %s/%s, fails its checksum, and nothing opens without it",
		ErrDamaged, of, keysDir, keyRingFile)
	if len(file) < minRingBytes {
		return nil, false, damaged
	}
	sealed, stated := file[len(ringHeader):len(file)-sha256.Size], file[len(file)-sha256.Size:]
	sum := sha256.Sum256(sealed)
	switch hasHeader, hasSum := bytes.HasPrefix(file, []byte(ringHeader)), bytes.Equal(stated, sum[:]); {
	case hasHeader && hasSum:
		return sealed, true, nil
	case hasHeader || hasSum:
		return nil, false, damaged
	}
	return file, false, nil
}

// unsealRing opens the ring's file of a directory or a backup.
func unsealRing(file []byte, master sealer, of string) ([]byte, error) {
	sealed, checked, err := checkRing(file, of)
	if err != nil {
		return nil, fmt.Errorf("%w: restore a backup that is whole", err)
	}
	text, err := master.open(sealed, nil)
	switch {
	case err == nil:
		return text, nil
	case checked:
		return nil, fmt.Errorf("%w that %s was made with", ErrWrongKey, of)
	}
	return nil, fmt.Errorf("%w that %s was made with, or its key ring is damaged", ErrWrongKey, of)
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
	sealed := master.seal(nil, text, nil)
	sum := sha256.Sum256(sealed)
	return writeFile(o.FS, o.keyPath(keyRingFile), slices.Concat([]byte(ringHeader), sealed, sum[:]))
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
