package server_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/delivery"
)

// service is what an export calls. It answers with the status of the moment, and records the bodies that it took.
type service struct {
	*httptest.Server
	status atomic.Int32

	mu       sync.Mutex
	requests int
	taken    []string
}

const (
	hangs   = 1 // takes the request, and never answers
	hangsUp = 2 // takes it, and closes the connection
)

func newService(t *testing.T, status int32) *service {
	s := &service{}
	s.status.Store(status)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(s.status.Load())
		if r.URL.Path == "/up" {
			status = http.StatusOK
		}
		s.mu.Lock()
		if s.requests++; status == http.StatusOK {
			s.taken = append(s.taken, string(body))
		}
		s.mu.Unlock()
		switch status {
		case hangs:
			<-r.Context().Done()
		case hangsUp:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Set("Retry-After", r.URL.Query().Get("retry-after"))
			w.WriteHeader(status)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *service) took() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.taken, " ")
}

// relaySource makes the requests that a delivery's body lists, and throws at the first that is refused.
const relaySource = `export default async function ({ request }) {
  for (const { url, method = 'POST', key, body, ignore } of request.json) {
    const headers = key ? { 'idempotency-key': key === 'random' ? crypto.randomUUID() : key } : {}
    const response = await fetch(url, { method, headers, body: method === 'GET' ? undefined : body })
    if (!response.ok && !ignore) throw new Error('got ' + response.status)
  }
}`

const brokenSource = `export default () => { throw new Error('a bug') }`

// publishRelay publishes a TypeScript package with one webhook, which may reach loopback.
func publishRelay(s *servertest.Server, members, source string) servertest.Hook {
	buildtest.NeedEngine(s.T)
	declaration := strings.TrimSuffix(`"name": "hook", "export": "./a", "rateLimitPerMinute": 600, `+members, ", ")
	built, err := build.Files(s.T.Context(), map[string][]byte{
		"package.json": []byte(`{"name": "relay", "exports": {"./a": "./a.ts"}, "kody": {"webhooks": [{` + declaration + `}]}}`),
		"a.ts":         []byte(source),
	}, build.Options{})
	testkit.OK(s.T, err)
	s.Publish(control.BuiltFrom(built))
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "relay", Host: "127.0.0.1"})
	return s.Mint("relay", "hook")
}

func (s *service) post(body string) string {
	return fmt.Sprintf(`[{"url": %q, "body": %q}]`, s.URL, body)
}

// afterAttempt waits for an attempt at a delivery to end, and returns the delivery.
func afterAttempt(s *servertest.Server, id string, attempt int) *history.Delivery {
	var detail control.DeliveryDetail
	testkit.Eventually(s.T, fmt.Sprint("attempt ", attempt, " has ended"), func() bool {
		detail = servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: id})
		return len(detail.Runs) >= attempt
	})
	return detail.Delivery
}

func mustReplay(s *servertest.Server) {
	s.T.Helper()
	testkit.OK(s.T, api.ReplayLog.Each(s.T.Context(), s.Local, control.ReplayOptions{}, func(p control.ReplayProgress) error {
		if p.Report != nil && !p.Report.OK {
			return fmt.Errorf("%+v", p.Report)
		}
		return nil
	}))
}

