package server_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

var updateGolden = flag.Bool("update-golden", false, "make the golden directory of the current format anew; never for one that has been released")

const goldenSecret = "a secret for tests only"

// onlyInFormat1 is the type of event that nothing writes any more.
const onlyInFormat1 = "SecretHostApproved"

func goldenSignature(body string) string {
	mac := hmac.New(sha256.New, []byte(goldenSecret))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

func goldenPackage(t *testing.T, name string) control.Built {
	module := guesttest.Build(t, "golden/swap.wat")
	hash := domain.ModuleHash(module)
	const signed = `"export": "./swap", "verification": {"type": "hmac-sha256", "secretName": "signing", "header": "X-Signature", "encoding": "hex"}`
	return control.Built{
		Programs: map[string]domain.Program{"./swap": {Module: hash}}, Blobs: map[string][]byte{hash: module},
		Manifest: fmt.Appendf(nil, `{"name": "@me/%s", "exports": {"./swap": "./swap.wasm"}, "kody": {"webhooks": [
			{"name": "sync", %s, "responseMode": "sync", "retainDays": 7}, {"name": "ack", %[2]s}, {"name": "limited", %[2]s, "responseMode": "sync", "rateLimitPerMinute": 1},
			{"name": "slack", "export": "./swap", "verification": {"type": "slack", "secretName": "signing"}},
			{"name": "github", "export": "./swap", "verification": {"type": "github", "secretName": "signing"}}]}}`, name, signed),
	}
}

// agreeableGitHub grants any authorisation and takes any hook. It lists one failure, which it will not redeliver.
func agreeableGitHub(now time.Time) http.HandlerFunc {
	var hook atomic.Value
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch last := path.Base(r.URL.Path); {
		case last == "hooks" && r.Method == http.MethodGet:
			_, _ = io.WriteString(w, "[]")
		case last == "hooks":
			written, _ := io.ReadAll(r.Body)
			hook.Store(written)
			_, _ = io.WriteString(w, `{"id": 1}`)
		case last == "1":
			_, _ = w.Write(hook.Load().([]byte))
		case last == "deliveries":
			fmt.Fprintf(w, `[{"id": 2, "guid": "lost", "status_code": 502, "delivered_at": %q}]`, now.Format(time.RFC3339))
		case last == "attempts":
			w.WriteHeader(http.StatusUnprocessableEntity)
		default:
			_, _ = io.WriteString(w, `{"access_token": "a token for tests only", "login": "example"}`)
		}
	}
}

// makeGolden does one of everything under a clock that stands still, and saves a backup of that.
func makeGolden(t *testing.T, dir string) {
	g := golden{Now: time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC), Paths: map[string]string{}}
	hub := httptest.NewServer(agreeableGitHub(g.Now))
	defer hub.Close()
	s := servertest.Start(t, func(c *server.Config) {
		c.Origin, c.Store.Now = goldenOrigin, func() time.Time { return g.Now }
		c.GitHub = github.Config{API: hub.URL, ClientID: "id", ClientSecret: "secret"}
	})
	loseAnEvent(t, s)
	restoreInPlace(t, s)
	g.manage(s)
	g.signIn(t, s)
	g.publish(t, s)
	g.apply(s)
	g.forward(s)
	g.deliver(s)
	g.inspect(s)
	g.erase(s)
	g.plan(s)

	var held gate
	held.install(&s.Config)
	s.Restart() // which also leaves tables, beside the write-ahead log
	postGolden(s, g.Paths["ack"], "", `"queued"`)
	g.Queued, g.Views = newest(s).ID, goldenViews(s)
	backup, key := takeBackup(t, s)
	g.MasterKey, g.Head = hex.EncodeToString(key), signedHeadOf(s)

	events, err := s.Store.Log.Events(1, int(s.Store.Log.Durable()))
	testkit.OK(t, err)
	if missing := slices.DeleteFunc(domain.EventTypes(), func(name string) bool {
		return name == onlyInFormat1 || slices.ContainsFunc(events, func(e *domain.Event) bool { return e.Type() == name })
	}); len(missing) > 0 {
		t.Fatalf("makeGolden must also cause %v", missing)
	}
	text, err := json.Marshal(g, json.Deterministic(true), jsontext.WithIndent(" "))
	testkit.OK(t, errors.Join(err, os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "backup.tar.gz"), backup, 0o644), os.WriteFile(filepath.Join(dir, "expected.json"), append(text, '\n'), 0o644)))
}

// loseAnEvent cuts the end off the write-ahead log, and has the server accept that.
func loseAnEvent(t *testing.T, s *servertest.Server) {
	s.Restart()
	servertest.Do(s, api.AddUser, control.UserRef{Name: "lost"})
	s.Stop()
	logs, err := filepath.Glob(filepath.Join(s.Config.Store.Dir, "log", "*.log"))
	testkit.OK(t, errors.Join(err, os.Truncate(logs[len(logs)-1], 0)))
	s.Config.Store.AcceptLoss = true
	s.Resume()
}

