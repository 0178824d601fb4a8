// These tests run the real server with a real nats-server and workers that are real processes.
package withworkers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/fleet/fleettest"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	fleettest.RunIfWorker()
	os.Exit(m.Run())
}

type site struct {
	*servertest.Server
	nats  *fleettest.NATS
	token control.TokenInfo
}

func startSite(t testing.TB, adjust ...func(*server.Config)) *site {
	s := &site{nats: fleettest.StartNATS(t)}
	s.Server = servertest.Start(t, append([]func(*server.Config){func(c *server.Config) {
		c.NATS.URL, c.WorkerPatience = s.nats.URL, 2*time.Second
	}}, adjust...)...)
	s.token = servertest.Do(s.Server, api.CreateToken, control.NewToken{Kind: domain.WorkerToken})
	return s
}

// startWorker starts a worker and waits until it has joined.
func (s *site) startWorker(name string, slots int) *fleettest.Process {
	s.T.Helper()
	worker := fleettest.StartWorker(s.T, fleet.WorkerConfig{NATS: s.Config.NATS, Token: s.token.Token, Name: name, Slots: slots, CacheDir: s.T.TempDir()})
	s.until(name+" has joined", func() bool { return s.worker(name).Slots > 0 && s.Fleet.Capacity().Unavailable == nil })
	return worker
}

// worker is zero for one that is not there.
func (s *site) worker(name string) fleet.WorkerInfo {
	workers := s.Fleet.Status().Workers
	if i := slices.IndexFunc(workers, func(w fleet.WorkerInfo) bool { return w.Name == name }); i >= 0 {
		return workers[i]
	}
	return fleet.WorkerInfo{}
}

func (s *site) until(what string, done func() bool) {
	s.T.Helper()
	testkit.Eventually(s.T, what, done)
}

const probe = "guests/probe"

// built is a package of a guest of testdata, with a webhook for each of these members.
func built(t testing.TB, kodyID, guest string, webhooks []string) control.Built {
	declarations := make([]string, len(webhooks))
	for i, members := range webhooks {
		declarations[i] = fmt.Sprintf(`{"name": "w%d", "export": "./it", "rateLimitPerMinute": 600, %s}`, i, members)
	}
	module := guesttest.Build(t, guest)
	hash := domain.ModuleHash(module)
	return control.Built{
		Manifest: fmt.Appendf(nil, `{"name": "@me/%s", "exports": {"./it": "./it.wasm"}, "kody": {"webhooks": [%s]}}`, kodyID, strings.Join(declarations, ", ")),
		Programs: map[string]domain.Program{"./it": {Module: hash}},
		Blobs:    map[string][]byte{hash: module},
	}
}

const (
	ack      = `"inputMode": "params"`
	syncMode = `"inputMode": "params", "responseMode": "sync"`
)

// publish publishes and mints a package that may fetch from loopback.
func publish(s *servertest.Server, kodyID, guest string, webhooks ...string) (hooks []servertest.Hook) {
	s.T.Helper()
	s.Publish(built(s.T, kodyID, guest, webhooks))
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: kodyID, Host: "127.0.0.1"})
	for i := range webhooks {
		hooks = append(hooks, s.Mint(kodyID, fmt.Sprint("w", i)))
	}
	return hooks
}

func mock(t testing.TB, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// stall is a mock that answers nothing until release is closed, and tells of each request.
func stall(t testing.TB) (url string, arrived, release chan struct{}) {
	arrived, release = make(chan struct{}, 1024), make(chan struct{})
	return mock(t, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}), arrived, release
}

func fetching(url string) string { return fmt.Sprintf(`{"do": "fetch", "urls": [%q]}`, url) }

func expect(t testing.TB, got servertest.Response, status int, part string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Body, part) {
		t.Errorf("got %d %.300s, want %d with %s", got.Status, got.Body, status, part)
	}
}
