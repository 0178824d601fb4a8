package hooks_test

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func preset(name string) string {
	return fmt.Sprintf(`"verification": {"type": %q, "secretName": "signing"}`, name)
}

func wantAnswer(t *testing.T, got servertest.Response, status int, contentType, body string) {
	t.Helper()
	wantStatus(t, got, status)
	if !strings.HasPrefix(got.Header.Get("Content-Type"), contentType) || got.Body != body || got.Header.Get("X-Content-Type-Options") != "nosniff" {
		t.Fatalf("got %+v, want %s %s", got, contentType, body)
	}
}

func TestSignedHandshakes(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	now := time.Now()

	slack, body := s.NewHook(preset("slack")), `{"type":"url_verification","challenge":"<b>c</b>"}`
	wantAnswer(t, slack.Post("", body, slackSigned(body)...), 200, "text/plain", "<b>c</b>")
	wantStatus(t, slack.Post("", body, slackSigned("another")...), 401)
	wantHistory(t, slack, "handshake", "rejected:no-matching-signature")

	zoom, body := s.NewHook(preset("zoom")), `{"event":"endpoint.url_validation","payload":{"plainToken":"abc"}}`
	got := zoom.Post("", body, "x-zm-request-timestamp", fmt.Sprint(now.Unix()), "x-zm-signature", "v0="+hexMAC(sha256.New, "key", fmt.Sprintf("v0:%d:%s", now.Unix(), body)))
	wantAnswer(t, got, 200, "application/json", `{"plainToken":"abc","encryptedToken":"`+hexMAC(sha256.New, "key", "abc")+`"}`)
	wantStatus(t, zoom.Post("", body), 401)
	wantHistory(t, zoom, "handshake", "rejected:missing-headers")

	twitch, body, stamp := s.NewHook(preset("twitch")), `{"challenge":"pog"}`, now.UTC().Format(time.RFC3339Nano)
	got = twitch.Post("", body, "Twitch-Eventsub-Message-Id", "m1", "Twitch-Eventsub-Message-Timestamp", stamp,
		"Twitch-Eventsub-Message-Type", "webhook_callback_verification", "Twitch-Eventsub-Message-Signature", "sha256="+hexMAC(sha256.New, "key", "m1"+stamp+body))
	wantAnswer(t, got, 200, "text/plain", "pog")
	wantHistory(t, twitch, "handshake")
}

func TestDiscordsHandshakes(t *testing.T) {
	s := servertest.Start(t)
	public, private, _ := ed25519.GenerateKey(nil)
	setSecret(s, hex.EncodeToString(public))
	hook, stamp := s.NewHook(preset("discord")), fmt.Sprint(time.Now().Unix())
	post := func(body, signedBody string) servertest.Response {
		return hook.Post("", body, "X-Signature-Timestamp", stamp, "X-Signature-Ed25519", hex.EncodeToString(ed25519.Sign(private, []byte(stamp+signedBody))))
	}
	wantAnswer(t, post(`{"type":1}`, `{"type":1}`), 200, "application/json", `{"type":1}`)
	wantAnswer(t, post(`{"version":1,"type":0}`, `{"version":1,"type":0}`), 204, "application/json", "")
	wantStatus(t, post(`{"type":1}`, "deliberately bad"), 401)
	wantHistory(t, hook, "handshake", "handshake", "rejected:no-matching-signature")
}

func TestGETChallenges(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "verify", Value: "token"})
	meta := s.NewHook(`"verification": {"type": "meta", "secretName": "signing", "verifyTokenSecretName": "verify"}`)
	wantAnswer(t, send(t, "GET", meta.URL+"?hub.mode=subscribe&hub.verify_token=token&hub.challenge=1158201444", nil), 200, "text/plain", "1158201444")
	wantStatus(t, send(t, "GET", meta.URL+"?hub.mode=subscribe&hub.verify_token=guess&hub.challenge=1", nil), 401)
	wantStatus(t, send(t, "GET", meta.URL, nil), 405)
	wantStatus(t, send(t, "GET", meta.URL+"x?hub.mode=subscribe&hub.verify_token=token&hub.challenge=1", nil), 405)
	wantHistory(t, meta, "handshake", "rejected:wrong-verify-token", "rejected:method_not_allowed")

	websub := s.NewHook(preset("websub"))
	got := send(t, "GET", websub.URL+"?hub.mode=subscribe&hub.topic=t&hub.challenge=abc-123", nil)
	if wantStatus(t, got, 200); got.Body != "abc-123" || strings.Contains(got.Header.Get("Content-Type"), "html") {
		t.Fatalf("got %+v", got)
	}
	wantHistory(t, websub, "handshake")
}

