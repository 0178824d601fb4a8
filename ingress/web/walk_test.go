package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/ingress/web"
)

// estate is an operator's account with one of everything, each marked with the same text.
type estate struct {
	*servertest.Server
	owner *visitor
	hook  servertest.Hook
	// params fill the routes' paths, and forms has the fields of each POST, by the end of its path.
	params *strings.Replacer
	forms  map[string][]string
	// private is what nobody else may see.
	private []string
}

func newEstate(t *testing.T, mark string) *estate {
	s := servertest.Start(t, withGitHub(t))
	e := &estate{Server: s, owner: signedIn(s, "me")}
	s.Publish(servertest.Probe(t, "shop", `"name": "orders"`))
	second := servertest.Probe(t, "shop", fmt.Sprintf(`"name": "orders", "retainDays": 1, "description": %q`, mark))
	pkg := s.Publish(servertest.WithJob(second, "private-job"))
	e.hook = s.Mint("shop", "orders")
	e.hook.Post("", "{}")
	e.hook.Post("?do=fail&with="+url.QueryEscape(mark), "{}")
	token := servertest.Do(s, api.CreateToken, control.NewToken{Name: mark})
	secret := servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "signing", Host: "approved.example.com"})
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "shop", Host: "allowed.example.com"})
	servertest.Do(s, api.AddUser, control.UserRef{Name: "third-user"})
	e.owner.connectGitHub()

	e.private = []string{mark, path.Base(e.hook.URL), e.hook.Handle, secret.Value, token.Token, token.ID, pkg.PackageID, "approved.example", "allowed.example", "acme-bot", "third-user", "private-job"}
	e.params = strings.NewReplacer("{$}", "", "{package}", "shop", "{webhook}", "orders", "{delivery}", e.hook.History()[0].ID, "{token}", s.Operator.ID+"-guess")
	e.forms = map[string][]string{
		"/login": {"name", "me", "password", token.Token}, "/setup/{token}": {"password", password, "again", password},
		"/logout": nil, "/password": {"current", password, "password", password + "!", "again", password + "!"},
		"/retry": nil, "/dismiss": nil, "/erase": nil, "/rollback": {"version", "1"}, "{package}/remove": {"force", "1"},
		"/allow": {"host", "new.example.com"}, "/deny": {"host", "allowed.example.com"},
		"/mint": nil, "/reveal": nil, "/rotate": nil, "/enable": nil, "/disable": nil, "/apply": {"handle", e.hook.Handle, "repository", "acme/api"},
		"/secrets": {"name", "another", "value", "text"}, "/generate": {"name", "another"}, "/secrets/delete": {"name", "signing"},
		"/variables": {"name", "MODE", "value", "text"}, "/variables/delete": {"name", "MODE"},
		"/storage/set": {"key", "a", "value", "1"}, "/storage/delete": {"key", "a"}, "/send": {"body", "{}"},
		"/expose": {"name", "signing"}, "/conceal": {"name", "signing"},
		"/approve": {"name", "signing", "host", "new.example.com"}, "/secrets/revoke": {"name", "signing", "host", "approved.example.com"},
		"/tokens": {"kind", "agent"}, "/tokens/revoke": {"id", token.ID}, "/connect": nil, "/disconnect": nil,
		"/allow-host": {"name", "me", "package", "shop", "host", "localhost:9"},
		"/jobs/run":   {"job", "private-job"},
		"/quota":      {"name", "third-user", "size", "2GiB"},
		"/users":      {"name", "fourth"}, "/invite": {"name", "third-user"}, "/users/remove": {"name", "third-user"},
	}
	return e
}

// walkOrder returns the routes, with what ends a thing last.
func walkOrder() []web.Route {
	routes := web.Routes()
	lateness := func(r web.Route) int {
		return slices.Index([]string{"erase", "delete", "remove", "logout"}, path.Base(r.Path))
	}
	slices.SortStableFunc(routes, func(a, b web.Route) int { return lateness(a) - lateness(b) })
	return routes
}

// target returns a route's path with the names of the estate's things, under a user's path.
func (e *estate) target(route web.Route, user string) string {
	target := e.params.Replace(strings.Replace(route.Path, "{user}", user, 1))
	if strings.Contains(target, "{") {
		e.T.Fatalf("the walk has no value for a part of %s", route.Path)
	}
	return target
}

// walk requests every route.
func (e *estate) walk(v *visitor, user string, check func(web.Route, page)) {
	e.T.Helper()
	for _, route := range walkOrder() {
		target := e.target(route, user)
		if route.Method == http.MethodPost {
			check(route, v.post(target, e.consented(v, route)...))
			continue
		}
		check(route, v.get(target))
		check(route, v.get(target+"?package=shop&webhook=orders"))
	}
}

var consentField = regexp.MustCompile(`name="accept" value="([^"]+)"`)

// consented returns a route's form as it is sent from a page that has shown its warning.
func (e *estate) consented(v *visitor, route web.Route) []string {
	fields := slices.Clone(e.formOf(route))
	if strings.HasSuffix(route.Path, "/secrets/delete") {
		warnings := consentField.FindAllStringSubmatch(v.get("/account/secrets?name=signing").Body, -1)
		if len(warnings) > 0 {
			fields = append(fields, "accept", warnings[len(warnings)-1][1])
		}
	}
	return fields
}

