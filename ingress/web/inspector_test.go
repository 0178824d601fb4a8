package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// publishShop publishes a TypeScript export as the webhook shop/orders, whose manifest has no setting at all.
func publishShop(s *servertest.Server, source string) {
	buildtest.NeedEngine(s.T)
	s.PublishDir(buildtest.Write(s.T, map[string]string{
		"package.json": `{"name": "shop", "exports": {"./orders": "./src/orders.ts"},
			"kody": {"webhooks": [{"name": "orders", "export": "./orders"}]}}`,
		"src/orders.ts": source,
	}))
}

const ordersExport = `import { packageStorage } from 'kody:runtime'

export default async function ({ request }) {
  const order = request.json
  if (order.test) throw new Error('tests are not orders')
  await packageStorage().set('order/' + order.number, { email: order.%s.email })
}`

func TestTheOwnerReadsAPayloadPublishesAFixAndRetriesFiftyFailures(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	publishShop(s, fmt.Sprintf(ordersExport, "customer"))
	b.setUp(s)
	b.open(s.AdminURL + "/@me/shop/settings")
	b.follow("", "Mint URL")
	address := b.credential()
	b.click("", "Send a test")
	b.inspect("send-test")
	b.follow(openDialog, "Send")
	b.do(chromedp.MouseEvent("mouseMoved", 5, 5)) // a list under the pointer would hold still
	b.sees("Error: tests are not orders")

	const body = `{"number":%d,"id":9007199254740993,"buyer":{"email":"ann%[1]d@example.com"}}`
	for number := range 50 {
		_, err := servertest.Send(http.MethodPost, address+"?shop=north", strings.NewReader(fmt.Sprintf(body, number)),
			"Content-Type", "application/json", "User-Agent", "till/4.2")
		testkit.OK(t, err)
	}
	b.sees("51 failures are waiting")
	b.follow("", "Review")
	b.sees("at src/orders.ts:6:")
	b.inspect("failures")
	b.follow("", "50 failures")
	b.follow("//tbody", "shop/orders")
	for _, text := range []string{
		`"id": 9007199254740993`, `"email": "ann49@example.com"`, "till/4.2", "north", "Version 1", "will not go again by itself",
	} {
		b.sees(text)
	}
	b.inspect("delivery-request")
	b.do(chromedp.Click(chromedp.CSS(`[value="raw"]`)))
	b.sees(fmt.Sprintf(body, 49))
	if download := evaluate[string](b, `fetch(document.querySelector("#request a[download]").href).then(r => r.text())`); download != fmt.Sprintf(body, 49) {
		t.Errorf("the download is %s", download)
	}
	if looks := countEvents(s, "BodyRead"); looks != 2 {
		t.Errorf("a look and a download made %d events", looks)
	}

	publishShop(s, fmt.Sprintf(ordersExport, "buyer"))
	b.follow("//nav", "Failures")
	b.sees("A retry runs version 2")
	b.follow("", "Retry 50")
	b.sees("Queued 50 failures again")
	b.click("", "Dismiss")
	b.follow(openDialog, "Dismiss")
	b.sees("No failure is waiting")
	b.follow("//nav", "Activity")
	b.sees("Delivered\n50")

	b.open(s.AdminURL + "/@me/shop/settings")
	b.follow("", "Storage")
	b.sees("50 keys")
	b.inspect("storage")
	b.follow("", "order/12")
	if value := evaluate[string](b, `document.querySelector("textarea").value`); !strings.Contains(value, `"ann12@example.com"`) {
		t.Errorf("the stored value is %s", value)
	}
	b.inspect("storage-value")
}

func TestAnAttemptShowsItsFetchesAndWhetherItGoesAgain(t *testing.T) {
	var status atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer service.Close()
	s, host := servertest.Start(t), service.Listener.Addr().String()
	publishShop(s, `export default async function ({ request }) {
		const answer = await fetch(request.json.url, { method: request.json.method })
		throw new Error('answered ' + answer.status)
	}`)
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "shop", Host: host})
	v, hook := signedIn(s, "me"), s.Mint("shop", "orders")
	attempt := func(method, url string, answer int64) page {
		status.Store(answer)
		hook.Post("", fmt.Sprintf(`{"method": %q, "url": %q}`, method, url))
		var newest string
		testkit.Eventually(t, "the attempt has failed", func() bool {
			d := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Limit: 1}).Deliveries[0]
			newest = d.ID
			return d.Error != nil && (d.Outcome == domain.Failed || !d.RetryAt.IsZero())
		})
		return v.get("/account/activity/" + newest)
	}
	attempt("GET", service.URL+"/a", 404).has("GET "+host, ">404<", "no fault that tends to pass", ">Retry<")
	attempt("POST", service.URL+"/b", 500).has("POST "+host, ">500<", "could act twice")
	attempt("GET", "http://localhost:1/", 0).has("GET localhost:1", "is not an allowed host")
	service.Close()
	attempt("GET", service.URL, 0).has("the connection was refused").lacks("dial tcp", "will not go again")
	testkit.Eventually(t, "the page says when it goes again", func() bool {
		newest := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Limit: 1}).Deliveries[0]
		p := v.get("/account/activity/" + newest.ID).Body
		return strings.Contains(p, "goes again by itself at") && strings.Contains(p, "Run now")
	})
}

