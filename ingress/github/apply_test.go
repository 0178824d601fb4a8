package github_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const (
	signingSecret = "a signing/secret"
	asGitHub      = `"verification": {"type": "github", "secretName": "signing"}`
)

// scene is an owner's minted webhook, with GitHub connected, and an agent.
type scene struct {
	*servertest.Server
	hub   *githubtest.GitHub
	hook  servertest.Hook
	agent *api.Client
}

func newScene(t *testing.T) *scene {
	s, hub := servertest.StartWithGitHub(t)
	s.ConnectGitHub(hub, "me")
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: signingSecret})
	return &scene{s, hub, s.NewHook(asGitHub), s.ClientWithToken("me", domain.AgentToken)}
}

// try applies the hook to acme/api as the agent.
func (s *scene) try(adjust ...func(*control.Destination)) (control.Applied, error) {
	to := control.Destination{Type: "github", Owner: "acme", Repo: "api"}
	for _, change := range adjust {
		change(&to)
	}
	return api.ApplyWebhook.Call(s.T.Context(), s.agent, control.Application{Handle: s.hook.Handle, Destination: to})
}

func (s *scene) apply(status int, adjust ...func(*control.Destination)) control.Applied {
	s.T.Helper()
	applied, err := s.try(adjust...)
	testkit.OK(s.T, err)
	if applied.HTTPStatus != status || applied.OK != (status/100 == 2) || applied.OK != (applied.Error == nil) || applied.OK != (applied.RemoteID != nil) {
		s.T.Fatalf("got %+v, want status %d", applied, status)
	}
	return applied
}

// refused checks that an apply is refused before GitHub hears of it.
func (s *scene) refused(text string, adjust ...func(*control.Destination)) {
	s.T.Helper()
	// After a restart the server lists deliveries by itself.
	requests := func() []string {
		return slices.DeleteFunc(s.hub.Requests(), func(r string) bool { return strings.HasSuffix(r, "/deliveries") })
	}
	before := len(requests())
	if _, err := s.try(adjust...); err == nil || !strings.Contains(err.Error(), text) || len(requests()) != before {
		s.T.Errorf("got %v after %v, want a refusal with %q and no request", err, requests()[before:], text)
	}
}

func TestApplyingAfterARotationUpdatesTheSameHook(t *testing.T) {
	s := newScene(t)
	// Among them: this webhook on another server, and one whose name begins the same.
	s.hub.Add(strings.Replace(path.Dir(s.hook.URL), "http:/", "https://staging.", 1) + "/other")
	s.hub.Add(strings.Replace(s.hook.URL, "/hook/", "/hook-2/x", 1))
	for i := range 130 {
		s.hub.Add(fmt.Sprintf("https://ci.example.com/%d", i))
	}
	others := s.hub.Hooks()
	first := s.apply(201, func(d *control.Destination) { d.Events, d.ContentType = []string{"issues"}, "form" })
	servertest.Do(s.Server, api.RotateWebhook, control.Rotation{WebhookRef: s.hook.WebhookRef, Now: true})
	second := s.apply(200)

	hooks := s.hub.Hooks()
	if len(hooks) != len(others)+1 || *second.RemoteID != *first.RemoteID || fmt.Sprint(hooks[:len(others)]) != fmt.Sprint(others) {
		t.Fatalf("%d hooks, with ids %s then %s; want one new hook and the others as they were", len(hooks), *first.RemoteID, *second.RemoteID)
	}
	hook := hooks[len(others)]
	if hook.Config.Secret != signingSecret || hook.Config.ContentType != "form" || !slices.Equal(hook.Events, []string{"issues"}) || !hook.Active {
		t.Errorf("the update changed what it was not given: %+v", hook)
	}
	if status := s.hub.Deliver(hook, "issues", "{}"); status != 202 || s.hook.History()[0].Outcome != domain.Delivered {
		t.Errorf("GitHub's delivery got %d", status)
	}
	s.apply(200, func(d *control.Destination) { d.Active, d.Events = new(false), []string{"*"} })
	if hook = s.hub.Hooks()[len(others)]; hook.Active || hook.Events[0] != "*" {
		t.Errorf("the update did not change what it was given: %+v", hook)
	}
	events := servertest.Do(s.Server, api.ListEvents, control.EventFilter{Types: []string{"ApplyStarted", "ApplyFinished"}}).Events
	if len(events) != 6 || !strings.HasSuffix(events[0].Summary, "/hook to acme/api, as its hook "+*first.RemoteID) {
		t.Errorf("three applies left the events %+v", events)
	}
}

