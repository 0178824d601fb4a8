// These tests forward through the real server, to services on loopback.
package forwarding

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// got is a request that a service had, with its answer.
type got struct {
	*http.Request
	body   string
	status int
}

// service is a destination that remembers its requests.
type service struct {
	*httptest.Server
	t      testing.TB
	mu     sync.Mutex
	got    []got
	answer func(w http.ResponseWriter, r *http.Request, body string) int
}

func newService(t testing.TB) *service {
	s := &service{t: t}
	s.answerWith(http.StatusOK)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		answer := s.answer
		s.mu.Unlock()
		status := answer(w, r, string(body))
		s.mu.Lock()
		s.got = append(s.got, got{r, string(body), status})
		s.mu.Unlock()
		w.WriteHeader(status)
		fmt.Fprint(w, "you sent ", r.Header.Get("Authorization"))
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *service) answerBy(answer func(w http.ResponseWriter, r *http.Request, body string) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *service) answerWith(status int) {
	s.answerBy(func(http.ResponseWriter, *http.Request, string) int { return status })
}

func (s *service) host() string { return strings.TrimPrefix(s.URL, "http://") }

// as declares the service as a destination, with more members.
func (s *service) as(name string, members ...string) string {
	return fmt.Sprintf(`{%s}`, strings.Join(append(members, fmt.Sprintf(`"name": %q, "url": %q`, name, s.URL+"/in")), ", "))
}

func (s *service) requests() []got {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.got)
}

// taken returns the bodies that it has answered with a 200.
func (s *service) taken() (bodies []string) {
	for _, request := range s.requests() {
		if request.status == http.StatusOK {
			bodies = append(bodies, request.body)
		}
	}
	return bodies
}

// awaitTaken waits for as many bodies as are wanted, and wants those, in that order.
func (s *service) awaitTaken(want ...string) {
	s.t.Helper()
	testkit.Eventually(s.t, "the service has its deliveries", func() bool { return len(s.taken()) >= len(want) })
	if taken := s.taken(); !slices.Equal(taken, want) {
		s.t.Fatalf("the service took %q, want %q", taken, want)
	}
}

// relay is the package "relay", whose one webhook is "hook".
type relay struct {
	*servertest.Server
	servertest.Hook
}

// newRelay starts a server with a webhook that has these members, and may reach the services.
func newRelay(t testing.TB, members string, services ...*service) relay {
	r := relay{Server: servertest.Start(t)}
	r.publish(members)
	r.Hook = r.Mint("relay", "hook")
	r.allow(services...)
	return r
}

func (r relay) publish(members string) control.Published {
	if strings.Contains(members, `"export"`) {
		return r.Publish(servertest.Probe(r.T, "relay", strings.Replace(members, `"export"`, `"name": "hook"`, 1)))
	}
	const form = `{"name": "@me/relay", "kody": {"webhooks": [{"name": "hook", "rateLimitPerMinute": 600, %s}]}}`
	return r.Publish(control.Built{Manifest: fmt.Appendf(nil, form, members)})
}

func (r relay) allow(services ...*service) {
	for _, s := range services {
		servertest.Do(r.Server, api.AllowHost, control.PackageHost{Package: "relay", Host: s.host()})
	}
	testkit.OK(r.T, r.Deliveries.CatchUp(r.T.Context())) // a grant brings a probe, which must not meet the test's own outage
}

func forward(destinations ...string) string {
	return `"forward": [` + strings.Join(destinations, ", ") + `]`
}

func (r relay) send(bodies ...string) {
	r.T.Helper()
	for _, body := range bodies {
		if response := r.Post("", body); response.Status != http.StatusAccepted {
			r.T.Fatalf("got %d %s", response.Status, response.Body)
		}
	}
}

func numbers(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

func (r relay) destination(name string) control.DestinationInfo {
	all := servertest.Do(r.Server, api.ListDestinations, r.WebhookRef).Destinations
	return all[slices.IndexFunc(all, func(d control.DestinationInfo) bool { return d.Name == name })]
}

func (r relay) awaitState(name, state string) (info control.DestinationInfo) {
	r.T.Helper()
	testkit.Eventually(r.T, name+" is "+state, func() bool {
		info = r.destination(name)
		return info.State == state
	})
	return info
}

func (r relay) filter(destination string, outcomes ...domain.Outcome) control.DeliveryFilter {
	return control.DeliveryFilter{Package: "relay", Webhook: "hook", Destination: destination, Outcomes: outcomes}
}

// forwards returns a destination's history, newest first.
func (r relay) forwards(destination string, outcomes ...domain.Outcome) []*history.Delivery {
	filter := r.filter(destination, outcomes...)
	filter.Limit = control.MaxPageSize
	return servertest.Do(r.Server, api.ListDeliveries, filter).Deliveries
}

// hurryUntil moves the server's clock on, in steps that are shorter than any backoff.
func (r relay) hurryUntil(what string, done func() bool) {
	r.T.Helper()
	testkit.Eventually(r.T, what, func() bool {
		r.Advance(250 * time.Millisecond)
		return done()
	})
}

func (r relay) storedBodyBytes() int64 {
	return servertest.Do(r.Server, api.ListUsers, control.None{}).Users[0].Disk.Parts.Bodies
}
