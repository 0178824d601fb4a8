package sender

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

// The vendors' vectors are not ours to commit, so they are read from beside the checkout.
func TestVendorsVectors(t *testing.T) {
	data, err := os.ReadFile(testkit.Path("..", "shared", "vectors.json"))
	if os.IsNotExist(err) {
		t.Skip("the vendors' vectors are not beside the checkout")
	}
	testkit.OK(t, err)
	var vectors []struct {
		Name, Provider, Secret, Method, Body, URL string
		Headers                                   headers
		Now                                       int64
	}
	testkit.OK(t, json.Unmarshal(data, &vectors))

	hasVector := map[string]bool{}
	for _, v := range vectors {
		hasVector[v.Provider] = true
		t.Run(v.Name, func(t *testing.T) {
			r := &Request{Method: v.Method, URL: v.URL, Header: headers{}, Body: []byte(v.Body)}
			for name, value := range v.Headers {
				r.Header[strings.ToLower(name)] = value
			}
			s, now := named(t, v.Provider), time.Unix(v.Now, 0)
			expect(t, "as published", s.Verify(r, secretsOf(v.Secret), now), "")

			flipEach := func(what, text string, put func(r *Request, secret *string, text string)) {
				for i := range len(text) {
					changed, secret := clone(r), v.Secret
					put(changed, &secret, text[:i]+string(rune(text[i]^1))+text[i+1:])
					if s.Verify(changed, secretsOf(secret), now) == nil {
						t.Errorf("verifies with byte %d of %s changed", i, what)
					}
				}
			}
			flipEach("the body", v.Body, func(r *Request, _ *string, text string) { r.Body = []byte(text) })
			flipEach("the URL", v.URL, func(r *Request, _ *string, text string) { r.URL = text })
			flipEach("the secret", v.Secret, func(_ *Request, secret *string, text string) { *secret = text })
			for name, value := range r.Header {
				if value, _, _ = strings.Cut(value, ",v0="); name != "content-type" { // neither is signed
					flipEach(name, value, func(r *Request, _ *string, text string) { r.Header[name] = text })
				}
			}
		})
	}

	page, err := os.ReadFile(testkit.Path("docs", "senders.md"))
	testkit.OK(t, err)
	for _, name := range Presets() {
		if claimed := regexp.MustCompile(fmt.Sprintf("\\| `%s` \\|.*\\| vector", name)).Match(page); claimed != hasVector[name] {
			t.Errorf("docs/senders.md claims a vector for %s: %v", name, claimed)
		}
	}
}
