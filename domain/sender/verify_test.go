package sender

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/pem"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDeclaredSchemes(t *testing.T) {
	const b = `{"event":{"a/b.c":[{"id":8202522731445525542}]},"at":"2023-11-14T23:13:20+0100"}`
	edKey, edSignature := signEd25519(b)
	ecKey, ecSignature := signP256(t, b)
	stripe := &Replay{TimestampHeader: "X-Sig", TimestampFormat: "stripe-signature"}
	for name, c := range map[string]struct {
		v                 Verification
		replay            *Replay
		secret, value, id string
	}{
		"upper-case hex":      {v: Verification{Type: hmacSHA256}, value: strings.ToUpper(hex256(b))},
		"repeated header":     {v: Verification{Type: hmacSHA256, Prefix: "s="}, value: "s=zz, s=00, s=" + hex256(b)},
		"prefix with a space": {v: Verification{Type: hmacSHA256, Prefix: "HMAC ", Encoding: "base64"}, value: "HMAC " + base256(b)},
		"unpadded":            {v: Verification{Type: hmacSHA256, Encoding: "base64"}, value: strings.TrimRight(base256(b), "=")},
		"stripe by hand": {v: Verification{Type: hmacSHA256, SignedPayload: "timestamp.body"}, replay: stripe,
			value: "t=" + testUnix + ",v1=00,v1=" + hex256(testUnix+"."+b)},
		"every placeholder": {
			v:      Verification{Type: hmacSHA512, KeyEncoding: "hex", SignedPayload: "{method} {url} {id}{body}{timestamp}{header:X-N}{field:/at}"},
			replay: &Replay{TimestampField: "/at", TimestampFormat: "iso-8601", DeliveryIDField: "/event/a~1b.c/0/id"},
			secret: hex.EncodeToString([]byte(testKey)), id: "8202522731445525542",
			value: hex.EncodeToString(macOf(sha512.New, testKey,
				"POST "+testURL+" 8202522731445525542"+b+"2023-11-14T23:13:20+0100n2023-11-14T23:13:20+0100"))},
		"token":   {v: Verification{Type: token, Prefix: "Bearer "}, secret: "a b,c", value: "Bearer a b,c"},
		"ed25519": {v: Verification{Type: ed25519Signature, Encoding: "base64"}, secret: b64(edKey), value: b64(edSignature)},
		"ecdsa with PEM": {v: Verification{Type: ecdsaP256}, value: hex.EncodeToString(ecSignature),
			secret: string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: ecKey}))},
	} {
		c.v.Header = "x-sig"
		if c.secret == "" {
			c.secret = testSecret
		}
		s, r := declare(t, Declaration{Verification: &c.v, Replay: c.replay}), post(b, headers{"x-sig": c.value, "x-n": "n"})
		expect(t, name, s.Verify(r, secretsOf(c.secret), testNow()), "")
		if id, _ := s.DeliveryID(r); id != c.id {
			t.Errorf("%s: the id is %q", name, id)
		}
		r.Header["x-sig"] = c.value[:len(c.value)-4]
		expect(t, name+", cut short", s.Verify(r, secretsOf(c.secret), testNow()), NoMatchingSignature)
	}
}

func TestReasonsAndDetails(t *testing.T) {
	good := v1("id-text." + testUnix + ".body-text")
	for _, c := range []struct{ header, value, secret, reason, says string }{
		{"webhook-id", "", testSecret, MissingHeaders, "no header webhook-id"},
		{"webhook-timestamp", "", testSecret, MissingHeaders, "no header webhook-timestamp"},
		{"webhook-signature", "", testSecret, MissingHeaders, "no header webhook-signature"},
		{"webhook-timestamp", "soon-text", testSecret, InvalidTimestamp, "unix-seconds"},
		{"webhook-timestamp", "+1700000000", testSecret, InvalidTimestamp, ""},
		{"webhook-timestamp", "9223372036854775807", testSecret, InvalidTimestamp, ""},
		{"webhook-timestamp", "1699999000", testSecret, TimestampOutOfTolerance, "16m40s behind"},
		{"webhook-timestamp", "1700000000000", testSecret, TimestampOutOfTolerance, "decades ahead"},
		{"", "", "whsec_not-base64-text", InvalidSecret, "theSecret is not whsec_ followed by"},
		{"", "", "whsec_", InvalidSecret, ""},
		{"", "", "whpk_AAAA", InvalidSecret, ""},
		{"webhook-signature", "v2" + good[2:], testSecret, NoMatchingSignature, "of the form v1,<base64>"},
		{"webhook-signature", "v1,AAAA", testSecret, NoMatchingSignature, "another secret"},
		{"webhook-signature", "v1,AAAA", testSecret + "\r", NoMatchingSignature, "white space"},
		{"webhook-signature", strings.Repeat("v1,AAAA ", maxSignatures) + good, testSecret, NoMatchingSignature, ""},
		{"webhook-signature", strings.Repeat("v1,AAAA ", maxSignatures-1) + good, testSecret, "", ""},
		{"", "", strings.TrimPrefix(testSecret, "whsec_"), "", ""},
	} {
		r := post("body-text", headers{"webhook-id": "id-text", "webhook-timestamp": testUnix, "webhook-signature": good})
		r.Header[c.header] = c.value
		got := named(t, "standard-webhooks").Verify(r, secretsOf(c.secret), testNow())
		expect(t, c.header+"="+c.value, got, c.reason)
		if got != nil && (!strings.Contains(got.Detail, c.says) || strings.Contains(got.Detail, "-text") ||
			strings.Contains(got.Detail, good[3:])) {
			t.Errorf("the detail is %q; want %q and nothing from the request", got.Detail, c.says)
		}
	}
}

