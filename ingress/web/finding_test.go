package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestEachInstructionWorksAsShown(t *testing.T) {
	b, hub := newBrowser(t), githubtest.Start(t)
	s := servertest.Start(t, func(c *server.Config) { c.GitHub = github.Config{API: hub.API} })
	hook := s.NewHook(verifiedAsGitHub)
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	b.signIn(s, "me")

	b.open(s.AdminURL + "/@me/" + hook.Package)
	b.follow("", "Connect GitHub to apply")
	b.follow("", "save it as a secret")
	b.fill("value", githubtest.Token)
	b.follow("", "Save secret")
	b.click(`//li[contains(., "githubToken")]`, "Approve a host")
	b.follow(openDialog, "Approve")
	b.open(s.AdminURL + "/@me/" + hook.Package)
	b.applyTo("acme/api")
	b.sees("Registered the URL with acme/api")

	hook.Post("", "{}", "X-Hub-Signature-256", "sha256="+strings.Repeat("0", 64))
	b.open(s.AdminURL + deliveryPage(hook))
	b.sees("The sender must sign with the value of the secret signing")
	b.follow("", "set it again")
	b.sees("Replace signing")

	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	b.signIn(s, "other")
	b.sees("hookwell publish hello --url " + s.AdminURL)
	b.inspect("first-package-of-a-user")
	b.follow("", "create an owner token")
	b.follow("", "Create token")
	client := &api.Client{URL: s.AdminURL, Token: b.credential()}
	b.sees("export HOOKWELL_URL=" + client.URL + " HOOKWELL_TOKEN=" + client.Token)
	b.inspect("token-created")
	_, err := api.Publish.Call(t.Context(), client, servertest.Probe(t, "hello", `"name": "hook"`))
	testkit.OK(t, err)

	// The host is only put on a list: nothing is sent to it.
	b.open(s.AdminURL + "/@other/hello")
	b.fill("host", "localhost:9")
	b.follow("", "Allow host")
	b.sees("ask them to, on the Users page")
	for _, user := range []string{"other", "me"} {
		asked := control.PackageHost{Package: "hello", Host: "localhost:9", User: user}
		if _, err := api.AllowHost.Call(t.Context(), client, asked); domain.CodeOf(err) != domain.CodeForbidden {
			t.Errorf("a user allowing an address for %s got %v", user, err)
		}
	}
	b.signIn(s, "me")
	b.follow("//nav", "Users")
	b.click("", "Allow a host")
	b.enter("dialog[open]", "package", "hello")
	b.enter("dialog[open]", "host", "localhost:9")
	b.follow(openDialog, "Allow")
	shown, err := api.ShowPackage.Call(t.Context(), client, control.PackageRef{Package: "hello"})
	if testkit.OK(t, err); fmt.Sprint(shown.AllowedHosts) != "[localhost:9]" {
		t.Errorf("the user's package may reach %v", shown.AllowedHosts)
	}
}

func TestThingsCanBeFound(t *testing.T) {
	b, s := newBrowser(t), servertest.Start(t)
	webhooks := make([]string, 60)
	for i := range webhooks {
		webhooks[i] = fmt.Sprintf(`"name": "hook-%d"`, i)
	}
	s.Publish(servertest.Probe(t, "many", webhooks...))
	failing := s.Mint("many", "hook-57")
	deliver(t, failing.URL+"?do=fail", http.StatusAccepted)
	failing.History()
	b.signIn(s, "me")
	const rows = `document.querySelectorAll("tbody tr").length`

	b.follow("//nav", "Webhooks")
	b.is("the failing webhook is first", `document.querySelector("tbody tr").innerText.includes("hook-57")`)
	b.inspect("webhooks-many")
	b.follow("", "Need attention 1")
	b.is("only it needs attention", rows+" == 1")
	b.follow("//tbody", "many/hook-57")
	b.is("its card is on the screen", `document.querySelector(":target").id == "webhook-hook-57" &&
		document.querySelector(":target").getBoundingClientRect().top < innerHeight / 2`)
	b.fill("host", "api.example.com")
	b.follow("", "Allow host")
	b.sees("41–60 of 60")
	b.fill("search", "HOOK-3")
	b.follow("", "Find")
	b.is("the search finds eleven cards", `document.querySelectorAll("article").length == 11`)

	s.Advance(72 * time.Hour)
	agent := s.ClientWithToken("me", domain.AgentToken)
	_, err := api.SetSecret.Call(t.Context(), agent, control.NewSecret{Name: "byAgent", Value: "value"})
	testkit.OK(t, err)
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "byOwner"})
	b.signIn(s, "me")
	filterAudit := func(name, value string, want int) {
		t.Helper()
		b.enter("form", name, value)
		b.follow("", "Filter")
		b.is(fmt.Sprintf("%s=%s leaves %d rows", name, value, want), fmt.Sprint(rows, " == ", want))
	}
	b.follow("//nav", "Audit log")
	b.is("dates have their year", `/\d{4}/.test(document.querySelector("tbody time").textContent)`)
	filterAudit("type", "secrets", 2)
	filterAudit("actor", servertest.Do(s, api.ListTokens, control.None{}).Tokens[0].ID, 1)
	b.sees("byAgent")
	b.inspect("audit-filtered")
	b.follow("", "Clear")
	filterAudit("type", "urls", 2)
	filterAudit("from", s.Store.Now().Add(-24*time.Hour).Format(time.DateOnly), 0)
	filterAudit("type", "secrets", 2)
	b.enter("form", "from", "")
	filterAudit("to", s.Store.Now().Add(-48*time.Hour).Format(time.DateOnly), 0)

	b.follow("//nav", "Password")
	b.sees("Current password")
}