func TestADeliveryGoesAgainByItselfOnlyWhereThatMayHelpAndIsSafe(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.RunTimeout = time.Second })
	hook := publishRelay(s, "", relaySource)
	gone := newService(t, http.StatusOK)
	gone.Close()
	for _, c := range []struct {
		name     string
		status   int32
		requests string
		again    bool
	}{
		{"a 503", 503, `{"url": "URL"}`, true},
		{"a 429", 429, `{"url": "URL"}`, true},
		{"no connection", 200, `{"url": "` + gone.URL + `"}`, true},
		{"a 500 to a PUT", 500, `{"url": "URL", "method": "PUT"}`, true},
		{"a 502 to a POST with a key", 502, `{"url": "URL", "key": "k"}`, true},
		{"a GET that hangs", hangs, `{"url": "URL", "method": "GET"}`, true},
		{"a 503 after a GET", 503, `{"url": "URL/up", "method": "GET"}, {"url": "URL"}`, true},
		{"a 500 to a POST", 500, `{"url": "URL"}`, false},
		{"a POST that hangs", hangs, `{"url": "URL"}`, false},
		{"a POST whose connection breaks", hangsUp, `{"url": "URL"}`, false},
		{"a 503 after a POST that acted", 503, `{"url": "URL/up"}, {"url": "URL"}`, false},
		{"a 404", 404, `{"url": "URL", "method": "GET"}`, false},
		{"a host that is not allowed", 200, `{"url": "http://localhost:1"}`, false},
		{"a bug", 200, `null`, false},
	} {
		hook.Post("", "["+strings.ReplaceAll(c.requests, "URL", newService(t, c.status).URL)+"]")
		d := afterAttempt(s, newest(s).ID, 1)
		if (d.Outcome == domain.Queued) != c.again || d.BodyKeptUntil.IsZero() != c.again {
			t.Errorf("after %s: %+v", c.name, d)
		}
		servertest.Do(s, api.DismissDelivery, control.DeliveryRef{ID: d.ID})
	}
	if waiting := s.Deliveries.Waiting(); waiting != (delivery.Waiting{}) {
		t.Errorf("%+v are left", waiting)
	}
	mustReplay(s)
}

func TestAKeyThatChangesBetweenAttemptsIsNotSentTwice(t *testing.T) {
	s := servertest.Start(t)
	hook := publishRelay(s, "", relaySource)
	for key, want := range map[string]domain.Outcome{"random": domain.Failed, "stable": domain.Delivered} {
		payments, chat := newService(t, http.StatusOK), newService(t, http.StatusServiceUnavailable)
		hook.Post("", fmt.Sprintf(`[{"url": %q, "key": %q, "body": "charge"}, {"url": %q}]`, payments.URL, key, chat.URL))
		afterAttempt(s, newest(s).ID, 1)
		chat.status.Store(http.StatusOK)
		if d := hook.History()[0]; d.Outcome != want || key == "random" && payments.took() != "charge" {
			t.Errorf("with a %s key the service took %q, and the delivery is %+v", key, payments.took(), d)
		}
	}
}

func TestRetriesHonourRetryAfterAndEndAfterThreeDays(t *testing.T) {
	s := servertest.Start(t)
	hook, down := publishRelay(s, "", relaySource), newService(t, http.StatusServiceUnavailable)
	hook.Post("", fmt.Sprintf(`[{"url": "%s?retry-after=7200", "body": "a"}]`, down.URL))
	d := afterAttempt(s, newest(s).ID, 1)
	if wait := d.RetryAt.Sub(runsOf(s, d.ID)[0].FinishedAt); wait < 2*time.Hour || wait > 2*time.Hour+time.Second {
		t.Fatalf("it waits for %v", wait)
	}
	s.Advance(domain.RetrySpan)
	if d = hook.History()[0]; d.Outcome != domain.Failed || d.Attempt != 2 {
		t.Fatalf("got %+v", d)
	}
	down.status.Store(http.StatusOK)
	if servertest.Do(s, api.RetryDelivery, control.DeliveryRef{ID: d.ID}); hook.History()[0].Outcome != domain.Delivered || down.took() != "a" {
		t.Errorf("the service took %q", down.took())
	}
}

func TestMaxAttemptsOfOneMeansNever(t *testing.T) {
	s := servertest.Start(t)
	hook := publishRelay(s, `"retry": {"maxAttempts": 1}`, relaySource)
	hook.Post("", newService(t, http.StatusServiceUnavailable).post("a"))
	if d := afterAttempt(s, newest(s).ID, 1); d.Outcome != domain.Failed {
		t.Errorf("got %+v", d)
	}
}

func TestAnOrderedWebhookKeepsItsOrderThroughAnOutageAndARestart(t *testing.T) {
	s := servertest.Start(t)
	hook, down := publishRelay(s, `"concurrency": 1`, relaySource), newService(t, http.StatusServiceUnavailable)
	hook.Post("", down.post("1"))
	first := newest(s).ID
	hook.Post("", down.post("2"))
	hook.Post("", down.post("3"))
	afterAttempt(s, first, 2)
	s.Restart()
	down.status.Store(http.StatusOK)
	hook.Post("", down.post("4"))
	if hook.History(); down.took() != "1 2 3 4" {
		t.Errorf("the service took %q", down.took())
	}
	mustReplay(s)
}

