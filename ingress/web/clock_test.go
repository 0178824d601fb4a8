package web_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// Each thing that lasts a day is tried shortly before its end, and shortly after.
const (
	almostADay = 24*time.Hour - 10*time.Minute
	pastTheDay = 20 * time.Minute
)

func TestALinkExpiresAfterADay(t *testing.T) {
	s := servertest.Start(t)
	link, v := setupLink(s, "me"), newVisitor(s)
	s.Advance(almostADay)
	v.get(link).is(http.StatusOK)
	s.Advance(pastTheDay)
	v.post(link, "password", password, "again", password).is(http.StatusNotFound).has("has expired")
	v.signIn("me", password).is(http.StatusUnauthorized)
}

func TestASessionExpiresAfterADayHoweverItIsUsed(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	s.Advance(almostADay)
	v.post("/account/tokens").has("Keep this token")
	s.Advance(pastTheDay)
	v.post("/account/tokens", "from", "/account/tokens", "name", "typed").at("/login").has("nothing was done")
	v.post("/login", "name", "me", "password", password, "next", "/account/tokens").
		at("/account/tokens").has("nothing was done", `value="typed"`)
	if created := countEvents(s, "TokenCreated"); created != 1 {
		t.Errorf("%d tokens were created", created)
	}
}

func TestAnOverlapExpiresAfterADay(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook("")
	settings := "/@me/" + hook.Package + "/settings"
	rotated := signedIn(s, "me").post("/@me/" + hook.Package + "/webhooks/hook/rotate").credential()
	s.Advance(almostADay)
	s.Restart()
	deliver(t, hook.URL, http.StatusAccepted)
	v := signedIn(s, "me")
	v.get(settings).has("Previous URL active", "stops at once")
	s.Advance(pastTheDay)
	deliver(t, hook.URL, http.StatusNotFound)
	v.get(settings).lacks("Previous URL active", "stops at once")
	deliver(t, rotated, http.StatusAccepted)
}

func hexMAC(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func TestAPreviousSecretExpiresAfterADay(t *testing.T) {
	s := servertest.Start(t)
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: "old"})
	signedIn(s, "me").post("/account/secrets", "name", "signing", "value", "new", "keep", "86400")
	hook := s.NewHook(verifiedAsGitHub)
	signedWith := func(secret string, want int) {
		t.Helper()
		got := hook.Post("", "{}", "X-Hub-Signature-256", "sha256="+hexMAC(secret, "{}"), "X-GitHub-Delivery", secret)
		if got.Status != want {
			t.Errorf("a delivery signed with the %s value got %d, want %d", secret, got.Status, want)
		}
	}
	s.Advance(almostADay)
	v := signedIn(s, "me")
	signedWith("old", http.StatusAccepted)
	v.get("/account/secrets").has("the previous value verifies until")
	s.Advance(pastTheDay)
	signedWith("old", http.StatusUnauthorized)
	signedWith("new", http.StatusAccepted)
	v.get("/account/secrets").lacks("the previous value verifies")
}

func TestAnOAuthTokenIsRenewedWhenItExpires(t *testing.T) {
	s, hub := servertest.StartWithGitHub(t)
	hub.TokenLifetime = 8 * time.Hour
	hook, v := s.NewHook(""), signedIn(s, "me")
	s.Advance(time.Hour) // an expiry must count from the server's clock
	s.ConnectGitHub(hub, "me")
	applyWith := func(wantTokens int) page {
		t.Helper()
		p := v.post("/@me/"+hook.Package+"/webhooks/hook/apply", "handle", hook.Handle, "repository", "acme/api")
		if given := strings.Count(strings.Join(hub.Requests(), "\n"), "access_token"); given != wantTokens {
			t.Fatalf("GitHub was asked for %d tokens, want %d", given, wantTokens)
		}
		return p
	}
	s.Advance(7*time.Hour + 50*time.Minute)
	applyWith(1).has("Registered the URL")
	s.Advance(20 * time.Minute)
	applyWith(2).has("Registered the URL")
	s.Restart()
	v = signedIn(s, "me")
	applyWith(2).has("Registered the URL")
	s.Advance(9 * time.Hour)
	applyWith(3).has("Registered the URL")
	v.get("/account/integrations").has("Connected")

	hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		githubtest.Reply(w, http.StatusOK, map[string]string{"error": "bad_refresh_token"})
		return true
	})
	s.Advance(9 * time.Hour)
	applyWith(4).has("That did not work", "connects GitHub again")
	s.Restart()
	signedIn(s, "me").get("/account/integrations").has("Refused by GitHub").lacks("Connected")
}

func TestPagesBehindAnHTTPSProxy(t *testing.T) {
	front := httptest.NewUnstartedServer(nil)
	origin := "https://" + front.Listener.Addr().String()
	s := servertest.Start(t, func(c *server.Config) { c.AdminOrigin, c.BehindProxy = origin, true })
	target, err := url.Parse(s.AdminURL)
	testkit.OK(t, err)
	var cookies []*http.Cookie
	front.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
	}}
	front.StartTLS()
	defer front.Close()
	v := newVisitor(s)
	v.base, v.client.Transport, v.header = origin, front.Client().Transport, http.Header{"Origin": {origin}}
	v.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		cookies = append(cookies, next.Response.Cookies()...)
		return nil
	}

	v.post(setupLink(s, "me"), "password", password, "again", password).at("/account/activity")
	v.post("/account/tokens").has("export HOOKWELL_URL=" + origin)
	for _, cookie := range cookies {
		if !cookie.Secure || !cookie.HttpOnly || !strings.HasPrefix(cookie.Name, "__Host-") || cookie.Path != "/" {
			t.Errorf("a cookie is %s", cookie)
		}
	}
	if len(cookies) != 3 {
		t.Errorf("there are %d cookies, want those of the session, the browser and the flash", len(cookies))
	}
	s.Advance(almostADay)
	v.get("/account/tokens").at("/account/tokens")
	s.Advance(pastTheDay)
	v.get("/account/tokens").at("/login")

	// The proxy replaces what a client says of its address, so these all count against one.
	stranger := newVisitor(s)
	stranger.base, stranger.client.Transport = origin, front.Client().Transport
	for i := 0; stranger.signIn(fmt.Sprint("nobody-", i), "wrong").Status != http.StatusTooManyRequests; i++ {
		if stranger.header.Set("X-Forwarded-For", fmt.Sprint("192.0.2.", i)); i == 30 {
			t.Fatal("wrong passwords are not throttled")
		}
	}
	s.Advance(time.Minute)
	stranger.signIn("me", password).at("/account/activity")
}
