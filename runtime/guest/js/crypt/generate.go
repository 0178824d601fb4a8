package crypt

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"math/big"
)

// Go's generators ignore the randomness that they are given, so a rerun would get other keys from them.

// GenerateOnCurve makes a private key on "P-256", "P-384", "P-521", "Ed25519" or "X25519".
func GenerateOnCurve(run Run, name string) (JWK, error) {
	run.Spend(fuelPerCurve)
	switch curve := curves[name]; {
	case name == "Ed25519":
		return jwkOf(ed25519.NewKeyFromSeed(randomBits(run, 256)))
	case name == "X25519":
		key, err := ecdh.X25519().NewPrivateKey(randomBits(run, 256))
		if err != nil {
			return JWK{}, err
		}
		return jwkOf(key)
	case curve == nil:
		return JWK{}, fmt.Errorf("the curve %.20q is not supported", name)
	default:
		for { // A number that is not below the curve's order is refused, and another is drawn.
			if key, err := ecdsa.ParseRawPrivateKey(curve, randomBits(run, curve.Params().BitSize)); err == nil {
				return jwkOf(key)
			}
		}
	}
}

func randomBits(run Run, bits int) []byte {
	data := make([]byte, (bits+7)/8)
	run.Random(data)
	data[0] >>= len(data)*8 - bits
	return data
}

// GenerateRSA makes a private key.
func GenerateRSA(run Run, bits, exponent int) (JWK, error) {
	if bits < 1024 || bits > maxRSABits || bits%2 != 0 {
		return JWK{}, fmt.Errorf("an RSA key must have an even number of bits from 1024 to %d", maxRSABits)
	}
	if exponent < 3 || exponent%2 == 0 {
		return JWK{}, errors.New("an RSA key's public exponent must be odd, and at least 3")
	}
	e, one := big.NewInt(int64(exponent)), big.NewInt(1)
	p, q := randomPrime(run, bits/2, e), randomPrime(run, bits/2, e)
	totient := new(big.Int).Mul(new(big.Int).Sub(p, one), new(big.Int).Sub(q, one))
	key := &rsa.PrivateKey{
		PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: exponent},
		D:         new(big.Int).ModInverse(e, totient), Primes: []*big.Int{p, q},
	}
	if key.Precompute(); key.Validate() != nil {
		return JWK{}, key.Validate()
	}
	return jwkOf(key)
}

// randomPrime returns a prime p with e invertible modulo p-1. Its two top bits are set, so a product has all its bits.
func randomPrime(run Run, bits int, e *big.Int) *big.Int {
	const extraRounds = 4 // of Miller-Rabin, besides Baillie-PSW
	for {
		run.Spend(rsaFuel(bits))
		p := new(big.Int).SetBytes(randomBits(run, bits))
		p.SetBit(p, bits-1, 1).SetBit(p, bits-2, 1).SetBit(p, 0, 0)
		invertible := new(big.Int).ModInverse(e, p) != nil
		if p.SetBit(p, 0, 1); invertible && p.ProbablyPrime(extraRounds) {
			return p
		}
	}
}

// rsaFuel is the cost of one operation with a private key.
func rsaFuel(bits int) int { return bits * bits / 1024 * bits / 32 }