func TestAPublishedFixRunsWhatIsBackingOffAndWhatWaitsBehindIt(t *testing.T) {
	s := servertest.Start(t)
	const members = `"retry": {"maxAttempts": 30}, "concurrency": 1`
	hook, up := publishRelay(s, members, brokenSource), newService(t, http.StatusOK)
	hook.Post("", up.post("1"))
	first := control.DeliveryRef{ID: newest(s).ID}
	hook.Post("", up.post("2"))
	for attempt := 1; attempt < 10; attempt++ {
		afterAttempt(s, first.ID, attempt)
		// A delivery counts as running until the scheduler has its job back, which is just after its outcome shows.
		testkit.Eventually(t, "the next attempt has been asked for", func() bool {
			if len(servertest.Do(s, api.ShowDelivery, first).Runs) > attempt {
				return true
			}
			_, err := api.RetryDelivery.Call(t.Context(), s.Local, first)
			return err == nil
		})
	}
	if d := afterAttempt(s, first.ID, 10); d.RetryAt.Sub(d.ReceivedAt) < 8*time.Minute {
		t.Fatalf("got %+v", d)
	}
	publishRelay(s, members, relaySource)
	if rows := hook.History(); up.took() != "1 2" || rows[0].Version != 2 || rows[0].Attempt != 1 {
		t.Errorf("the service took %q, and the second is %+v", up.took(), rows[0])
	}
	mustReplay(s)
}

func TestFailuresWaitForTheirOwnerUntilTheyExpire(t *testing.T) {
	s := servertest.Start(t)
	hook, up := publishRelay(s, `"concurrency": 1`, brokenSource), newService(t, http.StatusOK)
	for i := range 5 {
		hook.Post("", up.post(fmt.Sprint(i)))
	}
	rows := hook.History()
	s.Restart()
	if got := scrapeMetrics(t, s)["hookwell_failed_deliveries"]; got != 5 || !strings.Contains(s.Log(), "failed deliveries are waiting") {
		t.Errorf("the metric is %v, and the log:\n%s", got, s.Log())
	}
	servertest.Do(s, api.DismissDelivery, control.DeliveryRef{ID: rows[2].ID})
	publishRelay(s, `"concurrency": 1`, relaySource)
	if got := servertest.Do(s, api.RetryDeliveries, control.DeliveryFilter{}); got.Retried != 4 {
		t.Errorf("got %+v", got)
	}
	if rows = hook.History(); up.took() != "0 1 3 4" || rows[2].Outcome != domain.Dismissed {
		t.Errorf("the service took %q, and the third is %+v", up.took(), rows[2])
	}

	hook.Post("", "[null]")
	hook.History()
	s.Advance(365 * 24 * time.Hour)
	testkit.OK(t, s.Deliveries.Sweep())
	if s.Advance(-365 * 24 * time.Hour); s.Deliveries.Waiting().Failed != 1 {
		t.Fatal("a wrong clock has destroyed a body")
	}
	// The store believes a jump of the clock only after a real hour, so the expiry is moved instead.
	last := newest(s)
	position, _ := domain.ParseDeliveryID(last.ID)
	failed := eventstore.Failed{Package: last.PackageID, Delivery: position, Until: last.BodyKeptUntil}
	entry, err := s.Store.Queue.FailedEntry(failed)
	testkit.OK(t, errors.Join(err, s.Store.Submit(func(tx *eventstore.Tx) error {
		tx.Requeue(failed, entry)
		tx.SetAside(entry, tx.Now().Add(-time.Minute))
		return nil
	})))
	if testkit.OK(t, s.Deliveries.Sweep()); s.Deliveries.Waiting().Failed != 0 {
		t.Error("the body has not expired")
	}
	mustReplay(s)
}

