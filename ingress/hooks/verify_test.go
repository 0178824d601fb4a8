package hooks_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripe "github.com/stripe/stripe-go/v85/webhook"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func hexMAC(algorithm func() hash.Hash, secret, text string) string {
	mac := hmac.New(algorithm, []byte(secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func githubSigned(secret, body string, more ...string) []string {
	return append(more, "X-Hub-Signature-256", "sha256="+hexMAC(sha256.New, secret, body))
}

func TestEveryFailureToVerifyGetsTheSame401(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(github + ", " + byID)
	refusals := []servertest.Response{hook.Post("", "{}", githubSigned("key", "{}", "X-GitHub-Delivery", "1")...)}
	setSecret(s, "key")
	refusals = append(refusals,
		hook.Post("", "{}", "X-GitHub-Delivery", "1"),
		hook.Post("", "{ }", githubSigned("key", "{}", "X-GitHub-Delivery", "1")...),
		hook.Post("", "{}", githubSigned("key", "{}")...),
	)
	for _, got := range refusals {
		if wantRefusal(t, got, 401, "invalid_signature"); got.Body != refusals[0].Body {
			t.Errorf("%s differs from %s", got.Body, refusals[0].Body)
		}
	}
	wantStatus(t, hook.Post("", "{}", "X-GitHub-Delivery", "1", "X-Hub-Signature-256", "sha256="+strings.ToUpper(hexMAC(sha256.New, "key", "{}"))), 202)
	wantHistory(t, hook, "rejected:missing-secret", "rejected:missing-headers", "rejected:no-matching-signature", "rejected:missing-delivery-id", "delivered")
}

func TestSHA1(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	hook := s.NewHook(`"verification": {"type": "hmac-sha1", "header": "x-hub-signature", "secretName": "signing", "encoding": "hex", "prefix": "sha1="}`)
	wantStatus(t, hook.Post("", "a", "X-Hub-Signature", "sha1="+hexMAC(sha1.New, "key", "a")), 202)
	wantStatus(t, hook.Post("", "b", "X-Hub-Signature", "sha1="+hexMAC(sha1.New, "key", "a")), 401)
}

func TestStripesOwnSigner(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "whsec_stripe")
	hook := s.NewHook(`"verification": {"type": "hmac-sha256", "header": "Stripe-Signature", "secretName": "signing", "encoding": "hex", "signedPayload": "timestamp.body"},
		"replay": {"timestampHeader": "Stripe-Signature", "timestampFormat": "stripe-signature", "toleranceSeconds": 300}`)
	for _, c := range []struct {
		age    time.Duration
		status int
	}{{0, 202}, {4 * time.Minute, 202}, {6 * time.Minute, 401}, {-6 * time.Minute, 401}} {
		signed := stripe.GenerateTestSignedPayload(&stripe.UnsignedPayload{Payload: []byte(`{"id":"evt_1"}`), Secret: "whsec_stripe", Timestamp: time.Now().Add(-c.age)})
		wantStatus(t, hook.Post("", string(signed.Payload), "Stripe-Signature", signed.Header), c.status)
	}
	wantHistory(t, hook, "delivered", "delivered", "rejected:timestamp-out-of-tolerance", "rejected:timestamp-out-of-tolerance")
}

func TestStandardWebhooksOwnSignerAndTheFiveReasons(t *testing.T) {
	s := servertest.Start(t)
	secret := servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"}).Value
	signer, err := standardwebhooks.NewWebhook(secret)
	testkit.OK(t, err)
	hook := s.NewHook(`"verification": {"type": "standard-webhooks", "secretName": "signing"}`)
	post := func(body string, at time.Time, timestamp string, status int) {
		t.Helper()
		signature, err := signer.Sign("msg_1", at, []byte("{}"))
		testkit.OK(t, err)
		if timestamp == "" {
			timestamp = strconv.FormatInt(at.Unix(), 10)
		}
		wantStatus(t, hook.Post("", body, "webhook-id", "msg_1", "webhook-timestamp", timestamp, "webhook-signature", "v1,AAAA "+signature), status)
	}
	post("{}", time.Now(), "", 202)
	post("{}", time.Now(), "", 202)
	wantStatus(t, hook.Post("", "{}"), 401)
	post("{}", time.Now(), "noon", 401)
	post("{}", time.Now().Add(-time.Hour), "", 401)
	post("{ }", time.Now(), "", 401)
	setSecret(s, "whsec_!!!")
	post("{}", time.Now(), "", 401)
	wantHistory(t, hook, "delivered", "duplicate", "rejected:missing-headers", "rejected:invalid-timestamp",
		"rejected:timestamp-out-of-tolerance", "rejected:no-matching-signature", "rejected:invalid-secret")
}

func TestAPreviousSigningSecretVerifiesForItsTime(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(github)
	want := func(statuses map[string]int) {
		t.Helper()
		for secret, status := range statuses {
			wantStatus(t, hook.Post("", "", githubSigned(secret, "")...), status)
		}
	}
	setSecret(s, "first")
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: "second", KeepPreviousSeconds: 3600})
	s.Restart()
	want(map[string]int{"first": 202, "second": 202})
	s.Advance(time.Hour)
	want(map[string]int{"first": 401, "second": 202})
	setSecret(s, "third")
	want(map[string]int{"second": 401, "third": 202})
	servertest.Do(s, api.DeleteSecret, control.SecretRef{Name: "signing"})
	want(map[string]int{"third": 401, "": 401})
}

func slackSigned(body string, more ...string) []string {
	now := fmt.Sprint(time.Now().Unix())
	return append(more, "Content-Type", "application/json", "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+hexMAC(sha256.New, "key", "v0:"+now+":"+body))
}
