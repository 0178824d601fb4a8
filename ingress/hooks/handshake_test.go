package hooks_test

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func challenge(members string) string {
	return `"challenge": {"type": "subscription-challenge", ` + members + `}`
}

func wantBody(t *testing.T, got servertest.Response, status int, body string) {
	t.Helper()
	if wantStatus(t, got, status); got.Body != body {
		t.Fatalf("got the body %q, want %q", got.Body, body)
	}
}

func reveal(s *servertest.Server, hook servertest.Hook) control.Revealed {
	return servertest.Do(s, api.RevealWebhook, control.WebhookRef{Package: hook.Package, Webhook: "hook"})
}

func TestADeclaredChallenge(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	hook := s.NewHook(challenge(`"method": "GET", "challenge": {"in": "query", "key": "hub.challenge"},
		"when": {"query": {"hub.mode": ["subscribe", "renew"]}}, "respond": {"as": "json", "key": "hub.challenge"},
		"prove": {"kind": "verify-token", "in": "query", "key": "hub.verify_token", "secretName": "signing"}`))
	ask := func(query string) servertest.Response { return send(t, "GET", hook.URL+"?"+query, nil) }
	wantBody(t, ask("hub.mode=renew&hub.challenge=a%22&hub.verify_token=key"), 200, `{"hub.challenge":"a\""}`)
	wantRefusal(t, ask("hub.mode=subscribe&hub.challenge=a&hub.verify_token=guess"), 401, "invalid_signature")
	wantRefusal(t, ask("hub.mode=other&hub.challenge=a&hub.verify_token=key"), 400, "invalid_challenge")
	wantRefusal(t, ask("hub.mode=subscribe&hub.verify_token=key"), 400, "invalid_challenge")
	wantHistory(t, hook, "handshake", "rejected:wrong-verify-token", "rejected:invalid-challenge",
		"rejected:invalid-challenge")

	signed := s.NewHook(sync600 + ", " + challenge(`"method": "POST", "challenge": {"in": "json", "key": "challenge"},
		"when": {"json": {"type": "url_verification"}}, "respond": {"as": "json", "key": "challenge"},
		"prove": {"kind": "request-hmac", "secretName": "signing", "algorithm": "hmac-sha256", "encoding": "hex",
			"prefix": "v0=", "timestampHeader": "x-slack-request-timestamp", "signatureHeader": "x-slack-signature",
			"signedPayload": "v0.timestamp.body"}`))
	const quiz = `{"type":"url_verification","challenge":"c"}`
	wantBody(t, signed.Post("", quiz, slackSigned(quiz)...), 200, `{"challenge":"c"}`)
	wantStatus(t, signed.Post("", quiz), 401)
	echoed(t, signed.Post("", `{"type":"event_callback"}`))
}

func TestProbesAndPings(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	for _, c := range []struct{ members, method, query, body, answer string }{
		{preset("trello"), "HEAD", "", "", ""},
		{preset("mailchimp"), "GET", "", "", ""},
		{preset("dropbox"), "GET", "?challenge=c", "", "c"},
		{preset("strava"), "GET", "?hub.mode=subscribe&hub.challenge=c&hub.verify_token=key", "",
			`{"hub.challenge":"c"}`},
		{preset("microsoft-graph"), "POST", "?validationToken=a+b", "", "a b"},
		{preset("woocommerce"), "POST", "", "webhook_id=7", ""},
		{preset("slack"), "POST", "", "ssl_check=1&token=t", ""},
		{challenge(`"method": "OPTIONS"`), "OPTIONS", "", "", ""},
		{github + ", " + challenge(`"method": "POST", "when": {"form": {"ping": true}}, "respond": {"body": "pong"}`),
			"POST", "", "ping=", "pong"},
	} {
		hook := s.NewHook(c.members)
		wantBody(t, send(t, c.method, hook.URL+c.query, strings.NewReader(c.body), "Content-Type", content.URLEncoded),
			200, c.answer)
		wantHistory(t, hook, "handshake")
	}
	allowed := send(t, "OPTIONS", s.NewHook(preset("event-grid")).URL, nil, "WebHook-Request-Origin",
		"eventgrid.azure.net")
	if allowed.Status != 200 || allowed.Header.Get("WebHook-Allowed-Origin") != "eventgrid.azure.net" {
		t.Errorf("got %d with %v", allowed.Status, allowed.Header)
	}
}

func TestSlackGetsAnEmptyAck(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	const body = "payload=%7B%22type%22%3A%22view_submission%22%7D"
	wantBody(t, s.NewHook(preset("slack")).Post("", body, slackSigned(body)...), 200, "")
}