func TestDismissCancelsARunAndWhatIsQueued(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"responseMode": "sync", "concurrency": 1`)
	answers := make(chan servertest.Response, 2)
	for _, key := range []string{"a", "b"} {
		go func() { answers <- hook.Post("?do=sleep&with=3600000", "", "Idempotency-Key", key) }()
	}
	s.AwaitBacklog(2)
	testkit.Eventually(t, "one of them runs", func() bool { return s.Deliveries.Running() == 1 })
	if got := servertest.Do(s, api.DismissDeliveries, control.DeliveryFilter{}); got.Dismissed != 0 {
		t.Errorf("with no outcome named: %+v", got)
	}
	if got := servertest.Do(s, api.DismissDeliveries, control.DeliveryFilter{Outcomes: []domain.Outcome{domain.Queued}}); got.Dismissed != 2 {
		t.Errorf("got %+v", got)
	}
	repeat := hook.Post("", "", "Idempotency-Key", "a")
	if a, b := <-answers, <-answers; a.Status != 502 || b.Status != 502 || repeat.Status != 502 || s.Deliveries.Backlog() != 0 {
		t.Errorf("the callers got %+v, %+v and %+v", a, b, repeat)
	}
	mustReplay(s)
}

func TestAMissingModuleStallsItsWebhookAndLosesNothing(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.Executor = nil })
	up := newService(t, http.StatusOK)
	hook := publishRelay(s, `"concurrency": 1`, relaySource)
	s.Stop()
	files, err := filepath.Glob(filepath.Join(s.Config.Store.Dir, "modules", "*"))
	testkit.OK(t, err)
	for _, file := range files {
		testkit.OK(t, os.WriteFile(file, []byte("damaged"), 0o600))
	}
	s.Resume()
	for i := range 3 {
		hook.Post("", up.post(fmt.Sprint(i)))
	}
	testkit.Eventually(t, "the webhook is stalled", func() bool { return scrapeMetrics(t, s)["hookwell_stalled_webhooks"] == 1 })
	detail := servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: newest(s).ID})
	if !detail.Stalled || s.Deliveries.Backlog() != 3 || !strings.Contains(s.Log(), "is damaged") {
		t.Errorf("%d are queued, the last is %+v, and the log:\n%s", s.Deliveries.Backlog(), detail, s.Log())
	}
	publishRelay(s, `"concurrency": 1`, relaySource+"\nconsole.log('another script')")
	if rows := hook.History(); up.took() != "0 1 2" || rows[2].Attempt != 1 || s.Deliveries.Stalled() != 0 {
		t.Errorf("the service took %q, and the first is %+v", up.took(), rows[2])
	}
	if _, err := api.RollbackPackage.Call(t.Context(), s.Local, control.Rollback{Package: "relay"}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a rollback to the damaged version gave %v", err)
	}
	testkit.OK(t, api.ReplayLog.Each(t.Context(), s.Local, control.ReplayOptions{}, func(p control.ReplayProgress) error {
		if r := p.Report; r != nil && (len(r.Violations) != 1 || r.Violations[0].Rule != "code") {
			t.Errorf("the replay must find the first version's script, and nothing else: %+v", r)
		}
		return nil
	}))
}

func TestARemovalDiscardsDeliveriesOnlyWhenForced(t *testing.T) {
	s := servertest.Start(t)
	down, hook := newService(t, http.StatusServiceUnavailable), publishRelay(s, "", relaySource)
	for _, body := range []string{down.post("backs off"), `"fails"`, `"fails"`} {
		hook.Post("", body)
		afterAttempt(s, newest(s).ID, 1)
	}
	_, err := api.RemovePackage.Call(t.Context(), s.Local, control.PackageRemoval{Package: "relay"})
	if domain.CodeOf(err) != domain.CodeConflict || !strings.Contains(err.Error(), "1 queued and 2 failed") {
		t.Fatalf("got %v", err)
	}
	if users := servertest.Do(s, api.ListUsers, control.None{}).Users; users[0].Undelivered != 3 {
		t.Fatalf("got %+v", users)
	}
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: "relay", Force: true})
	testkit.Eventually(t, "nothing waits", func() bool { return s.Deliveries.Waiting() == delivery.Waiting{} })
	mustReplay(s)
}