func (e *estate) formOf(route web.Route) []string {
	for end, fields := range e.forms {
		if strings.HasSuffix(route.Path, end) {
			return fields
		}
	}
	e.T.Fatalf("the walk has no form for %s", route.Path)
	return nil
}

// untouched returns a check that the operator's account has had no event since, and that no user has come or gone.
func (e *estate) untouched() func() {
	state := func() string {
		events := servertest.Do(e.Server, api.ListEvents, control.EventFilter{}).Events
		// The walk guesses the operator's password, and has the operator make the link by which its user signs in.
		latest := events[slices.IndexFunc(events, func(event control.EventInfo) bool {
			return event.Type != "SignInsFailed" && event.Type != "SetupLinkIssued"
		})]
		return fmt.Sprint(latest.Type, " ", latest.Position, len(servertest.Do(e.Server, api.ListUsers, control.None{}).Users))
	}
	before := state()
	return func() {
		if after := state(); after != before {
			e.T.Errorf("the walk changed the operator's account: %s, then %s", before, after)
		}
	}
}

// The owner's walk shows that the others' walks are refused for who they are, and not for a bad form.
func TestOwnerCanUseEveryRoute(t *testing.T) {
	e := newEstate(t, "private mark")
	var seen strings.Builder
	e.walk(e.owner, "me", func(route web.Route, p page) {
		if seen.WriteString(p.Body); !route.Public && !strings.HasSuffix(route.Path, "/callback") {
			p.is(http.StatusOK).lacks(`id="refusal"`)
		}
		if policy := p.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") ||
			p.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s has the headers %v", route.Path, p.Header)
		}
		if !slices.Contains([]string{"mint", "reveal"}, path.Base(route.Path)) {
			p.lacks(path.Base(e.hook.URL))
		}
	})
	page{servertest.Response{Body: seen.String()}, t, nil}.has("private mark", e.hook.URL, e.hook.Handle, "acme-bot", "third-user").lacks(e.private[3], e.private[4])
}

func TestNoTokenOpensAnyRoute(t *testing.T) {
	e := newEstate(t, "private mark")
	agent, owner := servertest.Do(e.Server, api.CreateToken, control.NewToken{Kind: domain.AgentToken}), servertest.Do(e.Server, api.CreateToken, control.NewToken{})
	defer e.untouched()()
	for _, token := range []string{agent.Token, owner.Token} {
		v := newVisitor(e.Server)
		v.header.Set("Authorization", "Bearer "+token)
		e.walk(v, "me", func(route web.Route, p page) {
			if p.lacks(e.private...).lacks("Sign out"); !route.Public {
				p.at("/login")
			}
		})
	}
}

func TestSecondUserFindsNothingOfTheFirsts(t *testing.T) {
	e := newEstate(t, "private mark")
	servertest.Do(e.Server, api.AddUser, control.UserRef{Name: "other"})
	defer e.untouched()()
	for _, user := range []string{"me", "other"} {
		e.walk(signedIn(e.Server, "other"), user, func(route web.Route, p page) {
			if p.lacks(e.private...); strings.Contains(route.Path, "{package}") || strings.Contains(route.Path, "{delivery}") {
				if p.Status != http.StatusNotFound {
					p.has("That did not work", "there is no ")
				}
			}
			if !route.Public && route.Path != "/logout" && route.Path != "/account/changes" {
				p.has("Sign out")
			}
		})
	}
}

func TestNoFormWorksFromAnotherSiteOrWithoutItsToken(t *testing.T) {
	e := newEstate(t, "private mark")
	defer e.untouched()()
	for _, route := range web.Routes() {
		if route.Method != http.MethodPost {
			continue
		}
		target := e.params.Replace(strings.Replace(route.Path, "{user}", "me", 1))
		// Ingress is on the same site as the pages, and serves what exports return.
		for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": e.Origin.String()} {
			e.owner.header = http.Header{name: {value}}
			e.owner.post(target, e.formOf(route)...).is(http.StatusForbidden).has("another site")
		}
		if e.owner.header = (http.Header{}); !route.Public {
			e.owner.post(target, append(e.formOf(route), "csrf", "")...).is(http.StatusForbidden).has("earlier session")
		}
	}
}

func TestMarkupStaysText(t *testing.T) {
	const markup, escaped = "\"><script>alert(1)</script>`<img src=x>`", "&lt;script&gt;alert(1)&lt;/script&gt;"
	e := newEstate(t, markup)
	isText := func(p page) page { return p.lacks("<script>", "<img src=x") }
	delivery := "/account/activity/" + e.hook.History()[0].ID
	for _, target := range []string{
		"/@me/shop/settings", "/account/webhooks", "/account/tokens", "/account/audit", delivery,
		"/account/activity?package=" + url.QueryEscape(markup), "/account/activity?package=shop&webhook=" + url.QueryEscape(markup),
		"/account/secrets?name=" + url.QueryEscape(markup),
	} {
		isText(e.owner.get(target)).has(escaped)
	}
	isText(e.owner.post("/account/users", "name", markup)).has("That did not work", escaped)
	isText(newVisitor(e.Server).post("/login", "name", markup, "next", markup)).has(escaped)
	e.hook.Post("?do=return&with="+url.QueryEscape(fmt.Sprintf("%q", markup)), "{}")
	isText(e.owner.get("/account/activity/"+e.hook.History()[0].ID)).has("Result", escaped)
	e.walk(e.owner, "me", func(_ web.Route, p page) { isText(p) })
}