func TestSlacksRetryRunsNothingTwiceButDoesRunAfterA503(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.MaxBacklog, c.RunTimeout = 1, 2*time.Second })
	setSecret(s, "key")
	hook := s.NewHook(preset("slack"))
	first, second := `{"type":"event_callback","event_id":"Ev1"}`, `{"type":"event_callback","event_id":"Ev2"}`
	wantStatus(t, hook.Post("", first, slackSigned(first)...), 200)
	wantHistory(t, hook, "delivered")
	wantStatus(t, hook.Post("", first, slackSigned(first, "X-Slack-Retry-Num", "1")...), 200)

	blocker := s.NewHook("")
	wantStatus(t, blocker.Post(do("sleep", "60000"), ""), 202)
	wantStatus(t, hook.Post("", second, slackSigned(second)...), 503)
	blocker.History()
	wantStatus(t, hook.Post("", second, slackSigned(second, "X-Slack-Retry-Num", "1")...), 200)
	wantHistory(t, hook, "delivered", "duplicate", "delivered")
}

func TestSendSignsForEveryPresetWithASharedSecret(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.Origin = "https://example.com/hooks" })
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "hex", Value: "00ff"})
	for _, name := range append(sender.Presets(), "basic", "jwt") {
		hook := s.NewHook(cmp.Or(map[string]string{
			"adyen":         `"verification": {"type": "adyen", "secretName": "hex"}`,
			"basic":         `"verification": {"type": "basic"}, "methods": ["GET"]`,
			"google-pubsub": `"verification": {"type": "google-pubsub", "claims": {"email": "me@example.com"}}`,
		}[name], preset(name)))
		answer, err := api.Send.Call(context.Background(), s.Local, control.Sample{WebhookRef: hook.WebhookRef, Body: []byte(`{"a":1}`)})
		if name == "discord" || name == "sendgrid" || name == "google-pubsub" {
			if err == nil {
				t.Errorf("%s was signed without its private key", name)
			}
		} else if err != nil || answer.Status/100 != 2 {
			t.Errorf("%s: %+v, %v", name, answer, err)
		} else {
			wantHistory(t, hook, "delivered")
		}
	}
}

func TestSendersThatSignTheURLWorkBehindAProxy(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.Origin = "https://example.com/hooks" })
	setSecret(s, "key")
	for _, name := range []string{"twilio", "square", "hubspot", "trello"} {
		hook := s.NewHook(preset(name))
		signer := sender.New(sender.Declaration{Verification: &sender.Verification{Type: name, SecretName: "signing"}})
		for _, stripped := range []string{"https://example.com", "https://example.com/hooks"} {
			signed := &sender.Request{Method: "POST", URL: hook.URL + "?a=b%20c", Header: map[string]string{"content-type": "application/json"}, Body: []byte(`{}`)}
			testkit.OK(t, signer.Sign(signed, []byte("key"), stripped, time.Now()))
			signed.URL = strings.Replace(signed.URL, stripped, "http://"+s.IngressAddr.String(), 1)
			for target, accepted := range map[string]bool{signed.URL: true, signed.URL + "&more": false} {
				signed.URL = target
				request, err := control.HTTPRequest(t.Context(), signed)
				testkit.OK(t, err)
				response, err := http.DefaultClient.Do(request)
				testkit.OK(t, err)
				if response.Body.Close(); (response.StatusCode/100 == 2) != accepted {
					t.Errorf("%s at %s got %d", name, target, response.StatusCode)
				}
			}
		}
	}
}
