package sender

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/buildkite/go-buildkite/v4"
	"github.com/slack-go/slack"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripewebhook "github.com/stripe/stripe-go/v85/webhook"

	"github.com/hookwell/hookwell/domain/testkit"
)

// A library is another implementation of a preset. They read the real clock, so these tests do too, and keep well
// clear of the window's edge.
type library struct {
	preset       string
	verify       func(body []byte, h http.Header, secret string) error
	sign         func(body []byte, secret string, at time.Time) headers // nil if it cannot
	allowsFuture bool                                                   // which Hookwell never does
	isLax        bool                                                   // it checks neither the time nor the names in the header
}

func libraries(t *testing.T) []library {
	standard := func(secret string) *standardwebhooks.Webhook {
		w, err := standardwebhooks.NewWebhook(secret)
		testkit.OK(t, err)
		return w
	}
	return []library{{
		preset: "stripe", allowsFuture: true,
		verify: func(body []byte, h http.Header, secret string) error {
			return stripewebhook.ValidatePayload(body, h.Get("Stripe-Signature"), secret)
		},
		sign: func(body []byte, secret string, at time.Time) headers {
			payload := stripewebhook.UnsignedPayload{Payload: body, Secret: secret, Timestamp: at}
			return headers{"stripe-signature": stripewebhook.GenerateTestSignedPayload(&payload).Header}
		},
	}, {
		preset: "slack",
		verify: func(body []byte, h http.Header, secret string) error {
			verifier, err := slack.NewSecretsVerifier(h, secret)
			if err == nil {
				_, err = verifier.Write(body)
			}
			if err != nil {
				return err
			}
			return verifier.Ensure()
		},
	}, {
		preset: "buildkite", isLax: true,
		verify: func(body []byte, h http.Header, secret string) error {
			_, err := buildkite.ValidatePayload(&http.Request{Header: h, Body: io.NopCloser(bytes.NewReader(body))},
				[]byte(secret))
			return err
		},
	}, {
		preset: "standard-webhooks",
		verify: func(body []byte, h http.Header, secret string) error { return standard(secret).Verify(body, h) },
		sign: func(body []byte, secret string, at time.Time) headers {
			signature, err := standard(secret).Sign("msg_1", at, body)
			testkit.OK(t, err)
			return headers{"webhook-id": "msg_1", "webhook-timestamp": fmt.Sprint(at.Unix()), "webhook-signature": signature}
		},
	}}
}

func TestLibrariesAgree(t *testing.T) {
	for _, lib := range libraries(t) {
		t.Run(lib.preset, func(t *testing.T) {
			source := rand.NewChaCha8([32]byte{7})
			random := rand.New(source)
			newSecret := func() string {
				var seed [32]byte
				_, _ = source.Read(seed[:])
				return GenerateSecret(seed)
			}
			position := func(length int) int {
				if lib.isLax {
					return length - 1 - random.IntN(60) // in the signature itself
				}
				return random.IntN(length)
			}
			s, verdicts := named(t, lib.preset), map[bool]int{}
			signatureHeader := s.schemes[0].signature[0].name
			for range 2000 {
				secret, age := newSecret(), []int{0, 0, 0, 200, -200, 400, 90000, -400}[random.IntN(8)]
				if age < -300 && lib.allowsFuture || max(age, -age) > 300 && lib.isLax {
					continue
				}
				at := time.Now().Add(-time.Duration(age) * time.Second)
				r := post(strings.Repeat(" ", random.IntN(300)), nil)
				_, _ = source.Read(r.Body)
				if lib.sign != nil && random.IntN(2) == 0 {
					r.Header = lib.sign(r.Body, secret, at)
				} else {
					testkit.OK(t, s.Sign(r, []byte(secret), "msg_1", at))
				}
				switch value := r.Header[signatureHeader]; random.IntN(10) {
				case 0:
					r.Body = append(r.Body, '\n')
				case 1:
					secret = newSecret()
				case 2:
					delete(r.Header, s.schemes[0].timestamp.source[0].name)
				case 3:
					r.Header[signatureHeader] = value[:position(len(value)-1)]
				case 4:
					i := position(len(value))
					r.Header[signatureHeader] = value[:i] + string(rune(value[i]^1)) + value[i+1:]
				}
				h := http.Header{}
				for name, value := range r.Header {
					h.Set(name, value)
				}
				ours, theirs := s.Verify(r, secretsOf(secret), time.Now()), lib.verify(r.Body, h, secret)
				if (ours == nil) != (theirs == nil) {
					t.Fatalf("%v, %d s old: we say %v, the library %v", r.Header, age, ours, theirs)
				}
				verdicts[ours == nil]++
			}
			if verdicts[true] < 300 || verdicts[false] < 300 {
				t.Errorf("too few cases: %v", verdicts)
			}
		})
	}
}
