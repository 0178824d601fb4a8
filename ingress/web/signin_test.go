package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestSetupLinkWorksOnce(t *testing.T) {
	s := servertest.Start(t)
	v := newVisitor(s)
	v.signIn("me", "").is(http.StatusUnauthorized)
	replaced, link := setupLink(s, "me"), setupLink(s, "me")
	v.get(replaced).is(http.StatusNotFound)
	v.post(link, "password", "short", "again", "short").is(http.StatusBadRequest).has("this has 5")
	v.post(link, "password", password, "again", "another").is(http.StatusBadRequest).has("differ")
	s.Restart()
	newVisitor(s).get(link).is(http.StatusOK)

	var wins atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if newVisitor(s).post(link, "password", password, "again", password).Status == http.StatusOK {
				wins.Add(1)
			}
		})
	}
	if racers.Wait(); wins.Load() != 1 {
		t.Errorf("the link worked %d times", wins.Load())
	}
	newVisitor(s).signIn(" @Me ", password).at("/account/activity")

	late := setupLink(s, "me")
	s.Advance(25 * time.Hour)
	newVisitor(s).get(late).is(http.StatusNotFound).has("hookwell user passwd")
	if strings.Contains(s.Log(), strings.TrimPrefix(link, control.SetupPath)) || strings.Contains(s.Log(), password) {
		t.Error("the log has a credential")
	}
}

func TestSignInLinkNeedsNoPassword(t *testing.T) {
	s := servertest.Start(t)
	operator, err := s.Control.Users.As("me", "local")
	testkit.OK(t, err)
	link, err := s.Control.Logins.SignInLink(context.Background(), operator)
	testkit.OK(t, err)
	link = strings.TrimPrefix(link, s.AdminURL)
	v := newVisitor(s)
	v.get(link).lacks(`type="password"`)
	v.post(link).at("/account/activity")
	newVisitor(s).post(link).is(http.StatusNotFound)
	v.post("/account/password", "password", password, "again", password).has("Changed your password")
}

func TestSessionsEnd(t *testing.T) {
	s := servertest.Start(t)
	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	here, there := signedIn(s, "other"), newVisitor(s)
	there.signIn("other", password).at("/account/activity")

	here.post("/account/password", "current", "a wrong guess", "password", password, "again", password).has("current password is wrong")
	there.get("/").at("/account/activity")
	here.post("/account/password", "current", password, "password", "cafe\u0301 au lait", "again", "cafe\u0301 au lait").has("Changed your password")
	there.get("/").at("/login")
	there.signIn("other", password).is(http.StatusUnauthorized)
	there.signIn("other", "caf\u00e9 au lait").at("/account/activity")

	base, _ := url.Parse(s.AdminURL)
	copied := newVisitor(s)
	copied.client.Jar.SetCookies(base, there.client.Jar.Cookies(base))
	copied.get("/").at("/account/activity")
	there.post("/logout")
	copied.get("/").at("/login")

	servertest.Do(s, api.SetPassword, control.NewPassword{Name: "other", Password: password})
	here.get("/").at("/login")
	here.signIn("other", password).at("/account/activity")
	servertest.Do(s, api.RemoveUser, control.UserRemoval{Name: "other"})
	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	here.get("/").at("/login")
	here.signIn("other", password).is(http.StatusUnauthorized)
}

// stopped holds the clock still but for Advance, so that a slow machine forgives no failure.
func stopped(offset *atomic.Int64) func(*server.Config) {
	start := time.Now()
	return func(c *server.Config) {
		c.Store.Now = func() time.Time { return start.Add(time.Duration(offset.Load())) }
	}
}

func TestWrongPasswordsAreThrottledWithoutShuttingTheOwnerOut(t *testing.T) {
	var offset atomic.Int64
	s := servertest.Start(t, stopped(&offset))
	owner, stranger := signedIn(s, "me"), newVisitor(s)
	owner.post("/logout")
	for range 12 {
		newVisitor(s).signIn("me", password).at("/account/activity")
	}
	for i := range 10 {
		stranger.signIn([]string{"me", "nobody"}[i%2], "wrong").is(http.StatusUnauthorized).has("the user name or the password is wrong")
	}
	if refused := stranger.signIn("me", password).is(http.StatusTooManyRequests); refused.Header.Get("Retry-After") != "7" {
		t.Errorf("Retry-After is %q", refused.Header.Get("Retry-After"))
	}

	from := func(address, password string) domain.Code {
		_, err := s.Control.Logins.SignIn(context.Background(), control.Attempt{Name: "me", Password: password, Address: netip.MustParseAddr(address)})
		return domain.CodeOf(err)
	}
	for i := range 25 {
		if code := from(fmt.Sprint("192.0.2.", i), "wrong"); code != domain.CodeUnauthorized {
			t.Fatalf("failure %d, from an address of its own, got %s", i, code)
		}
	}
	if code := from("192.0.2.200", "wrong"); code != domain.CodeUnavailable {
		t.Errorf("the name's 31st failure got %s", code)
	}
	owner.signIn("me", password).at("/account/activity")
	offset.Add(int64(7 * time.Second))
	stranger.signIn("me", password).at("/account/activity")
}

