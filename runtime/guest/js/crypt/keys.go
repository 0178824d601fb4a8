package crypt

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

const (
	// maxRSABits bounds the time of one operation, which cannot be interrupted.
	maxRSABits = 8192
	// maxKeyBytes bounds an encoded key or certificate.
	maxKeyBytes  = 16 << 10
	fuelPerCurve = 50_000
)

var curves = map[string]elliptic.Curve{"P-256": elliptic.P256(), "P-384": elliptic.P384(), "P-521": elliptic.P521()}

// JWK is an asymmetric key, as RFC 7518 and RFC 8037 write it. It is private if it has D.
type JWK struct {
	Type  string `json:"kty"`
	Curve string `json:"crv,omitempty"`
	X     Octets `json:"x,omitempty"`
	Y     Octets `json:"y,omitempty"`
	N     Octets `json:"n,omitempty"`
	E     Octets `json:"e,omitempty"`
	D     Octets `json:"d,omitempty"`
	P     Octets `json:"p,omitempty"`
	Q     Octets `json:"q,omitempty"`
	DP    Octets `json:"dp,omitempty"`
	DQ    Octets `json:"dq,omitempty"`
	QI    Octets `json:"qi,omitempty"`
}

// Octets are bytes that JSON has in base64url.
type Octets []byte

// MarshalText implements encoding.TextMarshaler.
func (o Octets) MarshalText() ([]byte, error) { return base64.RawURLEncoding.AppendEncode(nil, o), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Like Node, it takes plain base64 too.
func (o *Octets) UnmarshalText(text []byte) (err error) {
	if len(text) > maxRSABits/4 {
		return fmt.Errorf("a key may have up to %d bits", maxRSABits)
	}
	*o, err = base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(string(text)))
	return err
}

func (o Octets) number() *big.Int { return new(big.Int).SetBytes(o) }

// parse returns the key as one of Go's.
func (k JWK) parse(run Run) (any, error) {
	run.Spend(fuelPerCurve)
	switch {
	case k.Type == "RSA":
		return k.parseRSA()
	case k.Type == "EC" && curves[k.Curve] != nil:
		public, err := ecdsa.ParseUncompressedPublicKey(curves[k.Curve], slices.Concat([]byte{4}, k.X, k.Y))
		if err != nil || k.D == nil {
			return public, err
		}
		private, err := ecdsa.ParseRawPrivateKey(curves[k.Curve], k.D)
		return matching(private, public, err)
	case k.Type != "OKP" || k.Curve != "Ed25519" && k.Curve != "X25519":
		return nil, fmt.Errorf("keys of the type %.20q and the curve %.20q are not supported", k.Type, k.Curve)
	case len(k.X) != ed25519.PublicKeySize || k.D != nil && len(k.D) != ed25519.SeedSize:
		return nil, fmt.Errorf("a key of %s has 32 bytes", k.Curve)
	case k.Curve == "Ed25519" && k.D == nil:
		return ed25519.PublicKey(k.X), nil
	case k.Curve == "Ed25519":
		return matching(ed25519.NewKeyFromSeed(k.D), ed25519.PublicKey(k.X), nil)
	}
	public, err := ecdh.X25519().NewPublicKey(k.X)
	if err != nil || k.D == nil {
		return public, err
	}
	private, err := ecdh.X25519().NewPrivateKey(k.D)
	return matching(private, public, err)
}

type privateKey interface{ Public() crypto.PublicKey }

func matching(private privateKey, public interface{ Equal(crypto.PublicKey) bool }, err error) (any, error) {
	if err == nil && !public.Equal(private.Public()) {
		err = errors.New("the private and the public part of the key do not belong together")
	}
	return private, err
}

func (k JWK) parseRSA() (any, error) {
	n, e := k.N.number(), k.E.number()
	if n.Sign() == 0 || e.Sign() == 0 || e.BitLen() > 31 {
		return nil, errors.New("an RSA key needs an n, and an e of up to 31 bits")
	}
	if err := checkRSASize(n, k.P.number(), k.Q.number()); err != nil {
		return nil, err
	}
	public := rsa.PublicKey{N: n, E: int(e.Int64())}
	if k.D == nil {
		return &public, nil
	}
	private := &rsa.PrivateKey{PublicKey: public, D: k.D.number(), Primes: []*big.Int{k.P.number(), k.Q.number()}}
	if k.QI != nil {
		private.Precomputed = rsa.PrecomputedValues{Dp: k.DP.number(), Dq: k.DQ.number(), Qinv: k.QI.number()}
	}
	private.Precompute()
	return private, private.Validate()
}

func checkRSASize(n, p, q *big.Int) error {
	if n.BitLen() > maxRSABits || max(p.BitLen(), q.BitLen()) > maxRSABits/2 {
		return fmt.Errorf("an RSA key may have up to %d bits", maxRSABits)
	}
	return nil
}

func publicPart(key any) any {
	if private, ok := key.(privateKey); ok {
		return private.Public()
	}
	return key
}

func jwkOf(key any) (k JWK, err error) {
	switch public := publicPart(key).(type) {
	case *rsa.PublicKey:
		k = JWK{Type: "RSA", N: public.N.Bytes(), E: big.NewInt(int64(public.E)).Bytes()}
	case *ecdsa.PublicKey:
		point, err := public.Bytes()
		if err != nil {
			return k, err
		}
		k = JWK{Type: "EC", Curve: public.Params().Name, X: point[1 : len(point)/2+1], Y: point[len(point)/2+1:]}
	case ed25519.PublicKey:
		k = JWK{Type: "OKP", Curve: "Ed25519", X: Octets(public)}
	case *ecdh.PublicKey:
		k = JWK{Type: "OKP", Curve: "X25519", X: public.Bytes()}
	default:
		return k, fmt.Errorf("keys of the type %T are not supported", public)
	}
	switch private := key.(type) {
	case *rsa.PrivateKey:
		if len(private.Primes) != 2 {
			return k, errors.New("RSA keys with more than two primes are not supported")
		}
		crt := private.Precomputed
		k.D, k.P, k.Q = private.D.Bytes(), private.Primes[0].Bytes(), private.Primes[1].Bytes()
		k.DP, k.DQ, k.QI = crt.Dp.Bytes(), crt.Dq.Bytes(), crt.Qinv.Bytes()
	case *ecdsa.PrivateKey:
		k.D, err = private.Bytes()
	case ed25519.PrivateKey:
		k.D = private.Seed()
	case *ecdh.PrivateKey:
		k.D = private.Bytes()
	}
	return k, err
}

// Check returns a key in its normal form, if it is a sound one.
func (k JWK) Check(run Run) (JWK, error) {
	key, err := k.parse(run)
	if err != nil {
		return JWK{}, err
	}
	return jwkOf(key)
}
