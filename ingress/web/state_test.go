package web_test

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestPagesShowThePresentState(t *testing.T) {
	b := newBrowser(t)
	s, hub := servertest.StartWithGitHub(t)
	built := servertest.Probe(t, "shop", `"name": "pushes", `+verifiedAsGitHub, `"name": "orders"`)
	built.Manifest = bytes.Replace(built.Manifest, []byte(`"kody": {`), []byte(`"kody": {"hosts": ["api.example.com", "example.com"], `), 1)
	s.Publish(built)
	pushes, orders := s.Mint("shop", "pushes"), s.Mint("shop", "orders")
	s.ConnectGitHub(hub, "me")
	b.signIn(s, "me")
	settings := s.AdminURL + "/@me/shop/settings"

	orders.Post("", "{}")
	for i := range 3 {
		orders.History()
		orders.Post("?do=fail-until-attempt&with=2", "{}", "Idempotency-Key", fmt.Sprint(i))
	}
	oldestFailure := orders.History()[2]
	orders.Post("?do=fail-until-attempt&with=2", "{}", "Idempotency-Key", "2")
	b.open(settings)
	b.sees("This webhook is failing")
	servertest.Do(s, api.RetryDelivery, control.DeliveryRef{ID: oldestFailure.ID})
	orders.History()
	b.open(settings)
	b.lacks("is failing")

	pushes.Post("", "{}", "X-Hub-Signature-256", "sha256=00")
	b.open(s.AdminURL + "/account/webhooks")
	b.sees("the secret signing is not set")
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	b.open(s.AdminURL + "/account/webhooks")
	b.lacks("not set")
	b.lacks("Rejecting")
	// A test is signed by the server itself, so it says nothing of the sender.
	pushes.Post("", "{}", "X-Hub-Signature-256", "sha256=00")
	servertest.Do(s, api.Send, control.Sample{WebhookRef: pushes.WebhookRef, Body: []byte("{}")})
	b.open(s.AdminURL + "/account/webhooks")
	b.sees("Rejecting")

	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "shop", Host: "*.example.com"})
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: orders.WebhookRef})
	servertest.Do(s, api.DisableWebhook, orders.WebhookRef)
	b.open(settings)
	b.is("only the host that the wildcard leaves out is not allowed",
		`[...document.querySelectorAll("#hosts .badge")].map(e => e.previousElementSibling.textContent).join() == "example.com"`)
	b.lacks("Previous URL active")
	b.follow("", "Enable")
	b.sees("Previous URL active")

	hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		githubtest.Reply(w, http.StatusUnauthorized, map[string]string{"message": "Bad credentials"})
		return true
	})
	b.applyTo("acme/api")
	b.sees("GitHub answered 401")
	b.open(s.AdminURL + "/account/integrations")
	b.sees("Refused by GitHub")
	b.lacks("Connected")
	b.inspect("integrations-refused")
	hub.Intercept(nil)
	b.click("", "Reconnect")
	b.sees("Connected GitHub as")
	b.lacks("Refused")
}

func TestLiveIsShownOnlyWhileThePageIsUpdated(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	hook := s.NewHook("")
	hook.Post("", "{}")
	hook.History()
	b.signIn(s, "me")
	switchSays := func(state string) {
		t.Helper()
		testkit.Eventually(t, "the switch says "+state, func() bool {
			return evaluate[string](b, `document.querySelector("[data-live-switch]").textContent`) == state
		})
	}
	const rows = `document.querySelectorAll("tbody tr").length`
	b.do(chromedp.WaitVisible(chromedp.CSS("tbody tr")))
	evaluate[bool](b, `getSelection().selectAllChildren(document.querySelector("tbody tr")), true`)
	hook.Post("", "{}")
	switchSays("Held")
	b.is("the list has not moved", rows+" == 1")
	evaluate[bool](b, `getSelection().removeAllRanges(), true`)
	switchSays("Live")
	b.is("the list is up to date", rows+" == 2")
	s.Stop()
	switchSays("Offline")
	s.Resume()
}
