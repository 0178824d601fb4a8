// These tests run the real server with a short deadline, and more deliveries at once than fit into it.
package underload

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// errand is the params of testdata/guests/errand.
type errand struct {
	Increment, Then string
	Fetch           []string
	Work            int
	Spin            bool
}

func (e errand) String() string {
	text, _ := json.Marshal(e)
	return string(text)
}

// app is a package of the errand guest. It never retries, so that no failure is hidden.
type app struct {
	t         *testing.T
	ack, sync servertest.Hook
}

func start(t *testing.T, timeout time.Duration) *servertest.Server {
	return servertest.Start(t, func(c *server.Config) { c.RunTimeout = timeout })
}

func publish(t *testing.T, s *servertest.Server, name string) app {
	const members = `"export": "./it", "inputMode": "params", "rateLimitPerMinute": 600`
	module := guesttest.Build(t, "guests/errand")
	hash := domain.ModuleHash(module)
	s.Publish(control.Built{
		Manifest: fmt.Appendf(nil, `{"name": "@me/%s", "exports": {"./it": "./it.wasm"}, "kody": {"webhooks": [
			{"name": "ack", "retry": {"maxAttempts": 1}, %[2]s}, {"name": "sync", "responseMode": "sync", %[2]s}]}}`,
			name, members),
		Programs: map[string]domain.Program{"./it": {Module: hash}},
		Blobs:    map[string][]byte{hash: module},
	})
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: name, Host: "127.0.0.1"})
	return app{t, s.Mint(name, "ack"), s.Mint(name, "sync")}
}

func (a app) sendAll(count int, nth func(n int) errand) {
	var senders sync.WaitGroup
	for n := range count {
		senders.Go(func() {
			if got := a.ack.Post("", nth(n).String()); got.Status != http.StatusAccepted {
				a.t.Errorf("got %d %s", got.Status, got.Body)
			}
		})
	}
	senders.Wait()
}

func (a app) expectAll(count int, want domain.Outcome) {
	a.t.Helper()
	outcomes := map[domain.Outcome]int{}
	for _, delivery := range a.ack.History() {
		outcomes[delivery.Outcome]++
	}
	if outcomes[want] != count {
		a.t.Errorf("the outcomes are %v, want %d %s", outcomes, count, want)
	}
}

func (a app) call(e errand) (report struct {
	Count   int
	Fetched []string
}) {
	a.t.Helper()
	if got := a.sync.Post("", e.String()); got.Status != http.StatusOK || json.Unmarshal([]byte(got.Body), &report) != nil {
		a.t.Errorf("got %d %s", got.Status, got.Body)
	}
	return report
}

// slowService returns its URL, and a check that each of so many paths was fetched just once.
func slowService(t *testing.T, delay time.Duration) (url string, expectOnce func(paths int)) {
	var mu sync.Mutex
	var seen []string
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		seen = append(seen, r.URL.Path)
		mu.Unlock()
		time.Sleep(delay)
	}))
	t.Cleanup(service.Close)
	return service.URL + "/", func(paths int) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(seen)))); len(seen) != paths || distinct != paths {
			t.Errorf("%d fetches of %d paths, want %d of each", len(seen), distinct, paths)
		}
	}
}

func TestWaitingForAProcessorIsNotTheRunsTime(t *testing.T) {
	const deliveries, timeout, sample = 160, 900 * time.Millisecond, 20_000
	a := publish(t, start(t, timeout), "busy")
	fastest := timeout
	for range 5 {
		began := time.Now()
		a.call(errand{Work: sample})
		fastest = min(fastest, time.Since(began))
	}
	a.sendAll(deliveries, func(int) errand { return errand{Work: int(sample * timeout / 30 / fastest)} })
	a.expectAll(deliveries, domain.Delivered)
}

func TestWaitingForALockIsNotTheRunsTime(t *testing.T) {
	const deliveries = 250
	a := publish(t, start(t, time.Second), "counter")
	url, expectOnce := slowService(t, 10*time.Millisecond)
	a.sendAll(deliveries, func(n int) errand { return errand{Increment: "n", Fetch: []string{fmt.Sprint(url, n)}} })
	a.expectAll(deliveries, domain.Delivered)
	expectOnce(deliveries)
	if count := a.call(errand{Increment: "n"}).Count; count != deliveries+1 {
		t.Errorf("the count is %d", count)
	}
}

func TestADeadlockRepeatsNoFetch(t *testing.T) {
	const deliveries = 40
	a := publish(t, start(t, 2*time.Second), "transfers")
	url, expectOnce := slowService(t, 30*time.Millisecond)
	keys := []string{"a", "b"}
	a.sendAll(deliveries, func(n int) errand {
		return errand{Increment: keys[n%2], Fetch: []string{fmt.Sprint(url, n)}, Then: keys[1-n%2]}
	})
	a.expectAll(deliveries, domain.Delivered)
	expectOnce(deliveries)
	for _, key := range keys {
		if count := a.call(errand{Increment: key}).Count; count != deliveries+1 {
			t.Errorf("the count of %s is %d", key, count)
		}
	}
}

func TestFetchesPastThePackagesLimitWait(t *testing.T) {
	const runs, each, size = 8, 8, 3 << 20 // 192 MiB in all
	a := publish(t, start(t, 30*time.Second), "downloads")
	body := []byte(strings.Repeat("x", size))
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(body)
		time.Sleep(time.Second) // The answer has not ended, so the server still has all of it.
	}))
	defer service.Close()
	var callers sync.WaitGroup
	for range runs {
		callers.Go(func() {
			for _, got := range a.call(errand{Fetch: slices.Repeat([]string{service.URL}, each)}).Fetched {
				if !strings.HasSuffix(got, fmt.Sprintf("(%d)", size)) {
					t.Error(got)
				}
			}
		})
	}
	callers.Wait()
}

func TestSpinnersAreStoppedAndTheirNeighboursServed(t *testing.T) {
	const spinners = 16
	s := start(t, 250*time.Millisecond)
	hostile, good := publish(t, s, "hostile"), publish(t, s, "good")
	good.call(errand{})
	hostile.sendAll(spinners, func(int) errand { return errand{Spin: true} })
	good.call(errand{Increment: "n"})
	queued := control.DeliveryFilter{Package: "hostile", Outcomes: []domain.Outcome{domain.Queued}}
	if len(servertest.Do(s, api.ListDeliveries, queued).Deliveries) == 0 {
		t.Error("the neighbour was served only after the spinners")
	}
	hostile.expectAll(spinners, domain.Failed)
}