func TestUnusablePublicKeys(t *testing.T) {
	edKey, _ := signEd25519("")
	offTheCurve, _ := signP256(t, "")
	ecKey := b64(offTheCurve)
	offTheCurve[len(offTheCurve)-1] ^= 1
	for _, c := range [][2]string{
		{ecdsaP256, b64(offTheCurve)}, {ecdsaP256, b64(edKey)}, {ed25519Signature, ecKey}, {ed25519Signature, b64(edKey[1:])},
	} {
		s := declare(t, Declaration{Verification: &Verification{Type: c[0], Header: "x-sig"}})
		expect(t, c[1], s.Verify(post("", headers{"x-sig": "00"}), secretsOf(c[1]), testNow()), InvalidSecret)
	}
}

func TestWindowWithoutVerification(t *testing.T) {
	for _, c := range []struct {
		format, value string
		after         time.Duration
		reason        string
	}{
		{unixSeconds, testUnix, 10*time.Second + 999*time.Millisecond, ""},
		{unixSeconds, testUnix, -10 * time.Second, ""},
		{unixSeconds, testUnix, 11 * time.Second, TimestampOutOfTolerance},
		{unixMillis, testUnix + "000", 10 * time.Second, ""},
		{unixMillis, testUnix + "000", 10*time.Second + time.Millisecond, TimestampOutOfTolerance},
		{iso8601, "2023-11-14T17:13:20.5-05:00", 0, ""},
		{iso8601, "2023-11-14T22:13:20", 0, InvalidTimestamp},
		{iso8601, "9999-01-01T00:00:00Z", 0, TimestampOutOfTolerance},
		{stripeSignature, "v1=00", 0, InvalidTimestamp},
	} {
		s := declare(t, Declaration{Replay: &Replay{TimestampHeader: "T", TimestampFormat: c.format, ToleranceSeconds: 10}})
		expect(t, c.value, s.Verify(post("", headers{"t": c.value}), nil, testNow().Add(c.after)), c.reason)
	}
}

func TestOverrides(t *testing.T) {
	r := post(eventBody, headers{
		"stripe-signature": "t=" + testUnix + ",v1=" + hex256(testUnix+"."+eventBody), "x-id": "mine",
	})
	stripe := func(replay Replay) *Sender {
		return declare(t, Declaration{Verification: &Verification{Type: "stripe"}, Replay: &replay, AckStatus: 204})
	}
	secrets, later := secretsOf(testSecret), testNow().Add(time.Hour)
	expect(t, "a wider window", stripe(Replay{ToleranceSeconds: 3600}).Verify(r, secrets, later), "")
	expect(t, "the preset's window", stripe(Replay{}).Verify(r, secrets, later), TimestampOutOfTolerance)
	second := stripe(Replay{TimestampHeader: "x-at", TimestampFormat: unixSeconds})
	expect(t, "a second timestamp", second.Verify(r, secrets, testNow()), MissingHeaders)
	if second.AckStatus() != 204 {
		t.Errorf("the status is %d", second.AckStatus())
	}
	for _, c := range []struct {
		replay     Replay
		id, reason string
	}{
		{Replay{IgnoreDeliveryID: true}, "", ""},
		{Replay{DeliveryIDHeader: "X-Id"}, "mine", ""},
		{Replay{DeliveryIDHeader: "x-absent"}, "b1", ""},
		{Replay{DeliveryIDField: "/n*"}, "b1", ""}, // not a wildcard
		{Replay{DeliveryIDField: "/@this"}, "b1", ""},
	} {
		id, rejection := stripe(c.replay).DeliveryID(r)
		expect(t, c.id, rejection, c.reason)
		if id != c.id {
			t.Errorf("%+v gives the id %q", c.replay, id)
		}
	}
	r.Header["x-id"] = strings.Repeat("x", maxDeliveryIDBytes+1)
	_, rejection := stripe(Replay{DeliveryIDHeader: "x-id"}).DeliveryID(r)
	expect(t, "a long id", rejection, InvalidDeliveryID)
}

