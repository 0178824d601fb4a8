package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const (
	verifiedAsGitHub = `"verification": {"type": "github", "secretName": "signing"}`
	firstCard        = `//article[1]`
)

func (b browser) applyTo(repository string) {
	b.click(firstCard, "Apply to GitHub")
	b.enter("dialog[open]", "repository", repository)
	b.follow(openDialog, "Apply")
}

func TestHarmIsAnnouncedFirst(t *testing.T) {
	b := newBrowser(t)
	s, hub := servertest.StartWithGitHub(t)
	s.Publish(servertest.Probe(t, "shop", `"name": "pushes", `+verifiedAsGitHub))
	s.Publish(servertest.Probe(t, "shop", `"name": "pushes", `+verifiedAsGitHub, `"name": "orders"`))
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	pushes, orders := s.Mint("shop", "pushes"), s.Mint("shop", "orders")
	s.ConnectGitHub(hub, "me")
	b.signIn(s, "me")
	settings := s.AdminURL + "/@me/shop/settings"
	stillHas := func(eventType string, want int) {
		t.Helper()
		if got := countEvents(s, eventType); got != want {
			t.Fatalf("the log has %d %s before the warning was read, want %d", got, eventType, want)
		}
	}

	b.open(settings)
	b.applyTo("acme/api")
	b.sees("Up to date")
	b.click(firstCard, "Rotate URL")
	b.sees("The hook of acme/api fails once the present URL is retired")
	b.follow(openDialog, "Rotate URL")
	b.sees("Has an earlier URL")
	b.is("the card does not say Active", `document.querySelector("h3 .badge").textContent == "Apply again"`)
	b.inspect("stranded")
	rotated := b.credential()
	b.follow(firstCard, "Apply again")
	b.sees("Up to date")
	if got := hub.Hooks()[0].Config.URL; got != rotated || got == pushes.URL {
		t.Error("GitHub does not have the new URL")
	}

	// The page that is open does not know of this rotation.
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: orders.WebhookRef})
	b.click(`//article[2]`, "Rotate URL")
	b.follow(openDialog, "Rotate URL")
	b.sees("The URL from before the last rotation stops at once")
	b.inspect("second-rotation")
	stillHas("URLRotated", 2)
	servertest.Do(s, api.Send, control.Sample{WebhookRef: orders.WebhookRef, Body: []byte("{}")})
	deliver(t, orders.URL, http.StatusAccepted)
	b.follow(openDialog, "Rotate URL")
	deliver(t, orders.URL, http.StatusNotFound)

	b.open(s.AdminURL + "/account/secrets")
	b.enter("#new", "name", "signing")
	b.follow("", "Generate a value")
	b.sees("shop/pushes rejects its sender")
	b.inspect("replace-secret")
	stillHas("SecretSet", 1)
	b.follow("", "Generate a value")
	b.sees("Give it to the sender now")

	b.open(settings)
	b.sees("Has an earlier secret")
	b.click("", "Roll back")
	b.sees("The URL of orders answers 404")
	b.follow(openDialog, "Roll back")
	b.sees("Published version 1 again")
}

func TestAPublishSaysWhichURLsItHasClosed(t *testing.T) {
	s := servertest.Start(t)
	s.Publish(servertest.Probe(t, "shop", `"name": "kept"`, `"name": "minted"`, `"name": "unused"`))
	s.Mint("shop", "minted")
	warnings := s.Publish(servertest.Probe(t, "shop", `"name": "kept"`)).Warnings
	if len(warnings) != 1 || !strings.Contains(warnings[0], "The URL of minted answers 404") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestATestNeverRetiresAURL(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook("")
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: hook.WebhookRef})
	servertest.Do(s, api.Send, control.Sample{WebhookRef: hook.WebhookRef, Body: []byte("{}")})
	s.Restart()
	deliver(t, hook.URL, http.StatusAccepted)
	// A sender cannot pass for a test.
	present := s.Mint(hook.Package, hook.Webhook)
	present.Post("", "{}", "User-Agent", "hookwell-send")
	deliver(t, hook.URL, http.StatusNotFound)
}