func TestApplyingAfterTheOriginChangedUpdatesTheSameHook(t *testing.T) {
	s := newScene(t)
	s.hub.Add(strings.Replace(s.hook.URL, s.Origin.String(), "https://old.example.com", 1))
	if s.apply(200); s.hub.Hooks()[0].Config.URL != s.hook.URL {
		t.Errorf("the hooks are %+v", s.hub.Hooks())
	}
}

func TestAHookThatAppearsAfterTheListingIsUpdated(t *testing.T) {
	s := newScene(t)
	var once sync.Once
	s.hub.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			once.Do(func() { s.hub.Add(s.hook.URL) })
		}
		return false
	})
	s.apply(200)
	if hooks := s.hub.Hooks(); len(hooks) != 1 || hooks[0].Config.Secret != signingSecret || !slices.Contains(s.hub.Requests(), "POST /repos/acme/api/hooks") {
		t.Errorf("%v left %+v", s.hub.Requests(), hooks)
	}
}

func TestGitHubsRefusalsAreResults(t *testing.T) {
	s := newScene(t)
	if text := *s.apply(404, func(d *control.Destination) { d.Repo = "absent" }).Error; !strings.Contains(text, "no such repository") {
		t.Error(text)
	}
	servertest.Do(s.Server, api.SetSecret, control.NewSecret{Name: "token", Value: "has-expired"})
	servertest.Do(s.Server, api.ApproveSecretHost, control.SecretHost{Name: "token", Host: s.hub.Host})
	if text := *s.apply(401, func(d *control.Destination) { d.SecretName = "token" }).Error; !strings.Contains(text, "Bad credentials") {
		t.Error(text)
	}
	s.hub.Intercept(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	if text := *s.apply(0).Error; !strings.Contains(text, "cannot reach GitHub") {
		t.Error(text)
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	s, elsewhere := newScene(t), githubtest.Start(t)
	s.hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, elsewhere.API+"/repos/acme/api/hooks", http.StatusTemporaryRedirect)
		}
		return r.Method == http.MethodPost
	})
	if s.apply(307); len(elsewhere.Requests()) > 0 {
		t.Errorf("the other server got %v", elsewhere.Requests())
	}
}

func TestAnErrorThatEchoesTheRequestIsStripped(t *testing.T) {
	s := newScene(t)
	urlSecret := path.Base(s.hook.URL)
	for name, encode := range map[string]func(string) string{
		"plain":     func(text string) string { return text },
		"upper":     strings.ToUpper,
		"escaped":   url.QueryEscape,
		"twice":     func(text string) string { return url.QueryEscape(url.QueryEscape(text)) },
		"base64":    func(text string) string { return base64.StdEncoding.EncodeToString([]byte("x" + text)) },
		"hex":       func(text string) string { return hex.EncodeToString([]byte(text)) },
		"entities":  func(text string) string { return strings.ReplaceAll(text, "/", "&#x2F;") },
		"shortened": func(text string) string { return text[:len(text)-15] },
	} {
		for _, secret := range []string{s.hook.URL, signingSecret, s.hub.Tokens()[0]} {
			if secret != s.hook.URL && (name == "upper" || name == "shortened") {
				continue // only a URL can be told by its form
			}
			s.hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				githubtest.Invalid(w, "cannot take "+encode(secret)+" here")
				return true
			})
			text := *s.apply(422).Error
			echo := encode(secret)
			if !strings.Contains(text, "cannot take") || strings.Contains(text, echo[len(echo)-14:len(echo)-4]) || strings.Contains(text, urlSecret[:8]) {
				t.Errorf("%s: %s", name, text)
			}
		}
	}
	if strings.Contains(s.Log(), urlSecret) {
		t.Error("the server logged the URL")
	}
}

