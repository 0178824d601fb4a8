// Package withfollowups tests a server whose packages have follow-up runs, steps and jobs.
package withfollowups

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// script is the one export of the tests' package. It runs the code that its params have.
const script = `import { packageStorage, step, workflows } from 'kody:runtime'
const post = async (url, headers) => {
  const answer = await fetch(url, { method: 'POST', headers })
  if (!answer.ok) throw new Error('status ' + answer.status)
  return answer.text()
}
const tools = { storage: packageStorage(), step, workflows, post }
export default (params) => {
  const code = params.code ?? (params.job && process.env.JOB) ?? 'params'
  return new Function('params', ...Object.keys(tools), 'return ' + code)(params, ...Object.values(tools))
}`

type site struct {
	*servertest.Server
	sync, ack servertest.Hook
}

func start(t testing.TB, adjust ...func(*server.Config)) *site {
	buildtest.NeedEngine(t)
	s := &site{Server: servertest.Start(t, adjust...)}
	s.publish(`{}`)
	s.sync, s.ack = s.Mint("p", "sync"), s.Mint("p", "ack")
	servertest.Do(s.Server, api.AllowHost, control.PackageHost{Package: "p", Host: "127.0.0.1"})
	return s
}

// publish makes a version live that has these jobs, and perhaps more source.
func (s *site) publish(jobs string, more ...string) control.Published {
	const hook = `"export": "./hook", "inputMode": "params", "rateLimitPerMinute": 600, "retainDays": 1`
	return s.PublishDir(buildtest.Write(s.T, map[string]string{
		"it.js": script + "\n" + strings.Join(more, "\n"),
		"package.json": fmt.Sprintf(`{"name": "@me/p", "exports": {"./hook": "./it.js", "./next": "./it.js"}, "kody": {"jobs": %s,
			"webhooks": [{"name": "sync", "responseMode": "sync", %s}, {"name": "ack", %[2]s}]}}`, jobs, hook),
	}))
}

func paramsFor(code string) string { return fmt.Sprintf(`{"code": %q}`, code) }

// call has the sync webhook run some code, and returns the run.
func (s *site) call(code string, args ...any) control.Run {
	s.T.Helper()
	s.sync.Post("", paramsFor(fmt.Sprintf(code, args...)))
	return s.show(s.list("sync")[0].ID).Runs[0]
}

// send has the ack webhook run some code, and returns the delivery once it has its outcome.
func (s *site) send(code string, args ...any) control.DeliveryDetail {
	s.T.Helper()
	s.ack.Post("", paramsFor(fmt.Sprintf(code, args...)))
	return s.ended(s.list("ack")[0].ID)
}

func (s *site) show(id string) control.DeliveryDetail {
	s.T.Helper()
	return servertest.Do(s.Server, api.ShowDelivery, control.DeliveryRef{ID: id})
}

func (s *site) ended(id string) (detail control.DeliveryDetail) {
	s.T.Helper()
	testkit.Eventually(s.T, id+" has an outcome", func() bool {
		detail = s.show(id)
		return detail.Delivery.Outcome != domain.Queued && detail.Delivery.Outcome != domain.Waiting
	})
	return detail
}

// list returns the deliveries under a name, newest first.
func (s *site) list(name string, outcomes ...domain.Outcome) []*history.Delivery {
	s.T.Helper()
	filter := control.DeliveryFilter{Package: "p", Webhook: name, Outcomes: outcomes, Limit: control.MaxPageSize}
	return servertest.Do(s.Server, api.ListDeliveries, filter).Deliveries
}

func (s *site) waiting() control.WaitingRuns {
	s.T.Helper()
	return servertest.Do(s.Server, api.ListWaiting, control.WaitingQuery{})
}

// service counts the requests to each path. One to /flaky… gets a 503 the first time.
type service struct {
	URL  string
	mu   sync.Mutex
	seen []string
}

func startService(t testing.TB) *service {
	s := &service{}
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if strings.HasPrefix(r.URL.Path, "/flaky") && !slices.Contains(s.seen, r.URL.Path) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		s.seen = append(s.seen, r.URL.Path)
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	t.Cleanup(mock.Close)
	s.URL = mock.URL
	return s
}

// requests returns the paths that have been asked for, sorted.
func (s *service) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(slices.Sorted(slices.Values(s.seen)), " ")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectFailure(t testing.TB, run control.Run, part string) {
	t.Helper()
	if run.Failure == "" || !strings.Contains(run.Detail, part) {
		t.Errorf("got %q with %q and the result %s, want a failure with %q", run.Failure, run.Detail, run.Result, part)
	}
}
