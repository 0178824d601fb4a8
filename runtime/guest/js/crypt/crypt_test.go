package crypt_test

import (
	"bytes"
	"crypto/rand"
	"encoding/asn1"
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/js/crypt"
)

// The results are compared with Node's in package js. Here is what Node cannot tell.

type tank struct{ spent int }

func (t *tank) Spend(fuel int) { t.spent += fuel }
func (*tank) Random(p []byte)  { _, _ = rand.Read(p) }

func TestAHugeRSAKeyIsRefusedBeforeItIsComputedWith(t *testing.T) {
	huge := new(big.Int).SetBytes(bytes.Repeat([]byte{255}, 4000))
	der, err := asn1.Marshal([]*big.Int{new(big.Int), huge, big.NewInt(3), big.NewInt(3), huge, big.NewInt(3)})
	testkit.OK(t, err)
	_, fromDER := crypt.Import(&tank{}, "pkcs1-private", der)
	_, fromJWK := crypt.JWK{Type: "RSA", N: []byte{9}, E: []byte{3}, D: []byte{3}, P: huge.Bytes()}.Check(&tank{})
	for _, err := range []error{fromDER, fromJWK} {
		if err == nil || !strings.Contains(err.Error(), "up to 8192 bits") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestSigningCostsFuelByTheKeysSize(t *testing.T) {
	cost := func(bits int) int {
		key, err := crypt.GenerateRSA(&tank{}, bits, 65537)
		testkit.OK(t, err)
		var run tank
		_, err = crypt.Scheme{Hash: "SHA-256"}.Sign(&run, key, nil)
		testkit.OK(t, err)
		return run.spent
	}
	if small, large := cost(1024), cost(2048); large < 2*small {
		t.Errorf("1024 bits cost %d, and 2048 cost %d", small, large)
	}
}

// Whatever key is read can be written, and is then read as the same key.
func FuzzImport(f *testing.F) {
	for _, curve := range []string{"P-256", "Ed25519", "X25519"} {
		key, err := crypt.GenerateOnCurve(&tank{}, curve)
		testkit.OK(f, err)
		for _, format := range []string{"pkcs8", "spki"} {
			der, err := key.Export(&tank{}, format)
			testkit.OK(f, err)
			f.Add(format, der)
		}
		f.Add(curve, append([]byte{2}, key.X...))
	}
	f.Fuzz(func(t *testing.T, format string, data []byte) {
		key, err := crypt.Import(&tank{}, format, data)
		if err == nil {
			key, err = key.Check(&tank{})
		}
		if err != nil {
			return
		}
		if format = "spki"; key.D != nil {
			format = "pkcs8"
		}
		der, err := key.Export(&tank{}, format)
		testkit.OK(t, err)
		again, err := crypt.Import(&tank{}, format, der)
		if diff := cmp.Diff(key, again); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}