func TestAChallengeSignsNothingForAnotherWebhook(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	x := s.NewHook(preset("x"))
	s.NewHook(preset("x"))
	wantStatus(t, send(t, "GET", x.URL+"?crc_token=123", nil), 200)
	wantStatus(t, send(t, "GET", x.URL+"?crc_token="+url.QueryEscape(`{"a":1}`), nil), 401)
	other := s.NewHook(github)
	wantStatus(t, send(t, "GET", x.URL+"?crc_token=123", nil), 401)
	rows := wantHistory(t, x, "handshake", "rejected:invalid-challenge", "rejected:secret-shared")
	if !strings.Contains(rows[0].Detail, other.Package+"/hook") {
		t.Errorf("the detail is %q", rows[0].Detail)
	}
}

func TestAHandshakeBringsItsSecretOnce(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(sync600 + `, "verification": {"type": "asana"}`)
	wantStatus(t, hook.Post("", "{}", "X-Hook-Signature", hexMAC(sha256.New, "first", "{}")), 401)
	if got := hook.Post("", "", "X-Hook-Secret", "first"); got.Status != 200 ||
		got.Header.Get("X-Hook-Secret") != "first" {
		t.Fatalf("got %d with %v", got.Status, got.Header)
	}
	wantStatus(t, hook.Post("", "", "X-Hook-Secret", "second"), 401)
	wantStatus(t, hook.Post("", "{}", "X-Hook-Signature", hexMAC(sha256.New, "first", "{}")), 200)
	wantHistory(t, hook, "rejected:missing-secret", "handshake", "rejected:secret-already-set", "delivered")

	notion := s.NewHook(`"verification": {"type": "notion"}`)
	wantBody(t, notion.Post("", `{"verification_token":"secret_t"}`), 200, "")
	if got := reveal(s, notion).Secret; got != "secret_t" {
		t.Errorf("revealed %q", got)
	}
}

func TestMethods(t *testing.T) {
	s := servertest.Start(t)
	plain := s.NewHook(`"rateLimitPerMinute": 3`)
	for _, method := range []string{"HEAD", "GET", "SECRET", "OPTIONS"} {
		if got := send(t, method, plain.URL, nil); got.Status != 405 || got.Header.Get("Allow") != "POST" {
			t.Errorf("%s: got %d with %v", method, got.Status, got.Header)
		}
	}
	const refused = "rejected:method_not_allowed"
	rows := wantHistory(t, plain, refused, refused, refused, "rate_limited")
	if !strings.Contains(rows[3].Detail, "by HEAD") || strings.Contains(rows[1].Detail, "SECRET") {
		t.Errorf("the details are %q and %q", rows[3].Detail, rows[1].Detail)
	}

	hook := s.NewHook(sync600 + `, "methods": ["PUT", "GET"]`)
	if got := echoed(t, send(t, "PUT", hook.URL, strings.NewReader("[1]"))).Request; got.Method != http.MethodPut ||
		got.Body != "[1]" {
		t.Errorf("got %+v", got)
	}
	if got := echoed(t, send(t, "GET", hook.URL+"?a=1", nil, "Idempotency-Key", "k")).Request; got.Method != http.MethodGet ||
		got.Query["a"] != "1" {
		t.Errorf("got %+v", got)
	}
	wantRefusal(t, send(t, "GET", hook.URL+"?a=2", nil, "Idempotency-Key", "k"), 409, "idempotency_mismatch")
	if got := hook.Post("", "{}"); got.Status != 405 || got.Header.Get("Allow") != "PUT, GET" {
		t.Errorf("got %d with %v", got.Status, got.Header)
	}
}

func TestCORS(t *testing.T) {
	hook := servertest.Start(t).NewHook(sync600 + `, "cors": {"origins": ["https://A.example:443/"]}`)
	preflight := func(origin, method string) servertest.Response {
		return send(t, "OPTIONS", hook.URL, nil, "Origin", origin, "Access-Control-Request-Method", method,
			"Access-Control-Request-Headers", "content-type,idempotency-key")
	}
	got := preflight("https://a.example", "POST")
	if got.Status != 204 || got.Header.Get("Access-Control-Allow-Origin") != "https://a.example" ||
		got.Header.Get("Access-Control-Allow-Headers") != "content-type,idempotency-key" {
		t.Errorf("got %d with %v", got.Status, got.Header)
	}
	wantRefusal(t, preflight("https://b.example", "POST"), 403, "origin_not_allowed")
	wantStatus(t, preflight("https://a.example", "PUT"), 405)
	for origin, want := range map[string]string{"https://a.example": "https://a.example", "https://b.example": ""} {
		if got := hook.Post("", "{}", "Origin", origin); got.Status != 200 ||
			got.Header.Get("Access-Control-Allow-Origin") != want {
			t.Errorf("%s: got %d with %v", origin, got.Status, got.Header)
		}
	}
	wantHistory(t, hook, "rejected:origin_not_allowed", "rejected:method_not_allowed", "delivered", "delivered")
}
