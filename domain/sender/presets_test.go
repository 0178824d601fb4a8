package sender

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

// A presetCase is a genuine request, signed here as the vendor describes and not by the table.
type presetCase struct {
	preset string
	id     string
	window time.Duration
	header headers
	body   string // eventBody if not set
	public string // the public key, for a sender that has no shared secret
	key    string // the shared secret, where testSecret will not do
}

const eventBody = `{"id":"b1","event_id":"e1","update_id":7,"webhookTimestamp":1700000000000,"n":"é<"}`

func presetCases(t testing.TB) []presetCase {
	const b, ts, iso, usual = eventBody, testUnix, "2023-11-14T22:13:20.000000001Z", 5 * time.Minute
	edKey, edSignature := signEd25519(ts + b)
	_, v1a := signEd25519("h1." + ts + "." + b)
	ecKey, ecSignature := signP256(t, ts+b)
	standard := func(name, signature string) headers {
		return headers{name + "-id": "h1", name + "-timestamp": ts, name + "-signature": signature}
	}
	stampedHeader := "t=" + ts + ",v1=" + hex256(ts+"."+b)
	const trelloBody = `{"action":{"id":"a1"},"model":{"id":"m1"}}`
	return []presetCase{
		{preset: "adyen", key: adyenKey, body: adyenBody(adyenItem)},
		{preset: "adyen", key: adyenKey, header: headers{"hmacsignature": b64(macOf(sha256.New, testKey, b))}},
		{preset: "asana", header: headers{"x-hook-signature": hex256(b)}},
		{preset: "buildkite", window: usual,
			header: headers{"x-buildkite-signature": "timestamp=" + ts + ",signature=" + hex256(ts+"."+b)}},
		{preset: "buildkite", header: headers{"x-buildkite-token": testSecret}},
		{preset: "calendly", window: usual, header: headers{"calendly-webhook-signature": stampedHeader}},
		{preset: "circleci", id: "b1", header: headers{"circleci-signature": "v1=" + hex256(b) + ",v2=00"}},
		{preset: "cloudevents", id: `"/shop"h1`,
			header: headers{"authorization": "bearer " + testSecret, "ce-id": "h1", "ce-source": "/shop"}},
		{preset: "docusign", header: headers{"x-docusign-signature-1": base256("old"),
			"x-docusign-signature-2": base256(b)}},
		{preset: "dropbox", header: headers{"x-dropbox-signature": hex256(b)}},
		{preset: "event-grid", id: "b1",
			header: headers{"authorization": "Bearer " + testSecret, "aeg-event-type": "Notification"}},
		{preset: "grafana", header: headers{"x-grafana-alerting-signature": hex256(b)}},
		{preset: "grafana", window: usual,
			header: headers{"x-grafana-alerting-signature": hex256(ts + ":" + b), "x-grafana-alerting-timestamp": ts}},
		{preset: "intercom", id: "b1",
			header: headers{"x-hub-signature": fmt.Sprintf("sha1=%x", macOf(sha1.New, testSecret, b))}},
		{preset: "jira", id: "h1",
			header: headers{"x-hub-signature": "sha256=" + hex256(b), "x-atlassian-webhook-identifier": "h1"}},
		{preset: "mailchimp", window: usual, header: headers{"x-mailchimp-signature": stampedHeader}},
		{preset: "mailgun", id: "t1", window: 24 * time.Hour, body: `{"signature":{"timestamp":"` + ts +
			`","token":"t1","signature":"` + hex256("subaccount") + `","parent-signature":"` + hex256(ts+"t1") + `"}}`},
		{preset: "microsoft-graph", body: `{"value":[{"clientState":"` + testSecret + `"},{"clientState":"` +
			testSecret + `"}]}`},
		{preset: "netlify", header: headers{
			"x-webhook-signature": hs256(testSecret,
				fmt.Sprintf(`{"iss":"netlify","sha256":"%x"}`, sha256.Sum256([]byte(b))))}},
		{preset: "notion", id: "b1", header: headers{"x-notion-signature": "sha256=" + hex256(b)}},
		{preset: "trello", id: `"m1"a1`, body: trelloBody,
			header: headers{"x-trello-webhook": b64(macOf(sha1.New, testSecret, trelloBody+testURL))}},
		{preset: "twilio", body: "a=x;y%", header: headers{
			"x-twilio-signature": base256(testURL + "ax;y%"), "content-type": formType,
			"x-twilio-webhooks-signature-settings": "key=k,algorithm=HMAC_SHA256"}},
		{preset: "woocommerce", header: headers{"x-wc-webhook-signature": base256(b),
			"x-wc-webhook-delivery-id": "h1"}},
		{preset: "x", header: headers{"x-twitter-webhooks-signature": "sha256=" + base256(b)}},
		{preset: "zendesk", id: "h1", window: 2 * time.Hour,
			header: headers{"x-zendesk-webhook-signature": base256(iso + b),
				"x-zendesk-webhook-signature-timestamp": iso, "x-zendesk-webhook-invocation-id": "h1"}},
		{preset: "bitbucket", id: "h1", header: headers{"x-hub-signature": "sha256=" + hex256(b), "x-request-uuid": "h1"}},
		{preset: "discord", id: "b1", window: 15 * time.Minute, public: hex.EncodeToString(edKey),
			header: headers{"x-signature-ed25519": hex.EncodeToString(edSignature), "x-signature-timestamp": ts}},
		{preset: "gitea", id: "h1", header: headers{"x-gitea-signature": hex256(b), "x-gitea-delivery": "h1"}},
		{preset: "gitea", body: "payload=" + url.QueryEscape(b),
			header: headers{"x-forgejo-signature": hex256(b), "content-type": formType}},
		{preset: "github", id: "h1", header: headers{"x-hub-signature-256": "sha256=" + hex256(b), "x-github-delivery": "h1"}},
		{preset: "gitlab", id: "h1", window: usual, header: standard("webhook", v1("h1."+ts+"."+b))},
		{preset: "gitlab", id: "h1", header: headers{"x-gitlab-token": testSecret, "idempotency-key": "h1"}},
		{preset: "hubspot", window: usual, header: headers{
			"x-hubspot-signature-v3": base256("POST" + testURL + b + ts + "000"), "x-hubspot-request-timestamp": ts + "000"}},
		{preset: "lemon-squeezy", header: headers{"x-signature": hex256(b)}},
		{preset: "linear", id: "h1", window: 8 * time.Hour,
			header: headers{"linear-signature": hex256(b), "linear-delivery": "h1"}},
		{preset: "mailgun", id: "t1", window: 24 * time.Hour,
			body: `{"signature":{"timestamp":"` + ts + `","token":"t1","signature":"` + hex256(ts+"t1") + `"}}`},
		{preset: "mailgun", id: "t1", window: 24 * time.Hour, header: headers{"content-type": formType},
			body: "timestamp=" + ts + "&token=t1&signature=" + hex256(ts+"t1")},
		{preset: "meta", header: headers{"x-hub-signature-256": "sha256=" + hex256(b)}},
		{preset: "paddle", id: "e1", window: usual,
			header: headers{"paddle-signature": "ts=" + ts + ";h1=" + hex256("old") + ";h1=" + hex256(ts+":"+b)}},
		{preset: "pagerduty", id: "h1",
			header: headers{"x-pagerduty-signature": "v1=" + hex256("old") + ",v1=" + hex256(b), "x-webhook-id": "h1"}},
		{preset: "sendgrid", public: b64(ecKey), header: headers{
			"x-twilio-email-event-webhook-signature": b64(ecSignature), "x-twilio-email-event-webhook-timestamp": ts}},
		{preset: "sentry", header: headers{"sentry-hook-signature": hex256(b), "request-id": "h1"}},
		{preset: "shopify", id: "h1", header: headers{"x-shopify-hmac-sha256": base256(b), "x-shopify-webhook-id": "h1"}},
		{preset: "slack", id: "e1", window: usual,
			header: headers{"x-slack-signature": "v0=" + hex256("v0:"+ts+":"+b), "x-slack-request-timestamp": ts}},
		{preset: "square", id: "e1", header: headers{"x-square-hmacsha256-signature": base256(testURL + b)}},
		{preset: "standard-webhooks", id: "h1", window: usual, header: standard("webhook", "v1a,AAAA "+v1("h1."+ts+"."+b))},
		{preset: "standard-webhooks", id: "h1", window: usual, public: "whpk_" + b64(edKey),
			header: standard("svix", "v1,AAAA v1a,"+b64(v1a))},
		{preset: "stripe", id: "b1", window: usual,
			header: headers{"stripe-signature": "t=" + ts + ",v1=" + hex256(ts+"."+b) + ",v0=00"}},
		{preset: "svix", id: "h1", window: usual, header: standard("svix", v1("h1."+ts+"."+b))},
		{preset: "telegram", id: "7", header: headers{"x-telegram-bot-api-secret-token": testSecret}},
		{preset: "twilio", id: "h1", body: "To=%2B1&Body=a+b&To=%2B0", header: headers{
			"x-twilio-signature": b64(macOf(sha1.New, testSecret, testURL+"Bodya bTo+0To+1")),
			"content-type":       formType + "; charset=UTF-8", "i-twilio-idempotency-token": "h1"}},
		{preset: "twitch", id: "h1", window: 10 * time.Minute, header: headers{
			"twitch-eventsub-message-signature": "sha256=" + hex256("h1"+iso+b),
			"twitch-eventsub-message-id":        "h1", "twitch-eventsub-message-timestamp": iso}},
		{preset: "typeform", id: "e1", header: headers{"typeform-signature": "sha256=" + base256(b)}},
		{preset: "vercel", id: "b1", header: headers{"x-vercel-signature": fmt.Sprintf("%x", macOf(sha1.New, testSecret, b))}},
		{preset: "websub", header: headers{"x-hub-signature": fmt.Sprintf("sha1=%x", macOf(sha1.New, testSecret, b))}},
		{preset: "websub", header: headers{"x-hub-signature": fmt.Sprintf("sha256=%x", macOf(sha256.New, testSecret, b))}},
		{preset: "websub", header: headers{"x-hub-signature": fmt.Sprintf("sha384=%x", macOf(sha512.New384, testSecret, b))}},
		{preset: "websub", header: headers{"x-hub-signature": fmt.Sprintf("sha512=%x", macOf(sha512.New, testSecret, b))}},
		{preset: "zoom", window: 2 * time.Hour,
			header: headers{"x-zm-signature": "v0=" + hex256("v0:"+ts+":"+b), "x-zm-request-timestamp": ts}},
	}
}

