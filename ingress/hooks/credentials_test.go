package hooks_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestMintingMakesTheSecretThatTheManifestLeavesOut(t *testing.T) {
	s := servertest.Start(t)
	hook, other := s.NewHook(`"verification": {"type": "github"}`), s.NewHook(`"verification": {"type": "github"}`)
	secret := reveal(s, hook).Secret
	if len(secret) < 32 || secret != reveal(s, hook).Secret || secret == reveal(s, other).Secret {
		t.Fatalf("the secret is %q", secret)
	}
	wantStatus(t, hook.Post("", "{}"), 401)
	wantStatus(t, hook.Post("", "{}", githubSigned(secret, "{}")...), 202)
	wantStatus(t, other.Post("", "{}", githubSigned(secret, "{}")...), 401)

	setSecret(s, "key")
	if named := reveal(s, s.NewHook(github)).Secret; named != "" {
		t.Errorf("a secret that the manifest names is revealed: %q", named)
	}
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: other.Package})
	if left := servertest.Do(s, api.ListSecrets, control.None{}).Secrets; len(left) != 2 {
		t.Errorf("the secrets are %v", left)
	}
}

func TestBasicAuthentication(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(sync600 + `, "verification": {"type": "basic"}`)
	if got := hook.Post("", "{}"); got.Status != 401 ||
		!strings.HasPrefix(got.Header.Get("WWW-Authenticate"), "Basic ") {
		t.Errorf("got %d with %v", got.Status, got.Header)
	}
	echoed(t, send(t, "POST", strings.Replace(hook.URL, "//", "//"+reveal(s, hook).Secret+"@", 1), nil))
	echoed(t, s.NewHook(sync600+`, "verification": {"type": "url-secret"}`).Post("", "{}"))
}

func TestATokenInTheBodyIsMasked(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "hunter2")
	got := s.NewHook(sync600+", "+preset("microsoft-graph")).Post("",
		`{"value":[{"clientState":"hunter2","id":"kept"}]}`)
	if echoed(t, got); strings.Contains(got.Body, "hunter2") || !strings.Contains(got.Body, "kept") {
		t.Errorf("got %s", got.Body)
	}
}

// An issuer serves a JWKS of one Ed25519 key, whose id is also its seed.
type issuer struct {
	*httptest.Server
	keyID   atomic.Value
	down    atomic.Bool
	fetches atomic.Int64
}

var b64url = base64.RawURLEncoding.EncodeToString

func keyOf(keyID string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", keyID))
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{}
	i.keyID.Store("one")
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if i.fetches.Add(1); i.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		keyID := i.keyID.Load().(string)
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, keyID, b64url(keyOf(keyID)[32:]))
	}))
	t.Cleanup(i.Close)
	return i
}

func bearer(keyID string) []string {
	text := b64url([]byte(`{"alg":"EdDSA","kid":"`+keyID+`"}`)) + "." + b64url([]byte(`{"iss":"i","aud":"a"}`))
	return []string{"Authorization", "Bearer " + text + "." + b64url(ed25519.Sign(keyOf(keyID), []byte(text)))}
}

func TestAJWKS(t *testing.T) {
	s, keys := servertest.Start(t), newIssuer(t)
	hook := s.NewHook(sync600 + `, "verification": {"type": "jwt", "jwksUrl": "` + keys.URL +
		`", "issuer": "i", "audience": "a"}`)
	want := func(step, keyID string, status int, fetches int64) {
		t.Helper()
		if got := hook.Post("", "{}", bearer(keyID)...); got.Status != status || keys.fetches.Load() != fetches {
			t.Fatalf("%s: got %d after %d fetches, want %d after %d", step, got.Status, keys.fetches.Load(), status,
				fetches)
		}
	}
	want("the host is not allowed", "one", 503, 0)
	if row := hook.History()[0]; *row.Error != "key-set-unavailable" ||
		!strings.Contains(row.Detail, "hookwell package allow") {
		t.Errorf("got %s: %s", *row.Error, row.Detail)
	}
	host := control.PackageHost{Package: hook.Package, Host: keys.Listener.Addr().String()}
	servertest.Do(s, api.AllowHost, host)
	wantStatus(t, hook.Post("", "{}"), 401)

	keys.down.Store(true)
	want("down", "one", 503, 1)
	keys.down.Store(false)
	want("up", "one", 200, 2)
	want("kept", "one", 200, 2)
	keys.keyID.Store("two")
	want("a new key", "two", 200, 3)

	s.Advance(time.Minute)
	statuses := together(40, func() servertest.Response { return hook.Post("", "{}", bearer("made up")...) })
	fetches := keys.fetches.Load()
	if statuses[401] != 40 || fetches > 3+6 {
		t.Errorf("made-up keys got %v, with %d fetches in all", statuses, fetches)
	}

	keys.down.Store(true)
	s.Advance(2 * time.Hour)
	want("down, with the key in hand", "two", 200, fetches+1)
	want("down, with another key", "three", 503, fetches+2)
	s.Advance(24 * time.Hour)
	want("down for a day", "two", 503, fetches+3)
	keys.down.Store(false)
	want("up again", "two", 200, fetches+4)
	servertest.Do(s, api.DenyHost, host)
	want("the host is denied", "two", 503, fetches+4)
}

func TestApplySendsTheSecretThatMintingMade(t *testing.T) {
	s, hub := servertest.StartWithGitHub(t)
	s.ConnectGitHub(hub, "me")
	hook := s.NewHook(`"verification": {"type": "github"}`)
	applied, err := api.ApplyWebhook.Call(t.Context(), s.ClientWithToken("me", domain.AgentToken), control.Application{
		Handle: hook.Handle, Destination: control.Destination{Type: "github", Owner: "acme", Repo: "api"},
	})
	if err != nil || !applied.OK || applied.Warning != "" {
		t.Fatalf("got %+v, %v", applied, err)
	}
	if status := hub.Ping(hub.Hooks()[0]); status != http.StatusAccepted {
		t.Errorf("GitHub's ping got %d", status)
	}
}
