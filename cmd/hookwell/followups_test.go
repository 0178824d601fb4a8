package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// chainLink counts itself and asks for the next. Every tenth goes by way of the runs that wait. Every hundredth makes a
// request in a step, and then one outside it.
const chainLink = `import { packageStorage, step, workflows } from 'kody:runtime'
export default async ({ n, service }) => {
  const storage = packageStorage()
  if (!n) return storage.get('count')
  await storage.set('count', ((await storage.get('count')) ?? 0) + 1)
  const runAt = n % 10 ? undefined : Date.now() + 10
  if (n < 1000) await workflows.create({ exportName: './link', params: { n: n + 1, service }, runAt })
  if (n % 100 === 50) {
    await step('charge', () => fetch(service + '/in-step/' + n, { method: 'POST' }).then((answer) => answer.status))
    await fetch(service + '/after-step/' + n, { method: 'POST' })
  }
}`

const chainManifest = `{"name": "@me/chain", "exports": {"./start": "./start.ts", "./link": "./link.ts"}, "kody": {"webhooks": [
	{"name": "start", "export": "./start", "inputMode": "params", "responseMode": "sync"},
	{"name": "count", "export": "./link", "inputMode": "params", "responseMode": "sync"}]}}`

const chainStart = `import { workflows } from 'kody:runtime'
export default (params) => workflows.create({ exportName: './link', params })`

// The server is killed ten times in a run that has finished a step, and ten times wherever it is a few runs later.
func TestAChainOfFollowUpRunsCountsExactlyThroughKills(t *testing.T) {
	buildtest.NeedEngine(t)
	h, afterStep := holdSocket(t), make(chan struct{}, 10)
	var mu sync.Mutex
	requests := map[string]int{}
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		requests[r.URL.Path]++
		first := requests[r.URL.Path] == 1
		mu.Unlock()
		if first && strings.HasPrefix(r.URL.Path, "/after-step/") {
			afterStep <- struct{}{}
			<-r.Context().Done()
		}
	}))
	t.Cleanup(func() { service.CloseClientConnections(); service.Close() })
	h.run("", "publish", buildtest.Write(t, map[string]string{"start.ts": chainStart, "link.ts": chainLink, "package.json": chainManifest}))
	h.run("", "package", "allow", "chain", service.Listener.Addr().String())
	post := func(webhook, body string) string {
		url := gjson.Get(h.run("", "webhook", "mint", "chain", webhook, "--json"), "url").Str
		answer, err := servertest.Send(http.MethodPost, url, strings.NewReader(body), "Connection", "close")
		testkit.OK(t, err)
		return answer.Body
	}
	links := func(outcomes ...domain.Outcome) control.Deliveries {
		filter := control.DeliveryFilter{Package: "chain", Webhook: "workflow:link", Outcomes: outcomes, Limit: control.MaxPageSize}
		page, err := api.ListDeliveries.Call(context.Background(), h.server.Client, filter)
		testkit.OK(t, err)
		return page
	}
	kill := func() {
		h.server.Stop(syscall.SIGKILL)
		h.start()
	}

	post("start", fmt.Sprintf(`{"n": 1, "service": %q}`, service.URL))
	for round := range 10 {
		testkit.Eventually(t, "a step has finished", func() bool { return len(afterStep) > 0 })
		<-afterStep
		kill()
		testkit.Eventually(t, "the chain has gone on", func() bool { return len(links().Deliveries) > 100*round+52 })
		kill()
	}
	testkit.Eventually(t, "the chain has ended", func() bool { return len(links(domain.Delivered).Deliveries) == 1000 })

	if count := post("count", "{}"); count != "1000" || links().NextCursor != nil {
		t.Errorf("the count is %s, of %d runs or more", count, len(links().Deliveries))
	}
	mu.Lock()
	defer mu.Unlock()
	for n := 50; n < 1000; n += 100 {
		inside, after := requests[fmt.Sprint("/in-step/", n)], requests[fmt.Sprint("/after-step/", n)]
		if inside != 1 || after < 2 {
			t.Errorf("run %d made its step's request %d times, and the one after it %d times", n, inside, after)
		}
	}
	if report := h.run("", "audit", "replay"); !strings.Contains(report, "every follow-up run") {
		t.Errorf("the replay has no rule for follow-up runs:\n%s", report)
	}
}