func (c presetCase) request() *Request { return post(cmp.Or(c.body, eventBody), c.header) }
func (c presetCase) secret() string    { return cmp.Or(c.public, c.key, testSecret) }

// signsBody is false for the senders that prove only that they know the secret.
func (c presetCase) signsBody() bool {
	isToken := slices.ContainsFunc(slices.Collect(maps.Values(c.header)), func(value string) bool {
		return strings.HasSuffix(value, testSecret)
	})
	return !isToken && (c.header != nil || c.body == "") && c.preset != "mailgun"
}

func TestPresets(t *testing.T) {
	// Strava signs nothing, and Google's keys are in a JWKS, so both have tests of their own.
	untested := slices.DeleteFunc(Presets(),
		func(name string) bool { return name == "strava" || name == "google-pubsub" })
	for _, c := range presetCases(t) {
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == c.preset })
		t.Run(c.preset, func(t *testing.T) {
			s, r, secrets, now := named(t, c.preset), c.request(), secretsOf(c.secret()), testNow()
			expect(t, "genuine", s.Verify(r, secrets, now), "")
			expect(t, "under the previous secret", s.Verify(r, secretsOf("whsec_bmV3", c.secret()), now), "")
			expect(t, "with no secret", s.Verify(r, secretsOf(), now), MissingSecret)
			expect(t, "with an empty secret", s.Verify(r, secretsOf(""), now), InvalidSecret)
			expect(t, "unsigned", s.Verify(post("{}", nil), secrets, now), MissingHeaders)
			if c.public == "" {
				expect(t, "with another secret", s.Verify(r,
					secretsOf(strings.Replace(c.secret(), c.secret()[6:8], "ab", 1)), now), NoMatchingSignature)
			}
			if changed := clone(r); c.signsBody() {
				changed.Body = append(changed.Body, '0')
				expect(t, "with another body", s.Verify(changed, secrets, now), NoMatchingSignature)
			}
			if c.window == 0 {
				expect(t, "a year on", s.Verify(r, secrets, now.AddDate(1, 0, 0)), "")
			} else {
				expect(t, "at the window's end", s.Verify(r, secrets, now.Add(c.window)), "")
				expect(t, "late", s.Verify(r, secrets, now.Add(c.window+time.Second)), TimestampOutOfTolerance)
				expect(t, "early", s.Verify(r, secrets, now.Add(-c.window-time.Second)), TimestampOutOfTolerance)
			}
			if id, rejection := s.DeliveryID(r); id != c.id || rejection != nil {
				t.Errorf("the delivery id is %q, %v; want %q", id, rejection, c.id)
			}
			if id, rejection := s.DeliveryID(post("{}", nil)); id != "" || rejection != nil {
				t.Errorf("an absent id gives %q, %v", id, rejection)
			}
			if answer, rejection := s.Handshake(r, secrets, now, nil); answer != nil || rejection != nil {
				t.Errorf("a delivery is taken for a handshake: %v, %v", answer, rejection)
			}
			for name, value := range c.header {
				if _, exported := s.ExportHeaders(r)[name]; exported == (strings.HasSuffix(value, testSecret) ||
					s.isJWT()) {
					t.Errorf("%s is exported: %v", name, exported)
				}
			}
		})
	}
	if len(untested) > 0 {
		t.Errorf("no test case for %v", untested)
	}
}

// BenchmarkVerify verifies a body the size of a GitHub push, and reads its id and headers, as ingress does.
func BenchmarkVerify(b *testing.B) {
	for _, name := range []string{"github", "stripe", "slack", "standard-webhooks"} {
		b.Run(name, func(b *testing.B) {
			s, secrets, now := named(b, name), secretsOf(testSecret), testNow()
			r := post(`{"text":"`+strings.Repeat("x", 7000)+`"}`, nil)
			testkit.OK(b, s.Sign(r, []byte(testSecret), "id", now))
			b.ReportAllocs()
			b.SetBytes(int64(len(r.Body)))
			for b.Loop() {
				rejection := s.Verify(r, secrets, now)
				if id, _ := s.DeliveryID(r); rejection != nil || id == "" || len(s.ExportHeaders(r)) == 0 {
					b.Fatal(rejection)
				}
			}
		})
	}
}
