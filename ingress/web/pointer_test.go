package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// withAndWithoutScripts runs a test twice, in one browser.
func withAndWithoutScripts(t *testing.T, test func(b browser, scripts bool)) {
	b := newBrowser(t)
	for name, scripts := range map[string]bool{"with JavaScript": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			b := browser{t, b.ctx}
			_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripts})
			testkit.OK(t, err)
			test(b, scripts)
		})
	}
}

// signIn opens a session through a set-up link.
func (b browser) signIn(s *servertest.Server, user string) {
	b.open(s.AdminURL + setupLink(s, user))
	b.fill("password", password)
	b.fill("again", password)
	b.follow("", "Set password and sign in")
}

type point struct{ X, Y float64 }

// locate scrolls to a button or link, and returns its middle.
func (b browser) locate(within, label string) point {
	b.t.Helper()
	b.do(chromedp.WaitVisible(labelled(within, label)))
	b.settle()
	return evaluate[point](b, fmt.Sprintf(`{
		const element = document.evaluate(%q, document).iterateNext();
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		({X: box.x + box.width / 2, Y: box.y + box.height / 2})
	}`, labelled(within, label)))
}

// enter replaces the text of a field inside a CSS selector.
func (b browser) enter(within, name, value string) {
	b.t.Helper()
	field := fmt.Sprintf("%s [name=%q]:not([type=hidden])", within, name)
	b.do(chromedp.WaitVisible(chromedp.CSS(field)))
	evaluate[string](b, fmt.Sprintf("document.querySelector(%q).value = %q", field, value))
}

// is fails unless an expression is true of the page.
func (b browser) is(what, expression string) {
	b.t.Helper()
	if !evaluate[bool](b, "Boolean("+expression+")") {
		b.t.Fatalf("it is not so that %s, at %s\n%s", what, evaluate[string](b, "location.href"), evaluate[string](b, "document.body.innerText"))
	}
}

func (b browser) lacks(text string) {
	b.t.Helper()
	b.is("the page lacks "+text, fmt.Sprintf("!document.body.innerText.includes(%q)", text))
}

func countEvents(s *servertest.Server, eventType string) int {
	return len(servertest.Do(s, api.ListEvents, control.EventFilter{Types: []string{eventType}, AllAccounts: true}).Events)
}

// slowLink stands between a browser and the pages. It can hold back an answer, as a slow network would.
type slowLink struct {
	URL string
	// While holds is true, the answer to the next form is kept until the browser has given up on it.
	holds, isHolding atomic.Bool
}

func newSlowLink(s *servertest.Server) *slowLink {
	target, err := url.Parse(s.AdminURL)
	testkit.OK(s.T, err)
	link, proxy := &slowLink{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method == http.MethodPost && link.holds.CompareAndSwap(true, false) {
			link.isHolding.Store(true)
			ctx, cancel := context.WithTimeout(response.Request.Context(), time.Minute)
			defer cancel()
			<-ctx.Done()
			link.isHolding.Store(false)
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	s.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	link.URL = server.URL
	return link
}

// clickTwice presses a button again after the server has acted on the first press, and before the browser knows.
func (l *slowLink) clickTwice(b browser, within, label string) {
	b.t.Helper()
	at := b.locate(within, label)
	l.holds.Store(true)
	b.do(chromedp.MouseClickXY(at.X, at.Y))
	testkit.Eventually(b.t, "the server has answered the first click", l.isHolding.Load)
	b.do(chromedp.MouseClickXY(at.X, at.Y))
	testkit.Eventually(b.t, "the second click has replaced the first", func() bool { return !l.isHolding.Load() })
}
