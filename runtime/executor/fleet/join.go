package fleet

import (
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// A worker's token ends with the server's public key, so the token is all that either side needs to know
// the other. Both messages of a join are sealed with HPKE (RFC 9180):
//
//	hello:   to the server's key. It holds the token, and a key and a challenge made for this join.
//	welcome: to that key, and bound to the challenge, which only the true server can have read.
//	         It holds the keys of the session, or a refusal.
//
// Whoever sends a hello again gets a welcome that they cannot open. The session's keys are never under the
// server's key, so its loss does not open traffic that was recorded earlier.

// KeyPurpose names the secret from which the server's key is derived.
const KeyPurpose = "fleet"

const (
	helloLabel   = "hookwell fleet hello"
	welcomeLabel = "hookwell fleet welcome "
	// maxJoinBytes bounds a hello or a welcome.
	maxJoinBytes = 4 << 10
	keyBytes     = 32
)

var errNotWorkerToken = errors.New("HOOKWELL_TOKEN does not hold a worker token: make one with `hookwell token create --worker`")

func kem() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// WorkerToken returns token with the public key of the server that has this secret.
func WorkerToken(token string, secret []byte) (string, error) {
	key, err := kem().DeriveKeyPair(secret)
	if err != nil {
		return "", err
	}
	return token + "_" + hex.EncodeToString(key.PublicKey().Bytes()), nil
}

func serverKeyIn(token string) (hpke.PublicKey, error) {
	raw, err := hex.DecodeString(token[strings.LastIndexByte(token, '_')+1:])
	if err != nil || len(raw) != keyBytes {
		return nil, errNotWorkerToken
	}
	return kem().NewPublicKey(raw)
}

// fingerprint names a key in subjects.
func fingerprint(key hpke.PublicKey) string {
	sum := sha256.Sum256(key.Bytes())
	return hex.EncodeToString(sum[:10])
}

type hello struct {
	Protocol  int    `json:"protocol"`
	Token     string `json:"token"`
	Name      string `json:"name"`
	Slots     int    `json:"slots"`
	Key       []byte `json:"key"`
	Challenge string `json:"challenge"`
}

type welcome struct {
	Refusal string `json:"refusal,omitempty"`
	// Up seals what the worker sends, and Down what the server sends.
	Up             [keyBytes]byte `json:"up"`
	Down           [keyBytes]byte `json:"down"`
	PatienceMillis int64          `json:"patience_ms"`
}

func newWelcome(patience time.Duration) (w welcome) {
	rand.Read(w.Up[:])
	rand.Read(w.Down[:])
	w.PatienceMillis = patience.Milliseconds()
	return w
}

func sealTo(key hpke.PublicKey, label string, message any) ([]byte, error) {
	plain, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(label), plain)
}

// openWith reports whether sealed was a T for this key and label.
func openWith[T any](key hpke.PrivateKey, label string, sealed []byte) (message T, ok bool) {
	if len(sealed) > maxJoinBytes {
		return message, false
	}
	plain, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(label), sealed)
	ok = err == nil && json.Unmarshal(plain, &message) == nil
	return message, ok
}