func TestOnlyADeclaredProxyNamesTheClient(t *testing.T) {
	for behindProxy, want := range map[bool]int{true: http.StatusUnauthorized, false: http.StatusTooManyRequests} {
		v := newVisitor(servertest.Start(t, stopped(new(atomic.Int64)), func(c *server.Config) { c.BehindProxy = behindProxy }))
		for i := range 11 {
			v.header.Set("X-Forwarded-For", fmt.Sprintf("192.0.2.%d, 2001:db8::%[1]d", i))
			if p := v.signIn("me", "wrong"); i == 10 {
				p.is(http.StatusTooManyRequests)
			}
		}
		v.header.Set("X-Forwarded-For", "192.0.2.1")
		v.signIn("me", "wrong").is(want)
	}
}

func TestSigningInLeadsOnlyToOwnPages(t *testing.T) {
	s := servertest.Start(t)
	v := signedIn(s, "me")
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for next, want := range map[string]string{
		"/account/tokens?a=b": "/account/tokens?a=b", "/@me/shop/settings": "/@me/shop/settings", "https://example.com": "/account/activity",
		"//example.com": "/account/activity", `/account/../\example.com`: "/account/activity", "/account/..//example.com": "/example.com",
	} {
		if got := v.get("/login?next=" + url.QueryEscape(next)).Header.Get("Location"); got != want {
			t.Errorf("next=%s leads to %s, want %s", next, got, want)
		}
	}
}

func TestAdminOrigin(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.AdminOrigin = "https://Admin.example.com/" })
	link := servertest.Do(s, api.InviteUser, control.UserRef{Name: "me"}).SetupURL
	path, underOrigin := strings.CutPrefix(link, "https://admin.example.com")
	if !underOrigin {
		t.Fatalf("the link is %s", link)
	}
	v := newVisitor(s)
	for host, want := range map[string]int{
		"admin.example.com": http.StatusOK, "ADMIN.example.com:443": http.StatusOK, "localhost:1": http.StatusOK, "[::1]:1": http.StatusOK,
		"example.com": http.StatusMisdirectedRequest, "127.0.0.1.example.com": http.StatusMisdirectedRequest,
	} {
		v.header.Set("Host", host)
		v.get("/login").is(want)
	}
	// A proxy may pass on its own idea of the host.
	v.header = http.Header{"Origin": {"https://admin.example.com"}}
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookies := (&http.Response{Header: v.post(path, "password", password, "again", password).is(http.StatusSeeOther).Header}).Cookies()
	for _, cookie := range cookies {
		if !cookie.Secure || !cookie.HttpOnly || !strings.HasPrefix(cookie.Name, "__Host-") {
			t.Errorf("a cookie is %s", cookie)
		}
	}
	if len(cookies) != 2 {
		t.Errorf("there are %d cookies", len(cookies))
	}
	if _, err := domain.ParseAdminOrigin("https://example.com/hookwell"); err == nil {
		t.Error("an admin origin with a path was accepted")
	}
}

func TestRemovingAUserRemovesAllThatTheyHad(t *testing.T) {
	s, ctx := servertest.Start(t, withGitHub(t)), context.Background()
	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	v := signedIn(s, "other")
	client := &api.Client{URL: s.AdminURL, Token: v.post("/account/tokens", "kind", "owner").credential()}
	_, err := api.Publish.Call(ctx, client, servertest.Probe(t, "shop", `"name": "orders"`))
	testkit.OK(t, err)
	hook := v.post("/@other/shop/webhooks/orders/mint").credential()
	v.post("/account/secrets/generate", "name", "signing").credential()
	v.connectGitHub()
	deliver(t, hook, http.StatusAccepted)
	if _, err := api.RemoveUser.Call(ctx, client, control.UserRemoval{Name: "other"}); domain.CodeOf(err) != domain.CodeForbidden {
		t.Errorf("a user removing a user got %v", err)
	}
	if _, err := api.RemoveUser.Call(ctx, s.Local, control.UserRemoval{Name: "me"}); domain.CodeOf(err) != domain.CodeConflict {
		t.Errorf("removing the operator got %v", err)
	}
	other, err := s.Control.Users.As("other", "local")
	testkit.OK(t, err)

	servertest.Do(s, api.RemoveUser, control.UserRemoval{Name: "other", Force: true})
	deliver(t, hook, http.StatusNotFound)
	if _, err := api.ListPackages.Call(ctx, client, control.None{}); domain.CodeOf(err) != domain.CodeUnauthorized {
		t.Errorf("their token got %v", err)
	}
	s.Projections.Catalog.Read(func(c *domain.Catalog) {
		if id := other.Account.ID; c.Packages.Count(id)+c.Secrets.Count(id)+c.Integrations.Count(id)+c.Tokens.Count("") > 0 {
			t.Error("the catalog still has something of theirs")
		}
	})
	for _, kind := range []string{"password", "link", "secret", "url", "integration"} {
		testkit.OK(t, s.Store.Rows.Scan(kv.ErasableTable.Key().Text(kind), kv.ErasableTable.Key().Text(kind).End(), func(kv.Key, []byte) bool {
			t.Errorf("the vault still has a %s", kind)
			return false
		}))
	}
}
