package githubtest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

// Deliver sends an event to a hook, signed if it has a secret, and returns the answer's status. That is 502 if
// nothing listens.
func (g *GitHub) Deliver(hook Hook, event, payload string) int {
	g.t.Helper()
	return g.attempt(hook, attempt{GUID: rand.Text(), Event: event, payload: payload})
}

// attempt sends a delivery, as the Route allows, and lists the attempt.
func (g *GitHub) attempt(hook Hook, a attempt) int {
	g.mu.Lock()
	route, at := g.route, g.now()
	g.mu.Unlock()
	switch {
	case route == TimesOut:
		g.send(hook, a)
		a.Status, a.StatusCode = "timed out", http.StatusGatewayTimeout
	case route == Direct:
		a.StatusCode = g.send(hook, a)
	case route != Unreachable:
		a.StatusCode = int(route)
	}
	switch {
	case a.Status != "":
	case a.StatusCode == 0:
		a.Status, a.StatusCode = "failed to connect to host", http.StatusBadGateway
	case a.StatusCode/100 == 2:
		a.Status = "OK"
	default:
		a.Status = fmt.Sprint("Invalid HTTP Response: ", a.StatusCode)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	a.ID, a.At, a.hook = firstAttemptID+int64(len(g.attempts)), at.UTC().Truncate(time.Second), hook.ID
	g.attempts = append(g.attempts, a)
	return a.StatusCode
}

// send returns 0 if no answer came.
func (g *GitHub) send(hook Hook, a attempt) int {
	contentType, payload := "application/json", a.payload
	if hook.Config.ContentType == "form" {
		contentType, payload = "application/x-www-form-urlencoded", "payload="+url.QueryEscape(payload)
	}
	request, err := http.NewRequest(http.MethodPost, hook.Config.URL, strings.NewReader(payload))
	testkit.OK(g.t, err)
	request.Header = http.Header{
		"Content-Type": {contentType}, "User-Agent": {"GitHub-Hookshot/mock"},
		"X-Github-Event": {a.Event}, "X-Github-Delivery": {a.GUID},
	}
	if hook.Config.Secret != "" {
		mac := hmac.New(sha256.New, []byte(hook.Config.Secret))
		mac.Write([]byte(payload))
		request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

// Ping sends the first delivery of a new hook, which quotes the hook's URL.
func (g *GitHub) Ping(hook Hook) int {
	g.t.Helper()
	payload, err := json.Marshal(map[string]any{"zen": "A mock has no opinions.", "hook_id": hook.ID, "hook": hook.shown()})
	testkit.OK(g.t, err)
	return g.Deliver(hook, "ping", string(payload))
}
