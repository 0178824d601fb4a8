// Package withsecrets_test tests approvals, variables and exposed secrets on the real server, with real guests.
package withsecrets_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// named returns a build as a package with one sync webhook, "hook", whose runs are recorded.
func named(built *build.Package, kodyID string) control.Built {
	pkg := control.BuiltFrom(built)
	pkg.Manifest = fmt.Appendf(nil, `{"name": "@me/%s", "exports": {%q: "./src/hook.ts"}, "kody": {"webhooks": [
		{"name": "hook", "export": %[2]q, "responseMode": "sync", "rateLimitPerMinute": 600, "retainDays": 1}]}}`,
		kodyID, built.Manifest.Webhooks[0].Export)
	return pkg
}

func script(t *testing.T, source string) *build.Package {
	built, _ := buildtest.TypeScript(t, source)
	return built
}

// open publishes a package, allows it hosts, and mints its webhook.
func open(s *servertest.Server, built *build.Package, kodyID string, hosts ...string) servertest.Hook {
	s.Publish(named(built, kodyID))
	for _, host := range hosts {
		servertest.Do(s, api.AllowHost, control.PackageHost{Package: kodyID, Host: host})
	}
	return s.Mint(kodyID, "hook")
}

func setSecret(s *servertest.Server, name, value string) {
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: name, Value: value})
}

func agentOf(s *servertest.Server) control.Caller {
	owner, err := s.Control.Users.As(s.Operator.Name, "local")
	testkit.OK(s.T, err)
	return owner.AsAgent()
}

func lastDelivery(s *servertest.Server) control.DeliveryDetail {
	newest := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Limit: 1}).Deliveries[0]
	return servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: newest.ID})
}

func lastRun(s *servertest.Server) control.Run {
	runs := lastDelivery(s).Runs
	return runs[len(runs)-1]
}

func contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in: %s", want, text)
		}
	}
}

func refuses[In, Out any](s *servertest.Server, operation api.Operation[In, Out], in In, want string) {
	s.T.Helper()
	_, err := operation.Call(s.T.Context(), s.Local, in)
	contains(s.T, fmt.Sprint(err), want)
}

// service is a mock that keeps the last request, and gives every one the same answer.
type service struct {
	*httptest.Server
	host string

	mu     sync.Mutex
	answer string
	last   received
}

type received struct {
	*http.Request
	body string
}

func newService(t *testing.T, answer string) *service {
	m := &service{answer: answer}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.last = received{r, string(body)}
		_, _ = io.WriteString(w, m.answer)
	}))
	t.Cleanup(m.Close)
	m.host = m.Listener.Addr().String()
	return m
}

func (m *service) got() received {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func (m *service) answerWith(answer string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = answer
}
