package sender

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"hash"
	"slices"
	"strings"
)

const (
	hmacSHA1         = "hmac-sha1"
	hmacSHA256       = "hmac-sha256"
	hmacSHA384       = "hmac-sha384" // WebSub hubs only
	hmacSHA512       = "hmac-sha512"
	ed25519Signature = "ed25519"
	ecdsaP256        = "ecdsa-p256"
	token            = "token"
	basic            = "basic"
	jsonWebToken     = "jwt"
	urlSecret        = "url-secret" // no verification

	plainText  = "text"
	hexText    = "hex"
	base64Text = "base64"

	secretKeyPrefix = "whsec_"
	publicKeyPrefix = "whpk_"
)

func isPublicKey(algorithm string) bool {
	return algorithm == ed25519Signature || algorithm == ecdsaP256
}

// isCredential reports whether what a request carries would verify any other request too.
func isCredential(algorithm string) bool {
	return algorithm == token || algorithm == basic || algorithm == jsonWebToken
}

// A keyFormat says how a secret's text becomes a key. The zero value takes a shared secret as it is, and a public
// key in hex, base64 or PEM.
type keyFormat struct {
	encoding       string
	prefix         string
	prefixOptional bool
}

// A key is a shared secret, an Ed25519 public key, or an ECDSA one.
type key struct {
	bytes []byte
	curve *ecdsa.PublicKey
}

func (f keyFormat) parse(algorithm string, secret []byte) (key, bool) {
	text, hadPrefix := bytes.CutPrefix(secret, []byte(f.prefix))
	if !hadPrefix && !f.prefixOptional {
		return key{}, false
	}
	if isPublicKey(algorithm) {
		return parsePublicKey(algorithm, f.encoding, text)
	}
	if algorithm == basic {
		return key{bytes: text}, len(text) > 1 && bytes.Contains(text, []byte(":"))
	}
	if f.encoding == "" || f.encoding == plainText {
		return key{bytes: text}, len(text) > 0
	}
	raw := decode(f.encoding, string(bytes.TrimSpace(text)))
	return key{bytes: raw}, len(raw) > 0
}

func parsePublicKey(algorithm, encoding string, text []byte) (key, bool) {
	var raw []byte
	if block, _ := pem.Decode(text); block != nil {
		raw = block.Bytes
	}
	for _, candidate := range [...]string{hexText, base64Text} {
		if raw == nil && (encoding == "" || encoding == candidate) {
			raw = decode(candidate, string(bytes.TrimSpace(text)))
		}
	}
	if algorithm == ed25519Signature && len(raw) == ed25519.PublicKeySize {
		return key{bytes: raw}, true
	}
	parsed, err := x509.ParsePKIXPublicKey(raw)
	if err != nil {
		return key{}, false
	}
	switch parsed := parsed.(type) {
	case ed25519.PublicKey:
		return key{bytes: parsed}, algorithm == ed25519Signature
	case *ecdsa.PublicKey:
		return key{curve: parsed}, algorithm == ecdsaP256 && parsed.Curve == elliptic.P256()
	}
	return key{}, false
}

// complaint says what is wrong with a secret that parse refused.
func (f keyFormat) complaint(algorithm string) string {
	switch {
	case f.prefix != "":
		return "is not " + f.prefix + " followed by a key in " + f.encoding
	case isPublicKey(algorithm):
		return "is not an " + algorithm + " public key"
	case algorithm == basic:
		return "is not of the form user:password"
	case f.encoding == "" || f.encoding == plainText:
		return "is empty"
	}
	return "is not a key in " + f.encoding
}

// decode returns nil for malformed text. Hex may be of either case, and base64 may lack its padding.
func decode(encoding, text string) []byte {
	var raw []byte
	var err error
	switch {
	case encoding == hexText:
		raw, err = hex.DecodeString(text)
	case strings.HasSuffix(text, "="):
		raw, err = base64.StdEncoding.Strict().DecodeString(text)
	default:
		raw, err = base64.RawStdEncoding.Strict().DecodeString(text)
	}
	if err != nil {
		return nil
	}
	return raw
}

func encode(encoding string, raw []byte) string {
	if encoding == hexText {
		return hex.EncodeToString(raw)
	}
	return base64.StdEncoding.EncodeToString(raw)
}

func (m message) sum(h hash.Hash) []byte {
	h.Write(m.before)
	h.Write(m.body)
	h.Write(m.after)
	return h.Sum(nil)
}

func (m message) mac(algorithm string, secret []byte) []byte {
	newHash := sha256.New
	switch algorithm {
	case hmacSHA1:
		newHash = sha1.New
	case hmacSHA384:
		newHash = sha512.New384
	case hmacSHA512:
		newHash = sha512.New
	}
	return m.sum(hmac.New(newHash, secret))
}

// matches reports whether any one of the signatures is k's over m.
func (k key) matches(algorithm string, m message, signatures [][]byte) bool {
	switch algorithm {
	case token, basic:
		return sameSecret(k.bytes, signatures[0])
	case ed25519Signature:
		whole := slices.Concat(m.before, m.body, m.after) // Ed25519 cannot be fed in pieces
		return slices.ContainsFunc(signatures, func(s []byte) bool { return ed25519.Verify(k.bytes, whole, s) })
	case ecdsaP256:
		digest := m.sum(sha256.New())
		return slices.ContainsFunc(signatures, func(s []byte) bool { return ecdsa.VerifyASN1(k.curve, digest, s) })
	}
	expected := m.mac(algorithm, k.bytes)
	return slices.ContainsFunc(signatures, func(s []byte) bool { return hmac.Equal(s, expected) })
}

// sameSecret compares digests, so that the time taken does not tell the secret's length.
func sameSecret(a, b []byte) bool {
	x, y := sha256.Sum256(a), sha256.Sum256(b)
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
