package web_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func deliveryPage(hook servertest.Hook) string { return "/account/activity/" + hook.History()[0].ID }

func TestRejectionsAreExplainedAndStandOut(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook(`"verification": {"type": "slack", "secretName": "slackSecret"}`)
	hook.Post("", "{}")
	v.get(deliveryPage(hook)).has("the secret slackSecret is not set")
	v.get("/@me/"+hook.Package).has("The secret slackSecret is not set", "/account/secrets?name=slackSecret")
	v.post("/account/secrets", "name", "slackSecret", "value", "pasted\r\n").has("Saved slackSecret")

	hook.Post("", "{}")
	v.get(deliveryPage(hook)).has("the request has no header x-slack-")
	hook.Post("", "{}", "X-Slack-Request-Timestamp", fmt.Sprint(time.Now().Add(-time.Hour).Unix()), "X-Slack-Signature", "v0=00")
	v.get("/account/activity").has(hook.Package + "/hook is rejecting every delivery")
	v.get("/account/webhooks").has("Rejecting")

	now := fmt.Sprint(time.Now().Unix())
	hook.Post("", "{}", "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+hexMAC("pasted", "v0:"+now+":{}"))
	hook.History()
	hook.Post("", "{}")
	v.get("/account/activity").lacks("is rejecting")
	v.get("/account/webhooks").has("Active")
}

func TestOneNoisyWebhookHidesNoOtherTrouble(t *testing.T) {
	s := servertest.Start(t)
	v, limited, noisy := signedIn(s, "me"), s.NewHook(`"rateLimitPerMinute": 1`), s.NewHook(`"inputMode": "params", "rateLimitPerMinute": 600`)
	for range 3 {
		limited.Post("", "{}")
	}
	limited.History()
	for range 120 {
		noisy.Post("", "not JSON")
	}
	v.get("/account/activity").has(limited.Package+"/hook is being rate-limited", noisy.Package+"/hook is rejecting",
		"Rejected</span><strong>120<", "Rate limited</span><strong>1<", "2 requests over", "Delivered</span><strong>1<")
	v.get("/account/activity?package="+limited.Package).lacks(noisy.Package+"/</span>", noisy.Package+"/hook is").has("Rejected</span><strong>0<")
	s.Advance(25 * time.Hour)
	v.signIn("me", password)
	v.get("/account/activity?period=24h").has("Nothing in this time").lacks("is being rate-limited")
	v.get("/account/activity?period=7d").has("Rejected</span><strong>120<")

	if rows := v.countAcrossPages("/account/activity?outcome=rejected", `<tr class="linked">`, control.DefaultPageSize); rows != 120 {
		t.Errorf("the pages have %d rejections", rows)
	}
}

var nextLink = regexp.MustCompile(`rel="next" href="([^"]+)"`)

// countAcrossPages follows a list to its end, and counts a text that no page may have more than most times.
func (v *visitor) countAcrossPages(path, text string, most int) (total int) {
	v.t.Helper()
	for {
		p := v.get(path).is(http.StatusOK)
		if total += strings.Count(p.Body, text); strings.Count(p.Body, text) > most {
			v.t.Fatalf("%s has over %d rows", path, most)
		}
		next := nextLink.FindStringSubmatch(p.Body)
		if next == nil {
			return total
		}
		path = html.UnescapeString(next[1])
	}
}

func TestRetryButton(t *testing.T) {
	s := servertest.Start(t)
	v, kept, dropped := signedIn(s, "me"), s.NewHook(""), s.NewHook(`"keepFailedDays": 0`)
	kept.Post("?do=fail-until-attempt&with=2", "{}")
	dropped.Post("?do=fail", "{}")
	v.get(deliveryPage(dropped)).has("keepFailedDays").lacks("/retry")
	v.post(deliveryPage(dropped)+"/retry").has("That did not work", "was not kept")
	v.get(deliveryPage(kept)).has("/retry")
	v.post(deliveryPage(kept) + "/retry").has("again, for the package")
	if outcome := kept.History()[0].Outcome; outcome != domain.Delivered {
		t.Fatalf("after the retry it is %s", outcome)
	}
	v.get(deliveryPage(kept)).has("Attempt 1 failed", "Retried by the owner", "Attempt 2 succeeded", "fuel").lacks("/retry")
}

func TestTheRemoveDialogCountsWhatItDiscards(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	base := "/@me/" + hook.Package
	v.get(base + "/settings").lacks(`name="force"`)
	hook.Post("?do=fail", "{}")
	hook.History()
	v.post(base+"/remove").has("That did not work", "0 queued and 1 failed")
	v.get(base+"/settings").has("that this discards: 1", `name="force"`)
	v.post(base+"/remove", "force", "1").has("Removed")
}

func largestPackage(t testing.TB, kodyID string) control.Built {
	webhooks := make([]string, manifest.MaxWebhooks)
	for i := range webhooks {
		webhooks[i] = fmt.Sprintf(`"name": "hook-%d"`, i)
	}
	return servertest.Probe(t, kodyID, webhooks...)
}

func TestAThousandWebhooksArePaged(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	s.Publish(servertest.Probe(t, "first", `"name": "one"`, `"name": "two"`))
	s.Publish(largestPackage(t, "large"))
	if rows := v.countAcrossPages("/account/webhooks", `<tr class="linked">`, 25); rows != 1002 {
		t.Errorf("the index has %d rows", rows)
	}
	if cards := v.countAcrossPages("/@me/large/settings", "Mint URL", 20); cards != 1000 {
		t.Errorf("the settings have %d cards", cards)
	}
	deliver(t, v.post("/@me/large/webhooks/hook-777/mint").has("761–780 of 1,000").credential(), http.StatusAccepted)
}

func TestEveryRevealIsInTheAuditLog(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	for range 59 {
		servertest.Do(s, api.RevealWebhook, hook.WebhookRef)
	}
	for _, path := range []string{"/account/audit", "/account/audit?type=URLRevealed"} {
		if reveals := v.countAcrossPages(path, "Revealed the URL", control.DefaultPageSize); reveals != 60 {
			t.Errorf("%s has %d reveals", path, reveals)
		}
	}
}

func TestBadInputGetsAClearAnswer(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	for path, want := range map[string]int{
		"/account/activity?cursor=x": 400, "/account/activity?outcome=x": 400, "/account/activity?since=x": 400, "/account/activity/x": 400,
		"/account/activity/dlv_999": 404, "/account/activity?package=x": 404, "/account/audit?type=x": 400, "/account/audit?cursor=-1": 400,
		"/account/webhooks?page=-9": 200, "/account/secrets?page=99999999999999999999": 200, "/account/activity?period=x": 200,
		"/@ME/" + strings.ToUpper(hook.Package) + "/settings?webhook=x": 200, "/@me": 404, "/@me/x/settings": 404, "/x": 404,
	} {
		v.get(path).is(want).has("Sign out")
	}
	v.post("/account/secrets", "name", "large", "value", strings.Repeat("x", 100<<10)).is(http.StatusBadRequest).has("over 64 KiB")
	v.post("/@me/"+hook.Package+"/hosts/allow", "host", "not a host").has("That did not work")
	v.get("/account/integrations/github/callback?code=x&state=x").has("was not begun here")
	v.get("/static/tsconfig.json").is(http.StatusNotFound)
}

func TestAnotherTabDoesNotTakeACredential(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	card := v.post("/@me/" + hook.Package + "/webhooks/hook/reveal").Header.Get("Location")
	v.get("/account/activity").lacks(hook.URL)
	v.get(card).has(hook.URL)
	v.get(card).lacks(hook.URL)
}
