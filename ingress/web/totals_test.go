package web_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const deliveryRow = `<tr class="linked">`

// Each of these has a link's address and its words, whose numbers add up to the rows that it must open.
var (
	totalLink = regexp.MustCompile(`href="([^"]+)"[^>]*><span>[^<]+</span><strong>([\d,]+)<`)
	barLink   = regexp.MustCompile(`<a href="([^"]+)" aria-label="From [^"]+?: (\d[^"]+)"`)
	groupLink = regexp.MustCompile(`<a href="([^"]+cause=[^"]+)">(\d+) failure`)
	number    = regexp.MustCompile(`\d+`)
)

// followNumbers fails unless each link of a kind on a page opens as many rows as it says, and returns their sum.
func (v *visitor) followNumbers(p page, kind *regexp.Regexp) (sum int) {
	v.t.Helper()
	for _, link := range kind.FindAllStringSubmatch(p.Body, -1) {
		said := 0
		for _, digits := range number.FindAllString(link[2], -1) {
			n, _ := strconv.Atoi(digits)
			said += n
		}
		address := html.UnescapeString(link[1])
		if rows := v.countAcrossPages(address, deliveryRow, control.DefaultPageSize); rows != said {
			v.t.Fatalf("%s says %q, and %s has %d rows", p.URL, link[2], address, rows)
		}
		sum += said
	}
	return sum
}

// randomTraffic delivers, retries and dismisses at random over some days, so that outcomes come long after arrivals.
func randomTraffic(s *servertest.Server, random *rand.Rand, hooks []servertest.Hook) {
	for range 150 {
		hook := hooks[random.IntN(len(hooks))]
		switch dice := random.IntN(12); {
		case dice < 7:
			orders := []string{"", "?do=fail", "?do=fail-until-attempt&with=2", "?do=return&with=not+JSON"}
			hook.Post(orders[random.IntN(len(orders))], "{}", "Idempotency-Key", fmt.Sprint(random.IntN(40)))
		case dice < 10:
			if past := hook.History(); len(past) > 0 {
				act := []api.Operation[control.DeliveryRef, control.None]{api.RetryDelivery, api.RetryDelivery, api.DismissDelivery}[dice-7]
				_, err := act.Call(s.T.Context(), s.Local, control.DeliveryRef{ID: past[random.IntN(len(past))].ID})
				if domain.CodeOf(err) != domain.CodeConflict {
					testkit.OK(s.T, err)
				}
			}
		default:
			s.Advance(time.Duration(random.Int64N(int64(6 * time.Hour))))
		}
	}
	for _, hook := range hooks {
		hook.History()
	}
	// The chart's shortest bars then do not move on during the test.
	now := s.Store.Now()
	s.Advance(now.Truncate(5 * time.Minute).Add(5 * time.Minute).Sub(now))
}

func TestEveryNumberOpensExactlyItsRows(t *testing.T) {
	for seed, zone := range []string{"UTC", "Asia/Kathmandu"} {
		s := servertest.Start(t)
		s.Publish(servertest.Probe(t, "shop", `"name": "orders"`, `"name": "checks", "responseMode": "sync", "rateLimitPerMinute": 2`))
		s.Publish(servertest.Probe(t, "mail", `"name": "in", "retainDays": 1, "keepFailedDays": 1`))
		randomTraffic(s, rand.New(rand.NewPCG(uint64(seed), 0)), []servertest.Hook{
			s.Mint("shop", "orders"), s.Mint("shop", "checks"), s.Mint("mail", "in"),
		})
		v := signedIn(s, "me")
		pages, _ := url.Parse(s.AdminURL)
		v.client.Jar.SetCookies(pages, []*http.Cookie{{Name: "hookwell_zone", Value: zone}})
		yesterday := url.QueryEscape(s.Store.Now().Add(-31*time.Hour - 7*time.Minute).Format(time.RFC3339))
		for _, filter := range []string{
			"", "period=7d", "period=30d&outcome=failed", "period=all&hook=shop/orders&hook=mail", "period=7d&hook=shop&hook=shop/checks",
			"package=shop&webhook=checks", "since=" + yesterday, "outcome=delivered&until=" + yesterday,
		} {
			p := v.get("/account/activity?" + filter).is(http.StatusOK).has(zone)
			rows := v.countAcrossPages("/account/activity?"+filter, deliveryRow, control.DefaultPageSize)
			if v.followNumbers(p, totalLink) == 0 || v.followNumbers(p, barLink) != rows {
				t.Errorf("%s has no totals, or its bars do not add up to its %d rows", p.URL, rows)
			}
		}
		waiting := v.followNumbers(v.get("/account/failures"), groupLink)
		v.get("/account/activity").has(fmt.Sprintf(">%d failures are waiting", waiting))
	}
}

func (b browser) rows() int { return evaluate[int](b, `document.querySelectorAll("tr.linked").length`) }

// load does something that loads a page.
func (b browser) load(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, action)
	testkit.OK(b.t, err)
}

func TestChartAndListShareOneFilterInTheBrowsersZone(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Australia/Adelaide"})
	testkit.OK(t, err)
	s.Publish(servertest.Probe(t, "shop", `"name": "orders"`, `"name": "refunds"`))
	orders, refunds := s.Mint("shop", "orders"), s.Mint("shop", "refunds")
	for range 3 {
		orders.Post("?do=fail", "{}")
		refunds.Post("?do=fail", "{}")
	}
	arrived := orders.History()[2].ReceivedAt
	refunds.History()
	// They fail again hours after they came, which must count neither twice nor in another bar.
	s.Advance(5 * time.Hour)
	servertest.Do(s, api.RetryDeliveries, control.DeliveryFilter{})
	orders.Post("", "{}")
	orders.History()
	refunds.History()

	b.setUp(s)
	b.do(chromedp.Click(chromedp.CSS(".picker summary")), chromedp.Click(chromedp.CSS(`[value="shop/orders"]`)))
	b.inspect("activity-picker")
	b.follow("", "Apply")
	b.follow("", "Failed3")
	if b.rows() != 3 {
		t.Fatalf("Failed 3 opens %d rows", b.rows())
	}
	zone, err := time.LoadLocation("Australia/Adelaide")
	testkit.OK(t, err)
	label := evaluate[string](b, `document.querySelector(".plot a").ariaLabel`)
	if !strings.Contains(label, arrived.In(zone).Format("15:00:00 MST")) {
		t.Errorf("what came at %v is in the bar %q", arrived.In(zone), label)
	}
	inBar, _ := strconv.Atoi(strings.TrimSuffix(label[strings.LastIndex(label, ": ")+2:], " failed"))
	chart := evaluate[string](b, "location.href")

	evaluate[chromedp.Void](b, `document.querySelector(".totals a:last-child").focus()`)
	b.load(chromedp.KeyEvent(kb.Tab + kb.Enter))
	if b.sees("Chosen times"); b.rows() != inBar {
		t.Errorf("by keyboard, %q opens %d rows", label, b.rows())
	}

	b.open(chart)
	b.do(chromedp.EmulateViewport(360, 1200, chromedp.EmulateTouch))
	// The touch is far above the bar's own few pixels.
	at := evaluate[[]float64](b, `(slot => (slot.scrollIntoView({block: "center"}), (r => [r.x + r.width / 2, r.y + 8])(slot.getBoundingClientRect())))(document.querySelector(".plot .slot"))`)
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: at[0], Y: at[1]}}}, {Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch)
		testkit.OK(t, err)
	}
	if b.sees("Chosen times"); b.rows() != inBar {
		t.Errorf("by touch, %q opens %d rows", label, b.rows())
	}
}
