// Package crypt is the cryptography behind crypto.subtle and node:crypto, on Go's own.
//
// It keeps no state: a key comes with each call, as bytes or as a JWK. All its randomness is the run's, so that a
// rerun gives the same keys and signatures, and all its work is charged to the run.
package crypt

import (
	"crypto"
	"crypto/hkdf"
	"crypto/hmac"
	_ "crypto/md5" // This and the next four make their crypto.Hash available.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/crypto/scrypt"
)

// Run is what the work is done for. Spend does not return once the run is over.
type Run interface {
	Spend(fuel int)
	Random(p []byte)
}

// randomReader is a Run's randomness as an io.Reader.
type randomReader struct{ Run }

func (r randomReader) Read(p []byte) (int, error) {
	r.Random(p)
	return len(p), nil
}

const (
	// bytesPerFuel is how much is hashed or encrypted for one unit of fuel.
	bytesPerFuel = 4
	fuelPerHMAC  = 64
	// maxDerivedBytes bounds the output of a key derivation.
	maxDerivedBytes = 1 << 20
	// maxScryptWork bounds N·r·p, because scrypt cannot be interrupted. It takes 128·N·r bytes, so at most 32 MiB.
	maxScryptWork = 1 << 18
)

var hashes = []crypto.Hash{
	crypto.MD5, crypto.SHA1, crypto.SHA224, crypto.SHA256, crypto.SHA384, crypto.SHA512, crypto.SHA512_224,
	crypto.SHA512_256, crypto.SHA3_224, crypto.SHA3_256, crypto.SHA3_384, crypto.SHA3_512,
}

// HashNamed finds a hash by a name such as "SHA-256".
func HashNamed(name string) (crypto.Hash, error) {
	for _, hash := range hashes {
		if hash.String() == name {
			return hash, nil
		}
	}
	return 0, fmt.Errorf("the hash %.20q is not supported", name)
}

// Digest hashes data.
func Digest(run Run, hash crypto.Hash, data []byte) []byte {
	run.Spend(len(data) / bytesPerFuel)
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

// HMAC authenticates data.
func HMAC(run Run, hash crypto.Hash, key, data []byte) []byte {
	run.Spend(fuelPerHMAC + (len(key)+len(data))/bytesPerFuel)
	mac := hmac.New(hash.New, key)
	mac.Write(data)
	return mac.Sum(nil)
}

func checkDerivedLength(length int) error {
	if length < 0 || length > maxDerivedBytes {
		return fmt.Errorf("a derived key may have up to %d bytes", maxDerivedBytes)
	}
	return nil
}

// HKDF derives length bytes as RFC 5869 says.
func HKDF(run Run, hash crypto.Hash, secret, salt, info []byte, length int) ([]byte, error) {
	const maxInfoBytes = 32 << 10 // It is hashed again for each block.
	if len(info) > maxInfoBytes {
		return nil, fmt.Errorf("HKDF's info may have up to %d bytes", maxInfoBytes)
	}
	if err := checkDerivedLength(length); err != nil {
		return nil, err
	}
	run.Spend((len(secret)+len(salt))/bytesPerFuel + (length/hash.Size()+1)*(fuelPerHMAC+len(info)/bytesPerFuel))
	return hkdf.Key(hash.New, secret, salt, string(info), length)
}

// PBKDF2 derives length bytes as RFC 8018 says. Go's own could not be stopped at the run's deadline.
func PBKDF2(run Run, hash crypto.Hash, password, salt []byte, iterations, length int) ([]byte, error) {
	if iterations < 1 {
		return nil, errors.New("PBKDF2 needs at least one iteration")
	}
	if err := checkDerivedLength(length); err != nil {
		return nil, err
	}
	mac, derived := hmac.New(hash.New, password), []byte{}
	for block := uint32(1); len(derived) < length; block++ {
		sum, last := make([]byte, hash.Size()), binary.BigEndian.AppendUint32(append([]byte{}, salt...), block)
		for range iterations {
			run.Spend(fuelPerHMAC + len(last)/bytesPerFuel)
			mac.Reset()
			mac.Write(last)
			last = mac.Sum(last[:0])
			subtle.XORBytes(sum, sum, last)
		}
		derived = append(derived, sum...)
	}
	return derived[:length], nil
}

// Scrypt derives length bytes as RFC 7914 says.
func Scrypt(run Run, password, salt []byte, n, r, p, length int) ([]byte, error) {
	const maxSaltBytes = 1 << 10 // It is hashed again for each block.
	if min(n, r, p) < 1 || float64(n)*float64(r)*float64(p) > maxScryptWork || len(salt) > maxSaltBytes {
		return nil, fmt.Errorf("scrypt's N × r × p may be from 1 to %d, and its salt %d bytes", maxScryptWork, maxSaltBytes)
	}
	// The last step hashes 128·r·p bytes for every 32 that it gives.
	if err := checkDerivedLength(length * min(r*p, maxDerivedBytes)); err != nil {
		return nil, err
	}
	run.Spend(n * r * p * fuelPerHMAC)
	return scrypt.Key(password, salt, n, r, p, length)
}
