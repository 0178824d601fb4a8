package crypt

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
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
	if n.Sign() == 0 || n.BitLen() > maxRSABits || e.Sign() == 0 || e.BitLen() > 31 {
		return nil, fmt.Errorf("an RSA key needs an n of up to %d bits, and an e of up to 31", maxRSABits)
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

// Import reads a key. The format is "pkcs8", "spki", "pkcs1-private", "pkcs1-public" or "sec1" for DER, "x509" for a
// certificate's key, the name of a curve for a point on it, which may be compressed, or that name and "-private" for
// a private number.
func Import(run Run, format string, data []byte) (k JWK, err error) {
	if len(data) > maxKeyBytes {
		return k, fmt.Errorf("a key may have up to %d KiB", maxKeyBytes>>10)
	}
	run.Spend(fuelPerCurve + len(data)*len(data)/64)
	var key any
	switch format {
	case "pkcs8":
		key, err = x509.ParsePKCS8PrivateKey(data)
	case "spki":
		key, err = x509.ParsePKIXPublicKey(data)
	case "pkcs1-private":
		key, err = x509.ParsePKCS1PrivateKey(data)
	case "pkcs1-public":
		key, err = x509.ParsePKCS1PublicKey(data)
	case "sec1":
		key, err = x509.ParseECPrivateKey(data)
	case "x509":
		var certificate *x509.Certificate
		if certificate, err = x509.ParseCertificate(data); err == nil {
			key = certificate.PublicKey
		}
	default:
		key, err = parseOnCurve(format, data)
	}
	if err != nil {
		return k, fmt.Errorf("the key is not valid %.20s: %w", format, err)
	}
	return jwkOf(key)
}

func parseOnCurve(format string, point []byte) (any, error) {
	name, isPrivate := strings.CutSuffix(format, "-private")
	curve := curves[name]
	if curve == nil {
		return nil, errors.New("there is no such format or curve")
	}
	if isPrivate {
		zeros := make([]byte, max(0, (curve.Params().BitSize+7)/8-len(point)))
		return ecdsa.ParseRawPrivateKey(curve, append(zeros, point...))
	}
	if x, y := elliptic.UnmarshalCompressed(curve, point); x != nil {
		point = slices.Concat([]byte{4}, point[1:], y.FillBytes(make([]byte, len(point)-1)))
	}
	return ecdsa.ParseUncompressedPublicKey(curve, point)
}

// Export writes a key as DER, in one of the formats of Import.
func (k JWK) Export(run Run, format string) ([]byte, error) {
	key, err := k.parse(run)
	if err != nil {
		return nil, err
	}
	switch format {
	case "pkcs8":
		return x509.MarshalPKCS8PrivateKey(key)
	case "spki":
		return x509.MarshalPKIXPublicKey(publicPart(key))
	}
	if private, ok := key.(*rsa.PrivateKey); ok && format == "pkcs1-private" {
		return x509.MarshalPKCS1PrivateKey(private), nil
	}
	if public, ok := key.(*rsa.PublicKey); ok && format == "pkcs1-public" {
		return x509.MarshalPKCS1PublicKey(public), nil
	}
	if private, ok := key.(*ecdsa.PrivateKey); ok && format == "sec1" {
		return x509.MarshalECPrivateKey(private)
	}
	return nil, fmt.Errorf("this %s key cannot be written as %.20s", k.Type, format)
}
