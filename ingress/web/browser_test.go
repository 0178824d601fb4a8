package web_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const openDialog = `//dialog[@open]`

func (b browser) setUp(s *servertest.Server) {
	b.open(s.AdminURL + setupLink(s, "me"))
	b.inspect("setup")
	b.fill("password", password)
	b.fill("again", password)
	b.follow("", "Set password and sign in")
}

func deliver(t *testing.T, url string, want int) {
	t.Helper()
	response, err := servertest.Send(http.MethodPost, url, strings.NewReader("{}"))
	if err != nil || response.Status != want {
		t.Fatalf("a delivery got %d, %v; want %d", response.Status, err, want)
	}
}

func TestOwnersJourney(t *testing.T) {
	for name, scripts := range map[string]bool{"with JavaScript": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			b, s := newBrowser(t), servertest.Start(t)
			_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripts})
			testkit.OK(t, err)
			b.setUp(s)
			b.sees("Publish your first package")
			b.inspect("activity-empty")
			b.follow("", "Sign out")
			b.inspect("login")

			s.Publish(servertest.Probe(t, "shop", `"name": "orders", "responseMode": "sync"`))
			b.open(s.AdminURL + "/@me/shop/settings#webhooks")
			b.fill("name", "me")
			b.fill("password", password)
			b.follow("", "Sign in")
			b.follow("", "Mint URL")
			first := b.credential()
			b.inspect("minted")
			if shown := evaluate[bool](b, `!document.querySelector("[data-copy]").hidden`); shown != scripts {
				t.Errorf("the copy button is shown: %v", shown)
			}
			deliver(t, first+"?do=log&with=hello+from+the+guest", http.StatusOK)

			b.do(chromedp.Reload())
			if strings.Contains(evaluate[string](b, "document.documentElement.outerHTML"), first) {
				t.Error("a reload shows the URL again, unrecorded")
			}
			b.follow("", "Reveal URL")
			if b.credential() != first {
				t.Error("Reveal shows another URL than Mint did")
			}

			b.click("", "Rotate URL")
			b.inspect("rotate")
			b.follow(openDialog, "Rotate URL")
			b.sees("Previous URL active until")
			second := b.credential()
			deliver(t, first, http.StatusOK)
			deliver(t, second, http.StatusOK)
			deliver(t, first, http.StatusNotFound)

			b.click("", "Disable")
			b.follow(openDialog, "Disable")
			b.sees("Its URL answers 404")
			b.inspect("disabled")
			deliver(t, second, http.StatusNotFound)
			b.follow("", "Enable")
			deliver(t, second, http.StatusOK)

			b.follow("//nav", "Activity")
			b.follow("//tbody/tr[last()]", "shop/orders")
			b.sees("hello from the guest")
			b.follow("//nav", "Audit log")
			b.follow("", "URLRevealed")
			if reveals := evaluate[int](b, `document.querySelectorAll("tbody tr").length`); reveals != 3 {
				t.Errorf("the audit log has %d reveals, and the URL was shown 3 times", reveals)
			}
		})
	}
}

func TestScriptCopiesAndKeepsActivityLive(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	hook := s.NewHook("")
	b.setUp(s)
	b.sees("No deliveries yet")
	b.inspect("activity-none")
	evaluate[bool](b, "window.unreloaded = true")
	hook.Post("", "{}")
	b.sees(hook.Package + "/hook")
	if !evaluate[bool](b, "window.unreloaded === true") {
		t.Error("the page was reloaded")
	}

	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "clipboard-read"}, Setting: cdpbrowser.PermissionSettingGranted,
	})
	testkit.OK(t, err)
	b.open(s.AdminURL + "/@me/" + hook.Package)
	b.follow("", "Reveal URL")
	b.inspect("revealed")
	b.click("", "Copy")
	testkit.Eventually(t, "the URL is on the clipboard", func() bool { return evaluate[string](b, "navigator.clipboard.readText()") == hook.URL })
	b.click("", "Disable")
	b.follow(openDialog, "Disable")
	b.do(chromedp.Click(chromedp.CSS("[aria-label=Dismiss]")), chromedp.WaitNotVisible(chromedp.CSS(".toast")))
}

func TestKeyboardReachesTheContentAndLeavesADialog(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	b.setUp(s)
	b.open(s.AdminURL + "/@me/" + s.NewHook("").Package)
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	for tabs := 0; evaluate[string](b, "document.activeElement.textContent") != "Rotate URL"; tabs++ {
		if tabs == 6 {
			t.Fatal("six tabs after the skip link do not reach Rotate URL")
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.WaitVisible(openDialog))
	if focused := evaluate[string](b, "document.activeElement.name"); focused != "now" {
		t.Errorf("the focus is on %q, and not in the dialog", focused)
	}
	b.do(chromedp.KeyEvent(kb.Escape), chromedp.WaitNotPresent(openDialog))
}

func TestEveryPageFitsEveryScreen(t *testing.T) {
	b, perHour := newBrowser(t), 2
	if os.Getenv("HOOKWELL_SCREENSHOTS") != "" {
		perHour = 30
	}
	s, pages := showcase(t, perHour)
	b.setUp(s)
	b.follow("//nav", "Integrations")
	b.inspect("integrations-off")
	b.click("", "Connect GitHub")
	b.sees("Connected GitHub as acme-bot")
	for name, path := range pages {
		b.open(s.AdminURL + path)
		b.inspect(name)
	}
	b.do(chromedp.EmulateViewport(360, 860))
	b.click("", "Menu")
	b.inspect("menu")
	b.follow("//nav", "Secrets")
	b.sees("slackBotToken")
}
