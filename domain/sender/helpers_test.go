package sender

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

const (
	testSecret = "whsec_c2l4dGVlbiBieXRlIGtleQ=="
	testKey    = "sixteen byte key" // testSecret, decoded
	testURL    = "https://hooks.example.com/in/@me/webhooks/p/w/s3cret?a=1"
	testUnix   = "1700000000"
	formType   = "application/x-www-form-urlencoded"
)

func testNow() time.Time { return time.Unix(1700000000, 0) }

type headers = map[string]string

func post(body string, h headers) *Request {
	return &Request{Method: http.MethodPost, URL: testURL, Header: h, Body: []byte(body)}
}

func clone(r *Request) *Request {
	return &Request{Method: r.Method, URL: r.URL, Header: maps.Clone(r.Header), Body: slices.Clone(r.Body)}
}

func secretsOf(values ...string) Secrets {
	var raw [][]byte
	for _, value := range values {
		raw = append(raw, []byte(value))
	}
	return func(string) [][]byte { return raw }
}

func declare(t testing.TB, d Declaration) *Sender {
	t.Helper()
	if d.row().secretFrom != fromNobody {
		d.Verification.SecretName = "theSecret"
	}
	if problems := d.Check(); len(problems) > 0 {
		t.Fatal(problems)
	}
	return New(d)
}

func named(t testing.TB, name string) *Sender {
	t.Helper()
	return declare(t, Declaration{Verification: &Verification{Type: name}})
}

// expect checks a rejection's reason. "" stands for none.
func expect(t testing.TB, what string, got *Rejection, reason string) {
	t.Helper()
	if (got == nil) != (reason == "") || (got != nil && got.Reason != reason) {
		t.Errorf("%s: got %v, want %q", what, got, reason)
	}
}

func macOf(newHash func() hash.Hash, key, text string) []byte {
	h := hmac.New(newHash, []byte(key))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func b64(raw []byte) string      { return base64.StdEncoding.EncodeToString(raw) }
func hex256(text string) string  { return hex.EncodeToString(macOf(sha256.New, testSecret, text)) }
func base256(text string) string { return b64(macOf(sha256.New, testSecret, text)) }
func v1(text string) string      { return "v1," + b64(macOf(sha256.New, testKey, text)) }

func signEd25519(text string) (public, signature []byte) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	return private.Public().(ed25519.PublicKey), ed25519.Sign(private, []byte(text))
}

func signP256(t testing.TB, text string) (publicDER, signature []byte) {
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), []byte(testKey+testKey))
	testkit.OK(t, err)
	publicDER, err = x509.MarshalPKIXPublicKey(&private.PublicKey)
	testkit.OK(t, err)
	digest := sha256.Sum256([]byte(text))
	signature, err = ecdsa.SignASN1(rand.Reader, private, digest[:])
	testkit.OK(t, err)
	return publicDER, signature
}
