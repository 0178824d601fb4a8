// Package servertest starts the real server for a test, on port 0 and a temporary directory. Only tests import it.
package servertest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/build"
)

// Server is a running server whose helpers fail the test on any error. It is closed when the test ends.
type Server struct {
	*server.Server
	T      testing.TB
	Config server.Config

	log    lockedBuffer
	offset atomic.Int64
}

// Start starts a server, after letting each of adjust change its Config.
func Start(t testing.TB, adjust ...func(*server.Config)) *Server {
	t.Helper()
	s := &Server{T: t}
	s.Config = server.Config{
		Store:  eventstore.Options{Dir: t.TempDir(), DiskReserve: 1 << 20, Now: s.now},
		Listen: "127.0.0.1:0", AdminListen: "127.0.0.1:0", Executor: SharedSandbox,
		Logger: slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	for _, change := range adjust {
		change(&s.Config)
	}
	s.Resume()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) now() time.Time { return time.Now().Add(time.Duration(s.offset.Load())) }

// Advance moves the server's clock on.
func (s *Server) Advance(by time.Duration) { s.offset.Add(int64(by)) }

// Stop closes the server without waiting for its runs.
func (s *Server) Stop() {
	abandon, cancel := context.WithCancel(context.Background())
	cancel()
	testkit.OK(s.T, s.Close(abandon))
	shared.forget(s.Store.Modules)
}

// Resume starts a stopped server again, on the same data and ingress address.
func (s *Server) Resume() {
	s.T.Helper()
	started, err := server.Start(context.Background(), s.Config)
	testkit.OK(s.T, err)
	s.Server, s.Config.Listen = started, started.IngressAddr.String()
	client.CloseIdleConnections()
}

// Restart is Stop and Resume.
func (s *Server) Restart() {
	s.Stop()
	s.Resume()
}

// AwaitBacklog waits until just so many deliveries have no outcome, and the log has all that led there.
func (s *Server) AwaitBacklog(count int) {
	s.T.Helper()
	testkit.Eventually(s.T, fmt.Sprint("the backlog is ", count), func() bool { return s.Deliveries.Backlog() == count })
	testkit.OK(s.T, s.Store.Sync()) // the count changes when an event is staged
}

// Log returns all that the server has logged.
func (s *Server) Log() string { return s.log.String() }

// Do performs an operation through the API, as the operator.
func Do[In, Out any](s *Server, operation api.Operation[In, Out], in In) Out {
	s.T.Helper()
	out, err := operation.Call(context.Background(), s.Local, in)
	if err != nil {
		s.T.Fatalf("%s: %v", operation.Name(), err)
	}
	return out
}

// Probe returns a package whose webhooks all run testdata/probe. Each is given as the members of its
// declaration but export, such as `"name": "a", "responseMode": "sync"`.
func Probe(t testing.TB, kodyID string, webhooks ...string) control.Built {
	t.Helper()
	built, err := probe()
	testkit.OK(t, err)
	declarations := make([]string, len(webhooks))
	for i, members := range webhooks {
		declarations[i] = `{"export": "./probe", ` + members + `}`
	}
	pkg := control.BuiltFrom(built)
	pkg.Manifest = fmt.Appendf(nil, `{"name": "@me/%s", "exports": {"./probe": "./"}, "kody": {"webhooks": [%s]}}`, kodyID, strings.Join(declarations, ", "))
	return pkg
}

// Publish publishes a package as the operator.
func (s *Server) Publish(built control.Built) control.Published {
	s.T.Helper()
	caller, err := s.Control.Users.As(s.Operator.Name, "local")
	testkit.OK(s.T, err)
	published, err := s.Control.Packages.Publish(context.Background(), caller, built)
	testkit.OK(s.T, err)
	testkit.OK(s.T, s.Deliveries.CatchUp(context.Background())) // or it could end a backoff that the test goes on to cause
	return published
}

// PublishDir builds the package in a directory and publishes it.
func (s *Server) PublishDir(dir string) control.Published {
	s.T.Helper()
	built, err := build.Dir(context.Background(), dir, build.Options{})
	testkit.OK(s.T, err)
	return s.Publish(control.BuiltFrom(built))
}

// Hook is a minted webhook.
type Hook struct {
	control.WebhookRef
	control.Revealed
	server *Server
}

// Mint mints a webhook and reveals its URL.
func (s *Server) Mint(pkg, webhook string) Hook {
	s.T.Helper()
	ref := control.WebhookRef{Package: pkg, Webhook: webhook}
	Do(s, api.MintWebhook, ref)
	return Hook{ref, Do(s, api.RevealWebhook, ref), s}
}

var packages atomic.Int64

// NewHook publishes a new Probe package with one webhook, "hook", that has these further members, and mints it.
func (s *Server) NewHook(members string) Hook {
	s.T.Helper()
	kodyID := fmt.Sprintf("probe-%d", packages.Add(1))
	s.Publish(Probe(s.T, kodyID, strings.TrimSuffix(`"name": "hook", `+members, ", ")))
	return s.Mint(kodyID, "hook")
}

// Post sends a body to the hook's URL plus suffix, such as "?do=fail". headers are names and values in turn.
func (h Hook) Post(suffix, body string, headers ...string) Response {
	h.server.T.Helper()
	response, err := Send(http.MethodPost, h.URL+suffix, strings.NewReader(body), headers...)
	if err != nil {
		h.server.T.Error(err)
	}
	return response
}

// History waits until none of the hook's deliveries is queued, and returns up to a thousand, newest first.
func (h Hook) History() []*history.Delivery {
	h.server.T.Helper()
	filter := control.DeliveryFilter{Package: h.Package, Webhook: h.Webhook, Outcomes: []domain.Outcome{domain.Queued}, Limit: 1}
	testkit.Eventually(h.server.T, "no delivery is queued", func() bool { return len(Do(h.server, api.ListDeliveries, filter).Deliveries) == 0 })
	filter.Outcomes, filter.Limit = nil, control.MaxPageSize
	return Do(h.server, api.ListDeliveries, filter).Deliveries
}

// Response is an answer that has been read.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

var client = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 128},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send makes one request. headers are names and values in turn.
func Send(method, url string, body io.Reader, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, url, body)
	if err != nil {
		return Response{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(text)}, err
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