func TestRetryIsOfferedOnlyWhereItCanWork(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	for want, spoil := range map[string]func(servertest.Hook){
		"sender has since delivered it again": func(hook servertest.Hook) { hook.Post("", "{}", "X-Delivery", "one") },
		"webhook has since been removed":      func(hook servertest.Hook) { s.Publish(servertest.Probe(t, hook.Package, `"name": "other"`)) },
		"package has been removed": func(hook servertest.Hook) {
			servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: hook.Package, Force: true})
			v.get("/account/failures").lacks(hook.Package+"/", "of /")
		},
	} {
		hook := s.NewHook(`"replay": {"deliveryIdHeader": "X-Delivery"}`)
		hook.Post("?do=fail", "{}", "X-Delivery", "one")
		failed := deliveryPage(hook)
		v.get(failed).has("/retry")
		spoil(hook)
		v.get(failed).has(want).lacks("/retry")
	}
}

func TestARefreshIsNoLookAtTheBody(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	hook.Post("?do=fail", `"private"`)
	v.header.Set("Hookwell-Refresh", "1")
	if v.get(deliveryPage(hook)).has("Attempt 1").lacks("private"); countEvents(s, "BodyRead") != 0 {
		t.Error("a refresh was recorded as a look")
	}
}

func TestABulkActionLeavesWhatCameAfterItsPage(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	hook.Post("?do=fail", "{}")
	hook.History()
	s.Advance(time.Second)
	action := regexp.MustCompile(`action="(/account/failures/dismiss[^"]+)"`).FindStringSubmatch(v.get("/account/failures").Body)[1]
	hook.Post("?do=fail", "{}")
	hook.History()
	s.Advance(time.Second)
	v.post(html.UnescapeString(action)).has("Dismissed 1 failure.", ">1 failure<")
}

func TestRowsShowTheErrorAndKeepTheirPlace(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	hook := s.NewHook("")
	hook.Post("?do=fail", "{}")
	b.setUp(s)
	filtered := s.AdminURL + "/account/activity?outcome=failed&period=7d"
	b.open(filtered)
	b.sees("the guest exited with code 3")
	b.follow("//tbody", hook.Package+"/hook")
	b.follow("", "Retry")
	b.sees("Attempt 2 failed")
	b.follow(`//p[@class="crumbs"]`, "Activity")
	if at := evaluate[string](b, "location.href"); at != filtered+"#"+hook.History()[0].ID {
		t.Errorf("back from a delivery is %s", at)
	}

	row := evaluate[[]float64](b, `(r => [r.x + 300, r.y + 10])(document.querySelector("tr.linked").getBoundingClientRect())`)
	b.do(chromedp.MouseEvent("mouseMoved", row[0], row[1]))
	hook.Post("?do=fail", "{}")
	if b.sees("Held"); b.rows() != 1 {
		t.Errorf("the list has grown to %d rows under the pointer", b.rows())
	}
	b.do(chromedp.MouseEvent("mouseMoved", 5, 5))
	testkit.Eventually(t, "the list has the new row", func() bool { return b.rows() == 2 })
}

func TestLargeAndOddTextIsBoundedAndVisible(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	publishShop(s, `export default function ({ request }) {
		console.log('paid \u202egnp.exe \x1b[2J')
		if (request.query.fail) throw new Error('\u202e' + 'x'.repeat(+request.query.fail))
		return 'aא1'.repeat(50000)
	}`)
	hook := s.Mint("shop", "orders")
	b.setUp(s)
	const longestLine = `Math.max(...document.body.textContent.split("\n").map(line => line.length))`
	const hasControls = `/[\u202e\x1b]/.test(document.body.textContent)`
	look := func(name, suffix, body string) {
		hook.Post(suffix, body)
		b.open(s.AdminURL + deliveryPage(hook))
		if longest := evaluate[int](b, longestLine); longest > 5000 || evaluate[bool](b, hasControls) {
			t.Errorf("%s has a line of %d characters, or a control character", name, longest)
		}
		b.sees("paid U+202Egnp.exe U+001B[2J")
		b.inspect(name)
	}
	look("delivery-large-result", "", "{}")
	b.sees("This is a part of 195 KiB")
	if length := evaluate[int](b, `fetch(document.querySelector(".attempt a[download]").href).then(r => r.json()).then(text => text.length)`); length != 150000 {
		t.Errorf("the download has %d characters", length)
	}
	look("delivery-long-error", "?fail=10000", strings.Repeat("aא1", 50000))
	b.sees("at src/orders.ts:3:")
	look("delivery-binary", "?fail=200000", "\xff\xfe\x00binary")
	b.sees("at src/orders.ts:3:")
	b.sees("ff fe 00 62")
	b.follow("//nav", "Activity")
	if b.sees("Error: U+202Exxx"); evaluate[bool](b, hasControls) {
		t.Error("a row has a control character")
	}
	b.inspect("activity-long-error")
}

func TestATestFromACardIsSignedAndARefusedOneComesBack(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	hook := s.NewHook(`"inputMode": "params", "retainDays": 1, "verification": {"type": "github", "secretName": "signing"}`)
	card := "/@me/" + hook.Package + "/settings"
	send := func(body, headers string) page {
		return v.post("/@me/"+hook.Package+"/webhooks/hook/send", "body", body, "headers", headers, "from", card)
	}
	send("{}", "no colon").at(card).has("has no colon", ">no colon</textarea>")
	send("[1]", "").at(card).has("the test was answered 400", ">[1]</textarea>")
	send("{}", "X-GitHub-Event: push\r\n\r\n").at("/account/activity").has("answered 202 Accepted")
	v.get(deliveryPage(hook)).has("Delivered", "<dt>x-github-event</dt><dd>push</dd>")
}
