package githubtest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/hookwell/hookwell/domain/testkit"
)

// Deliver sends an event to a hook, signed if it has a secret, and returns the answer's status.
func (g *GitHub) Deliver(hook Hook, event, payload string) int {
	g.t.Helper()
	contentType := "application/json"
	if hook.Config.ContentType == "form" {
		contentType, payload = "application/x-www-form-urlencoded", "payload="+url.QueryEscape(payload)
	}
	request, err := http.NewRequest(http.MethodPost, hook.Config.URL, strings.NewReader(payload))
	testkit.OK(g.t, err)
	request.Header = http.Header{
		"Content-Type": {contentType}, "User-Agent": {"GitHub-Hookshot/mock"}, "X-Github-Event": {event}, "X-Github-Delivery": {rand.Text()},
	}
	if hook.Config.Secret != "" {
		mac := hmac.New(sha256.New, []byte(hook.Config.Secret))
		mac.Write([]byte(payload))
		request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	response, err := http.DefaultClient.Do(request)
	testkit.OK(g.t, err)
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
