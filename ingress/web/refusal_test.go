package web_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestDialogsAreModal(t *testing.T) {
	withAndWithoutScripts(t, func(b browser, _ bool) {
		s := servertest.Start(b.t)
		hook := s.NewHook("")
		b.signIn(s, "me")
		b.open(s.AdminURL + "/@me/" + hook.Package)
		under := b.locate("", "Reveal URL")
		b.click("", "Rotate URL")
		b.do(chromedp.WaitVisible(openDialog), chromedp.MouseClickXY(under.X, under.Y))
		for range 8 {
			b.do(chromedp.KeyEvent(kb.Tab))
			// Past a dialog's last control the focus visits the browser's own toolbar, which leaves it on the body.
			b.is("the focus is in the dialog", `document.activeElement.closest("dialog:modal") || document.activeElement == document.body`)
		}
		b.click(openDialog, "Cancel")
		b.do(chromedp.WaitNotPresent(openDialog))
		b.is("the focus is back on the button", `document.activeElement.textContent == "Rotate URL"`)
		if reveals := countEvents(s, "URLRevealed"); reveals != 1 {
			b.t.Error("a click on the dimmed page pressed the button under it")
		}
		for _, path := range []string{"/@me/" + hook.Package, "/account/secrets", "/account/users"} {
			b.open(s.AdminURL + path)
			b.is("only the menu is a popover", `document.querySelectorAll("[popover]").length == 1`)
			b.is("every dialog's button has its dialog",
				`[...document.querySelectorAll("[commandfor]")].every(button => button.commandForElement?.localName == "dialog")`)
		}
	})
}

func TestARefusalKeepsTheWork(t *testing.T) {
	withAndWithoutScripts(t, func(b browser, scripts bool) {
		s, hub := servertest.StartWithGitHub(b.t)
		hook := s.NewHook(`"verification": {"type": "github", "secretName": "signing"}`)
		s.ConnectGitHub(hub, "me")
		b.signIn(s, "me")
		settings := s.AdminURL + "/@me/" + hook.Package + "/settings"

		b.open(settings)
		b.click("", "Apply to GitHub")
		b.enter("dialog[open]", "repository", "acme/api")
		b.enter("dialog[open]", "events", `push, "><b>`)
		b.follow(openDialog, "Apply")
		b.is("the message is in the dialog", `document.querySelector("dialog[open] #refusal")`)
		b.is("the fields are kept", `document.querySelector("dialog[open] [name=events]").value == 'push, "><b>'`)
		if isModal := evaluate[bool](b, `!!document.querySelector("dialog:modal")`); isModal != scripts {
			b.t.Errorf("the dialog is modal: %v", isModal)
		}
		b.enter("dialog[open]", "events", "push")
		b.follow(openDialog, "Apply")
		b.sees(`there is no secret "signing"`)
		b.lacks("hookwell secret")
		b.inspect(map[bool]string{true: "refused", false: "refused-no-script"}[scripts])
		b.follow(`//*[@id="refusal"]`, "Set it")

		b.is("the remedy names the secret", `document.querySelector("#new [name=name]").value == "signing"`)
		b.enter("#new", "name", "not a name")
		b.enter("#new", "value", "hush-hush")
		b.do(chromedp.Click(chromedp.CSS("[name=keep]")))
		b.follow("", "Save secret")
		b.is("all is kept but the secret", `document.querySelector("#new #refusal") && document.querySelector("[name=keep]").checked &&
			document.querySelector("#new [name=name]").value == "not a name" && !document.documentElement.outerHTML.includes("hush-hush") &&
			!document.querySelector("#new textarea").value`)

		b.open(settings)
		servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: hook.Package})
		b.follow("", "Reveal URL")
		b.sees("That did not work: there is no package")
		b.is("the list of packages is shown", `location.pathname == "/account/packages"`)

		servertest.Do(s, api.CreateToken, control.NewToken{Name: "laptop"})
		b.open(s.AdminURL + "/account/tokens")
		b.click("", "Revoke")
		s.Advance(25 * time.Hour)
		b.follow(openDialog, "Revoke")
		b.sees("nothing was done")
		b.fill("name", "me")
		b.fill("password", password)
		b.follow("", "Sign in")
		b.sees("your session had ended, so nothing was done")
		if countEvents(s, "TokenRevoked") != 0 {
			b.t.Error("a form of an ended session acted")
		}
		b.follow(openDialog, "Revoke")
		b.sees("Revoked the token")
	})
}

func TestARefusalFindsItsFormAmongOthersLikeIt(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	for _, name := range []string{"first", "second", "third"} {
		servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: name})
		servertest.Do(s, api.AddUser, control.UserRef{Name: name})
	}
	v.post("/account/secrets/approve", "from", "/account/secrets?page=1", "name", "second", "host", "not a host").
		has(`<dialog id="approve-1" class="dialog" aria-label="Approve a host" open="">`, `value="not a host"`)
	v.post("/account/users/quota", "from", "/account/users", "name", "second", "size", "much").
		has(`value="much"/><button name="name" value="second">`)
	v.post("/account/secrets/delete", "from", "/account/secrets", "name", "gone").at("/account/secrets").has("That did not work")
	v.post("/account/tokens", "from", "/account/tokens", "csrf", "stale", "name", "typed", "kind", "owner").
		has("earlier session", `value="typed"`, `value="owner" checked=""`).lacks("Keep this token")
	v.post("/account/tokens", "from", "https://example.com", "kind", "none").at("/account/tokens")
}
