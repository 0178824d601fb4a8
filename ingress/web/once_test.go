package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/ingress/web"
)

func TestADoubleClickActsOnce(t *testing.T) {
	withAndWithoutScripts(t, func(b browser, _ bool) {
		s := servertest.Start(b.t)
		link, hook := newSlowLink(s), s.NewHook("")
		once := func(eventType string, want int) {
			b.t.Helper()
			b.lacks("That did not work")
			if got := countEvents(s, eventType); got != want {
				b.t.Errorf("the log has %d %s, want %d", got, eventType, want)
			}
		}

		b.open(link.URL + setupLink(s, "me"))
		b.fill("password", password)
		b.fill("again", password)
		link.clickTwice(b, "", "Set password and sign in")
		b.sees("Sign out")
		once("PasswordSet", 1)

		b.open(link.URL + "/@me/" + hook.Package)
		b.click("", "Rotate URL")
		link.clickTwice(b, openDialog, "Rotate URL")
		b.sees("Previous URL active until")
		once("URLRotated", 1)
		deliver(b.t, hook.URL, http.StatusAccepted)
		deliver(b.t, b.credential(), http.StatusAccepted)

		servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: "the old value"})
		b.open(link.URL + "/account/secrets?name=signing")
		b.fill("value", "the new value")
		b.do(chromedp.Click(chromedp.CSS("[name=keep]")))
		link.clickTwice(b, "", "Save secret")
		b.sees("Saved signing")
		once("SecretSet", 2)
		b.click("", "Delete")
		link.clickTwice(b, openDialog, "Delete")
		b.sees("Deleted signing")
		once("SecretDeleted", 1)

		b.open(link.URL + "/account/tokens")
		link.clickTwice(b, "", "Create token")
		b.sees("Keep this token now")
		once("TokenCreated", 1)
	})
}

func TestTheSecondHalfOfADoubleClickPressesNothingOnTheNextPage(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	hook := s.NewHook("")
	b.signIn(s, "me")
	b.open(s.AdminURL + "/@me/" + hook.Package)
	evaluate[bool](b, `addEventListener("submit", () => sessionStorage.sent = 1), true`)
	at := b.locate("", "Reveal URL")
	b.do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))
	b.is("no form was sent", "!sessionStorage.sent")
}

// shown is what a page says of the form before it.
func (p page) shown() string {
	_, toast, _ := strings.Cut(p.Body, `role="status"`)
	toast, _, _ = strings.Cut(toast, "</p>")
	return strings.Join([]string{p.URL.String(), http.StatusText(p.Status), toast, credential.FindString(p.Body)}, " | ")
}

func TestEveryFormSentTwiceActsOnce(t *testing.T) {
	e := newEstate(t, "private mark")
	// Only an action has an actor, so this leaves out the runs that a form may have queued.
	lastAction := func() uint64 {
		for _, event := range servertest.Do(e.Server, api.ListEvents, control.EventFilter{AllAccounts: true}).Events {
			if event.Actor != "" {
				return event.Position
			}
		}
		return 0
	}
	isCounted := false
	sendTwice := func(v *visitor, target string, fields ...string) {
		t.Helper()
		fields = append(fields, "once", target, "csrf", v.csrf)
		before := lastAction()
		// Only what the form does is counted: a look at the page that follows may be an event of its own.
		v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		answer := v.post(target, fields...)
		v.client.CheckRedirect = nil
		first, actedOnce := v.followed(answer), lastAction()
		v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		answer = v.post(target, fields...)
		v.client.CheckRedirect = nil
		if lastAction() != actedOnce {
			t.Errorf("%s acted again", target)
		}
		if second := v.followed(answer); first.lacks(`id="refusal"`).shown() != second.shown() {
			t.Errorf("%s showed\n%s\nand then\n%s", target, first.shown(), second.shown())
		}
		isCounted = isCounted || actedOnce > before
	}
	for _, route := range walkOrder() {
		if route.Method == http.MethodPost && !route.Public {
			sendTwice(e.owner, e.target(route, "me"), e.consented(e.owner, route)...)
		}
	}
	public := map[string]func(){
		"/setup/{token}": func() {
			sendTwice(newVisitor(e.Server), setupLink(e.Server, "me"), "password", password, "again", password)
		},
		"/login": func() { sendTwice(newVisitor(e.Server), "/login", "name", "me", "password", password+"!") },
	}
	for _, route := range web.Routes() {
		if route.Method == http.MethodPost && route.Public {
			public[route.Path]()
		}
	}
	if !isCounted {
		t.Error("no form was seen to act at all")
	}
}

// followed returns the page to which an answer leads.
func (v *visitor) followed(answer page) page {
	if answer.Status != http.StatusSeeOther {
		return answer
	}
	return v.get(answer.Header.Get("Location"))
}

func TestEveryFormOnEveryPageCanBeToldFromItsRepeat(t *testing.T) {
	e := newEstate(t, "private mark")
	check := func(p page) {
		for _, form := range strings.Split(p.Body, `<form `)[1:] {
			form, _, _ = strings.Cut(form, "</form>")
			if tag, _, _ := strings.Cut(form, ">"); strings.Contains(tag, `method="post"`) && !strings.Contains(form, `name="once"`) {
				t.Errorf("%s has a form without the csrf template: %s", p.URL, tag)
			}
		}
	}
	check(newVisitor(e.Server).get("/login"))
	check(newVisitor(e.Server).get(setupLink(e.Server, "me")))
	e.walk(e.owner, "me", func(_ web.Route, p page) { check(p) })
}

func TestRepeatsAtTheSameMomentGetOneToken(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	base, _ := url.Parse(s.AdminURL)
	tokens := make([]page, 8)
	var racers sync.WaitGroup
	for i := range tokens {
		racer := newVisitor(s)
		racer.client.Jar.SetCookies(base, v.client.Jar.Cookies(base))
		racers.Go(func() { tokens[i] = racer.post("/account/tokens", "csrf", v.csrf, "once", "same") })
	}
	racers.Wait()
	for _, p := range tokens {
		p.has(tokens[0].credential())
	}
	s.Advance(2 * time.Minute)
	v.post("/account/tokens", "once", "same").has("already sent 2 minutes ago").lacks(tokens[0].credential())
	if created := countEvents(s, "TokenCreated"); created != 1 {
		t.Errorf("%d tokens were created", created)
	}
	v.post("/account/tokens", "once", "same", "name", "other fields").has("Keep this token now")
	v.post("/account/tokens", "once", "another rendering").has("Keep this token now")
}