func (g *golden) manage(s *servertest.Server) {
	for _, name := range []string{"stays", "leaves"} {
		servertest.Do(s, api.AddUser, control.UserRef{Name: name})
	}
	servertest.Do(s, api.SetQuota, control.NewQuota{Name: "stays", Bytes: 1 << 30})
	servertest.Do(s, api.SetPassword, control.NewPassword{Name: "stays", Password: goldenSecret})
	servertest.Do(s, api.RemoveUser, control.UserRemoval{Name: "leaves"})
	g.Token = servertest.Do(s, api.CreateToken, control.NewToken{Name: "stays"}).Token
	servertest.Do(s, api.RevokeToken, control.TokenRef{ID: servertest.Do(s, api.CreateToken, control.NewToken{Kind: domain.AgentToken}).ID})

	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: goldenSecret})
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "leaves"})
	servertest.Do(s, api.DeleteSecret, control.SecretRef{Name: "leaves"})
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "signing", Host: "stays.example.com"})
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "signing", Host: "leaves.example.com"})
	servertest.Do(s, api.RevokeSecretHost, control.SecretHost{Name: "signing", Host: "leaves.example.com"})
}

func (g *golden) publish(t *testing.T, s *servertest.Server) {
	s.Publish(goldenPackage(t, "swap"))
	s.Publish(goldenPackage(t, "leaves"))
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: "leaves"})
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "swap", Host: "stays.example.com"})
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "swap", Host: "leaves.example.com"})
	servertest.Do(s, api.DenyHost, control.PackageHost{Package: "swap", Host: "leaves.example.com"})

	servertest.Do(s, api.SetVariable, control.NewVariable{Package: "swap", Name: "STAYS", Value: "a setting"})
	servertest.Do(s, api.SetVariable, control.NewVariable{Package: "swap", Name: "LEAVES"})
	servertest.Do(s, api.DeleteVariable, control.VariableRef{Package: "swap", Name: "LEAVES"})
	servertest.Do(s, api.ExposeSecret, control.SecretPackage{Name: "signing", Package: "swap"})
	servertest.Do(s, api.ConcealSecret, control.SecretPackage{Name: "signing", Package: "swap"})

	rotated := s.Mint("swap", "sync").WebhookRef
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: rotated})
	servertest.Do(s, api.DisableWebhook, rotated)
	servertest.Do(s, api.EnableWebhook, rotated)
	for _, name := range []string{"sync", "ack", "limited", "slack"} {
		g.Paths[name] = strings.TrimPrefix(s.Mint("swap", name).URL, goldenOrigin)
	}
}

func (g *golden) apply(s *servertest.Server) {
	caller, err := s.Control.Users.As(s.Operator.Name, "local")
	testkit.OK(s.T, err)
	consent, err := s.Control.Integrations.Begin(s.T.Context(), caller, control.IntegrationStart{Name: control.GitHubIntegration, CallbackURL: s.AdminURL})
	testkit.OK(s.T, err)
	page, err := url.Parse(consent.URL)
	testkit.OK(s.T, err)
	_, err = s.Control.Integrations.Complete(s.T.Context(), caller, control.IntegrationCallback{Name: control.GitHubIntegration, State: page.Query().Get("state"), Code: "code"})
	testkit.OK(s.T, err)
	servertest.Do(s, api.ApplyWebhook, control.Application{Handle: s.Mint("swap", "github").Handle, Destination: control.Destination{Type: "github", Owner: "example", Repo: "example"}})
	servertest.Do(s, api.CatchUpWebhook, control.CatchUp{WebhookRef: control.WebhookRef{Package: "swap", Webhook: "github"}})
	servertest.Do(s, api.DisconnectIntegration, control.IntegrationRef{Name: control.GitHubIntegration})
}

func (g *golden) deliver(s *servertest.Server) {
	postGolden(s, g.Paths["sync"], "first", `"first"`)
	postGolden(s, g.Paths["sync"], "second", `"second"`)
	postGolden(s, g.Paths["sync"], "second", `"second"`)
	postGolden(s, g.Paths["sync"], "second", `"mismatch"`)
	postGolden(s, g.Paths["sync"], "", "") // fails
	servertest.Do(s, api.RetryDelivery, control.DeliveryRef{ID: newest(s).ID})
	s.AwaitBacklog(0)
	postGolden(s, g.Paths["sync"], "", "")
	servertest.Do(s, api.DismissDelivery, control.DeliveryRef{ID: newest(s).ID})
	servertest.Do(s, api.Send, control.Sample{WebhookRef: control.WebhookRef{Package: "swap", Webhook: "slack"}, Body: []byte(`{"type": "url_verification", "challenge": "c"}`)})
	postGolden(s, g.Paths["limited"], "", `"last before the backup"`)
	postGolden(s, g.Paths["limited"], "", `"over"`)
}