// Each of these reuses a genuine signature, or public knowledge, for a request that the sender never made.
func TestForgeriesAreRefused(t *testing.T) {
	public, _ := signEd25519("")
	withPublicKey := func(key string) headers {
		return headers{"webhook-id": "a", "webhook-timestamp": testUnix,
			"webhook-signature": "v1," + b64(macOf(sha256.New, key, "a."+testUnix+".{}"))}
	}
	twilioURLAlone := b64(macOf(sha1.New, testSecret, testURL))
	for name, c := range map[string]struct {
		preset, secret string
		r              *Request
	}{
		"a public key as an HMAC key":        {"standard-webhooks", "whpk_" + b64(public), post("{}", withPublicKey(string(public)))},
		"a public key's text as an HMAC key": {"svix", "whpk_" + b64(public), post("{}", withPublicKey("whpk_"+b64(public)))},
		"a new id under the other name": {"standard-webhooks", testSecret, post("{}", headers{
			"webhook-id": "new", "svix-id": "a", "svix-timestamp": testUnix, "svix-signature": v1("a." + testUnix + ".{}")})},
		"a fresh time beside an old one": {"stripe", testSecret, post("{}", headers{
			"stripe-signature": "t=" + testUnix + ",t=1600000000,v1=" + hex256("1600000000.{}")})},
		"Stripe's test scheme": {"stripe", testSecret, post("{}", headers{
			"stripe-signature": "t=" + testUnix + ",v0=" + hex256(testUnix+".{}")})},
		"JSON around Gitea's payload": {"gitea", testSecret, post(`{"x":"&payload=`+url.QueryEscape("{}")+`&"}`,
			headers{"content-type": formType, "x-gitea-signature": hex256("{}")})},
		"a second payload": {"gitea", testSecret, post("payload=a&payload=b",
			headers{"content-type": formType, "x-gitea-signature": hex256("a&payload=b")})},
		"a body under Twilio's URL alone": {"twilio", testSecret, post("{}", headers{"x-twilio-signature": twilioURLAlone})},
		"a malformed Twilio form": {"twilio", testSecret, post("a=%zz",
			headers{"content-type": formType, "x-twilio-signature": twilioURLAlone})},
		"a digit moved into Mailgun's token": {"mailgun", testSecret, post(
			`{"signature":{"timestamp":"170000000","token":"0t","signature":"`+hex256(testUnix+"t")+`"}}`, nil)},
		"the start of a token": {"telegram", testSecret, post("{}", headers{"x-telegram-bot-api-secret-token": "whsec_"})},
	} {
		if named(t, c.preset).Verify(c.r, secretsOf(c.secret), testNow()) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
	unknown := New(Declaration{Verification: &Verification{Type: "from-the-future", SecretName: "s"}})
	expect(t, "an unknown type", unknown.Verify(post("", nil), secretsOf(testSecret), testNow()), InvalidDeclaration)
}

func TestURLsAsSendersSignThem(t *testing.T) {
	for called, signed := range map[string]string{
		"https://h.example/p?x=%40":    "https://h.example:443/p?x=%40",
		"http://h.example/p":           "http://h.example:80/p",
		"https://h.example:8443/%40me": "https://h.example/%40me",
	} {
		r := post("", headers{"x-twilio-signature": b64(macOf(sha1.New, testSecret, signed))})
		r.URL = called
		expect(t, called, named(t, "twilio").Verify(r, secretsOf(testSecret), testNow()), "")
	}
	r := post("[]", headers{"x-hubspot-request-timestamp": testUnix + "000",
		"x-hubspot-signature-v3": base256("POSThttps://h.example/@me?q=a:b%20c[]" + testUnix + "000")})
	r.URL = "https://h.example/%40me?q=a%3Ab%20c"
	expect(t, "hubspot", named(t, "hubspot").Verify(r, secretsOf(testSecret), testNow()), "")
}

func TestExportHeaders(t *testing.T) {
	r := post("", headers{})
	for name := range strings.FieldsSeq(`accept sentry-hook-resource webhook-id x-mine x-acme-a x-id
		authorization cookie x-acme-token x-forwarded-for x-gitlab-token`) {
		r.Header[name] = "1"
	}
	s := declare(t, Declaration{
		Verification: &Verification{Type: token, Header: "X-Acme-Token"}, Replay: &Replay{DeliveryIDHeader: "X-Id"},
		Headers: []string{"X-Mine", "x-acme-*", "a*", "c*"},
	})
	got := strings.Join(slices.Sorted(maps.Keys(s.ExportHeaders(r))), " ")
	if got != "accept sentry-hook-resource webhook-id x-acme-a x-id x-mine" {
		t.Errorf("got %s", got)
	}
}