func TestBadDestinationsAreRefused(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"", "..", ".", "a/b", "a?b", "a#b", "a%2fb", "a b", "a\n", "a@b", strings.Repeat("a", 101)} {
		s.refused("owner must be", func(d *control.Destination) { d.Owner = name })
		s.refused("repo must be", func(d *control.Destination) { d.Repo = name })
	}
	s.refused("must be github", func(d *control.Destination) { d.Type = "http" })
	s.refused("events must be", func(d *control.Destination) { d.Events = []string{"Pull Request"} })
	s.refused("json or form", func(d *control.Destination) { d.ContentType = "xml" })
	s.refused("no such integration", func(d *control.Destination) { d.Integration = "gitlab" })
	s.refused("not both", func(d *control.Destination) { d.Integration, d.SecretName = "github", "signing" })
	servertest.Do(s.Server, api.DeleteSecret, control.SecretRef{Name: "signing"})
	s.refused("no secret")
}

func TestATokenSecretNeedsTheOwnersApprovalOfItsValue(t *testing.T) {
	s := newScene(t)
	withToken := func(d *control.Destination) { d.SecretName = "token" }
	servertest.Do(s.Server, api.SetSecret, control.NewSecret{Name: "token", Value: githubtest.Token})
	servertest.Do(s.Server, api.ApproveSecretHost, control.SecretHost{Name: "token", Host: "example.com"})
	s.refused("hookwell secret approve token "+s.hub.Host, withToken)
	servertest.Do(s.Server, api.ApproveSecretHost, control.SecretHost{Name: "token", Host: s.hub.Host})
	servertest.Do(s.Server, api.SetSecret, control.NewSecret{Name: "token", Value: githubtest.Token})
	s.apply(201, withToken)

	_, err := api.SetSecret.Call(t.Context(), s.agent, control.NewSecret{Name: "token", Value: "the agent's own"})
	testkit.OK(t, err)
	s.refused("hookwell secret approve", withToken)
}

func TestAnAgentCannotSendOutASecretOfItsChoice(t *testing.T) {
	s := newScene(t)
	servertest.Do(s.Server, api.SetSecret, control.NewSecret{Name: "bank", Value: "the owner's alone"})
	signWithBank := func(d *control.Destination) { d.HookSecretName = "bank" }
	s.refused("cannot sign with another", signWithBank)
	s.hook = s.NewHook("")
	s.refused("hookwell secret approve bank", signWithBank)

	// The owner's webhook for another sender keeps its secret.
	s.hook = s.NewHook(`"verification": {"type": "stripe", "secretName": "bank"}`)
	s.refused("hookwell secret approve bank", signWithBank)
	if applied := s.apply(201); s.hub.Hooks()[0].Config.Secret != "" || !strings.Contains(applied.Warning, "will reject") {
		t.Errorf("%+v left %+v", applied, s.hub.Hooks())
	}

	// Naming it in a manifest is no better, before a restart or after.
	_, err := api.Publish.Call(t.Context(), s.agent, servertest.Probe(t, "mine", `"name": "hook", `+strings.Replace(asGitHub, "signing", "bank", 1)))
	testkit.OK(t, err)
	s.hook = s.Mint("mine", "hook")
	s.refused("hookwell secret approve bank")
	s.Restart()
	s.agent.URL = s.AdminURL
	s.refused("hookwell secret approve bank")
	servertest.Do(s.Server, api.ApproveSecretHost, control.SecretHost{Name: "bank", Host: s.hub.Host})
	s.refused("--in field:config.secret")
	servertest.Do(s.Server, api.ApproveSecretHost, control.SecretHost{
		Name: "bank", Host: s.hub.Host, In: []string{"field:config.secret"},
	})
	s.apply(201)
}
