package crypt

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
)

// Scheme says how a key signs. Ed25519 needs none of it.
type Scheme struct {
	Hash string `json:"hash"`
	// PSS chooses RSA-PSS and not PKCS #1 v1.5. Without a SaltLength, the salt is as long as can be.
	PSS        bool `json:"pss"`
	SaltLength *int `json:"saltLength"`
	// DER writes an ECDSA signature in ASN.1, and not as two numbers of fixed length.
	DER bool `json:"der"`
}

type ecdsaSignature struct{ R, S *big.Int }

// prepare returns the key, and what it signs of the data.
func (s Scheme) prepare(run Run, k JWK, data []byte) (key any, hash crypto.Hash, digest []byte, err error) {
	if key, err = k.parse(run); err != nil {
		return nil, 0, nil, err
	}
	if k.Type == "OKP" {
		run.Spend(len(data) / bytesPerFuel)
		return key, 0, data, nil
	}
	if hash, err = HashNamed(s.Hash); err != nil {
		return nil, 0, nil, err
	}
	return key, hash, Digest(run, hash, data), nil
}

func (s Scheme) pssOptions() *rsa.PSSOptions {
	if s.SaltLength == nil {
		return nil
	}
	return &rsa.PSSOptions{SaltLength: *s.SaltLength}
}

// Sign signs data. ECDSA's signatures are those of RFC 6979, which need no randomness.
func (s Scheme) Sign(run Run, k JWK, data []byte) ([]byte, error) {
	key, hash, digest, err := s.prepare(run, k, data)
	if err != nil {
		return nil, err
	}
	run.Spend(fuelPerCurve + rsaFuel(len(k.N)*8))
	switch key := key.(type) {
	case ed25519.PrivateKey:
		return ed25519.Sign(key, data), nil
	case *rsa.PrivateKey:
		if !s.PSS {
			return rsa.SignPKCS1v15(nil, key, hash, digest)
		}
		if s.SaltLength != nil && *s.SaltLength == 0 { // To Go, zero means the longest.
			return nil, errors.New("signing with an RSA-PSS saltLength of 0 is not supported")
		}
		return rsa.SignPSS(randomReader{run}, key, hash, digest, s.pssOptions())
	case *ecdsa.PrivateKey:
		der, err := key.Sign(nil, digest, hash)
		if err != nil || s.DER {
			return der, err
		}
		var signature ecdsaSignature
		if _, err := asn1.Unmarshal(der, &signature); err != nil {
			return nil, err
		}
		size := len(k.X)
		return append(signature.R.FillBytes(make([]byte, size)), signature.S.FillBytes(make([]byte, size))...), nil
	}
	return nil, errors.New("signing needs a private key of RSA, ECDSA or Ed25519")
}

// Verify reports whether a signature is the key's.
func (s Scheme) Verify(run Run, k JWK, data, signature []byte) (bool, error) {
	key, hash, digest, err := s.prepare(run, k, data)
	if err != nil {
		return false, err
	}
	run.Spend(fuelPerCurve)
	switch key := publicPart(key).(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(key, data, signature), nil
	case *rsa.PublicKey:
		if s.PSS {
			err = rsa.VerifyPSS(key, hash, digest, signature, s.pssOptions())
		} else {
			err = rsa.VerifyPKCS1v15(key, hash, digest, signature)
		}
		if errors.Is(err, rsa.ErrVerification) {
			return false, nil
		}
		return err == nil, err
	case *ecdsa.PublicKey:
		if s.DER {
			return ecdsa.VerifyASN1(key, digest, signature), nil
		}
		size := len(k.X)
		return len(signature) == 2*size &&
			ecdsa.Verify(key, digest, Octets(signature[:size]).number(), Octets(signature[size:]).number()), nil
	}
	return false, errors.New("verifying needs a key of RSA, ECDSA or Ed25519")
}

// OAEP encrypts with an RSA key's public part, or decrypts with its private one.
func OAEP(run Run, k JWK, decrypt bool, hash crypto.Hash, label, data []byte) ([]byte, error) {
	key, err := k.parse(run)
	if err != nil {
		return nil, err
	}
	run.Spend(rsaFuel(len(k.N)*8) + len(label)/bytesPerFuel)
	if private, ok := key.(*rsa.PrivateKey); ok && decrypt {
		return rsa.DecryptOAEP(hash.New(), nil, private, data, label)
	}
	if public, ok := publicPart(key).(*rsa.PublicKey); ok && !decrypt {
		return rsa.EncryptOAEP(hash.New(), randomReader{run}, public, data, label)
	}
	return nil, errors.New("RSA-OAEP needs an RSA key, and a private one to decrypt")
}

// Agree returns the secret that Diffie-Hellman gives two keys on one curve.
func Agree(run Run, private, public JWK) ([]byte, error) {
	ours, err := private.parse(run)
	if key, ok := ours.(*ecdsa.PrivateKey); ok && err == nil {
		ours, err = key.ECDH()
	}
	if err != nil {
		return nil, err
	}
	public.D = nil
	theirs, err := public.parse(run)
	if key, ok := theirs.(*ecdsa.PublicKey); ok && err == nil {
		theirs, err = key.ECDH()
	}
	if err != nil {
		return nil, err
	}
	own, isPrivate := ours.(*ecdh.PrivateKey)
	other, isPublic := theirs.(*ecdh.PublicKey)
	if !isPrivate || !isPublic {
		return nil, fmt.Errorf("a private %s key and a public %s key cannot agree on a secret", private.Type, public.Type)
	}
	return own.ECDH(other)
}
