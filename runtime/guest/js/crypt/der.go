package crypt

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// Import reads a key. The format is "pkcs8", "spki", "pkcs1-private", "pkcs1-public" or "sec1" for DER, "x509" for a
// certificate's key, the name of a curve for a point on it, which may be compressed, or that name and "-private" for
// a private number.
func Import(run Run, format string, data []byte) (k JWK, err error) {
	if len(data) > maxKeyBytes {
		return k, fmt.Errorf("a key may have up to %d KiB", maxKeyBytes>>10)
	}
	run.Spend(fuelPerCurve + len(data)*len(data)/64)
	if err := checkEncodedRSASize(format, data); err != nil {
		return k, err
	}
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

// checkEncodedRSASize looks into a private key before Go's parser does, because that computes with its primes.
func checkEncodedRSASize(format string, der []byte) error {
	var pkcs8 struct {
		Version   int
		Algorithm asn1.RawValue
		Key       []byte
	}
	if _, err := asn1.Unmarshal(der, &pkcs8); err == nil && format == "pkcs8" {
		der = pkcs8.Key
	}
	var pkcs1 struct{ Version, N, E, D, P, Q *big.Int }
	if _, err := asn1.Unmarshal(der, &pkcs1); err == nil {
		return checkRSASize(pkcs1.N, pkcs1.P, pkcs1.Q)
	}
	return nil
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
