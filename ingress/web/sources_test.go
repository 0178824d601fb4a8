package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

const sourcesManifest = `{"name": "shop", "exports": {"./orders": "./orders.js", "./remind": "./remind.js"}, "kody": {
	"jobs": {"digest": {"entry": "remind.js", "schedule": {"type": "cron", "expression": "0 3 29 2 *"}}},
	"webhooks": [
		{"name": "orders", "export": "./orders", "forward": [{"name": "crm", "url": "%[1]s/up"}, {"name": "erp", "url": "%[1]s/down"}]},
		{"name": "pushes", "forward": [{"name": "ci", "url": "%[1]s/up", "when": {"field:/ref": ["main"]}}]}]}}`

const plansReminders = `import { workflows } from 'kody:runtime'
export default async () => {
  await workflows.create({ exportName: './remind', params: { to: 'ann' } })
  await workflows.create({ exportName: './remind', params: { to: 'bob' }, runAt: Date.now() + 864e5 })
}`

func TestForwardsFollowUpsAndJobsAreShownAndCounted(t *testing.T) {
	buildtest.NeedEngine(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			w.Header().Set("Retry-After", "3600")
			http.Error(w, "closed for stocktaking", http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	b, s := newBrowser(t), servertest.Start(t)
	s.PublishDir(buildtest.Write(t, map[string]string{
		"package.json": fmt.Sprintf(sourcesManifest, service.URL), "orders.js": plansReminders,
		"remind.js": `export default (params) => { if (params.to) throw new Error('no address for "' + params.to + '"') }`,
	}))
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "shop", Host: service.Listener.Addr().String()})
	pushes := s.Mint("shop", "pushes")
	pushes.Post("", `{"ref": "main"}`)
	pushes.Post("", `{"ref": "draft"}`)
	s.Mint("shop", "orders").Post("", `{"order": 7}`)
	servertest.Do(s, api.RunJob, control.JobRef{Package: "shop", Job: "digest"})

	b.signIn(s, "me")
	for _, text := range []string{"2 failures are waiting", "Delivered\n4", "Forwarded\n1", "Skipped\n1", "Waiting\n1", "shop/job:digest"} {
		b.sees(text)
	}
	b.inspect("sources-activity")
	b.follow("//tbody", "shop/orders")
	b.sees("Follow-up runs that it created")
	b.inspect("sources-request")
	b.follow("", "erp")
	b.sees("closed for stocktaking")
	b.sees("goes again by itself")
	b.inspect("sources-forward")
	b.do(chromedp.Click(chromedp.CSS("#attempt-1 summary")))
	const firstIsOpen = `document.getElementById("attempt-1").open`
	wasOpen, forward := evaluate[bool](b, firstIsOpen), evaluate[string](b, `location.pathname.split("/").pop()`)
	servertest.Do(s, api.RetryDelivery, control.DeliveryRef{ID: forward})
	if b.sees("Retried by the owner"); evaluate[bool](b, firstIsOpen) != wasOpen {
		t.Error("a live update has undone a click on an attempt")
	}
	testkit.Eventually(t, "the forward has failed again", func() bool {
		return servertest.Do(s, api.ListFailures, control.DeliveryFilter{}).Retrying == 1
	})
	b.open(s.AdminURL + "/account/activity?q=bob")
	b.follow("//tbody", "shop/workflow:remind")
	b.sees(`"to": "bob"`)
	b.inspect("sources-waiting")
	b.follow("//nav", "Failures")
	b.sees("of shop/orders → erp")
	b.sees(`no address for "ann"`)
	b.inspect("sources-failures")

	v := signedIn(s, "me")
	for _, filter := range []string{"", "hook=shop/orders", "hook=shop/workflow:remind&hook=shop/job:digest"} {
		if v.followNumbers(v.get("/account/activity?"+filter), totalLink) == 0 {
			t.Errorf("%q has no totals", filter)
		}
	}
	if waiting := v.followNumbers(v.get("/account/failures"), groupLink); waiting != 2 {
		t.Errorf("the groups have %d failures", waiting)
	}
}
