package github_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const (
	fast = `, "rateLimitPerMinute": 600`
	// asHMAC takes GitHub's signature, and declares no delivery id.
	asHMAC = `"verification": {"type": "hmac-sha256", "secretName": "signing", "header": "X-Hub-Signature-256",
		"encoding": "hex", "prefix": "sha256="}`
)

// applied returns a scene whose webhook has these members, and has been applied.
func applied(t *testing.T, members string) *scene {
	t.Parallel()
	s := newScene(t)
	s.hook = s.NewHook(members)
	s.apply(201)
	return s
}

// push has GitHub send payloads by a route, and then mends the route.
func (s *scene) push(route githubtest.Route, payloads ...string) {
	s.hub.SetRoute(route)
	for _, payload := range payloads {
		s.hub.Deliver(s.hub.Hooks()[0], "push", payload)
	}
	s.hub.SetRoute(githubtest.Direct)
}

func (s *scene) wait(length time.Duration) {
	s.Advance(length)
	s.hub.Advance(length)
}

// catchUp runs the operation, and checks its counts.
func (s *scene) catchUp(want control.HookCaughtUp, refused ...bool) {
	s.T.Helper()
	caught := servertest.Do(s.Server, api.CatchUpWebhook, control.CatchUp{WebhookRef: s.hook.WebhookRef, Refused: len(refused) > 0})
	want.Repository, want.RemoteID = "acme/api", "1"
	if got := caught.Hooks[0]; got.Error != nil {
		s.T.Fatal(*got.Error)
	} else if got != want || caught.Running {
		s.T.Fatalf("got %+v, want %+v", caught, want)
	}
}

func (s *scene) catchUpFails(text string) {
	s.T.Helper()
	got := servertest.Do(s.Server, api.CatchUpWebhook, control.CatchUp{WebhookRef: s.hook.WebhookRef}).Hooks[0]
	if got.Error == nil || !strings.Contains(*got.Error, text) || got.Asked > 0 {
		s.T.Fatalf("got %+v, want an error with %q. The log has %s", got, text, s.Log())
	}
}

func (s *scene) awaitRedeliveries(count int) {
	s.T.Helper()
	testkit.Eventually(s.T, "GitHub has redelivered", func() bool { return s.hub.Redelivered() == count })
}

func (s *scene) outcomes(outcome domain.Outcome) (count int) {
	for _, delivery := range s.hook.History() {
		if delivery.Outcome == outcome {
			count++
		}
	}
	return count
}

func (s *scene) wantAsked(payloads ...string) {
	s.T.Helper()
	if got := s.hub.Asked(); !slices.Equal(got, payloads) {
		s.T.Errorf("asked for %v, want %v", got, payloads)
	}
}

func TestAStartAsksForWhatWasMissedOldestFirstAndDoesNotWait(t *testing.T) {
	s := applied(t, asGitHub+fast)
	s.Stop()
	s.push(githubtest.Direct, `"a"`)
	s.push(http.StatusAccepted, slices.Repeat([]string{"{}"}, 250)...)
	s.push(http.StatusNotFound, `"b"`)
	s.push(http.StatusTooManyRequests, `"c"`)
	answer := make(chan struct{})
	s.hub.Intercept(func(http.ResponseWriter, *http.Request) bool {
		<-answer
		return false
	})
	s.Resume()
	close(answer)
	s.awaitRedeliveries(3)
	s.wantAsked(`"a"`, `"b"`, `"c"`)
	s.catchUp(control.HookCaughtUp{})
	if delivered := s.outcomes(domain.Delivered); delivered != 3 {
		t.Errorf("%d were delivered", delivered)
	}
	events := servertest.Do(s.Server, api.ListEvents, control.EventFilter{Types: []string{"RedeliveryAsked"}}).Events
	if len(events) != 3 || !strings.Contains(events[2].Summary, "its delivery 3800000000000000001 from acme/api") {
		t.Errorf("the log has %+v", events)
	}
}

func TestWhatArrivedIsNotAskedFor(t *testing.T) {
	for name, members := range map[string]string{
		"GitHub's id":        asGitHub,
		"no id":              asHMAC,
		"an id of its own":   asHMAC + `, "replay": {"deliveryIdHeader": "X-Hub-Signature-256"}`,
		"sync, so with 502s": asHMAC + `, "responseMode": "sync"`,
	} {
		t.Run(name, func(t *testing.T) {
			s := applied(t, members+fast+`, "inputMode": "params"`)
			s.push(githubtest.TimesOut, `{}`, `{"Do": "fail"}`)
			s.push(githubtest.Unreachable, `{"Text": "lost"}`)
			if s.outcomes(domain.Failed) != 1 {
				t.Fatal("the export did not fail")
			}
			s.wait(time.Hour)
			servertest.Do(s.Server, api.Rebuild, control.RebuildOptions{})
			s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1, Arrived: 2})
			s.wantAsked(`{"Text": "lost"}`)
		})
	}
}

func TestWhatTheOwnerDismissedIsNotAskedFor(t *testing.T) {
	s := applied(t, asGitHub+`, "inputMode": "params"`)
	s.push(githubtest.TimesOut, `{"Do": "fail"}`)
	servertest.Do(s.Server, api.DismissDelivery, control.DeliveryRef{ID: s.hook.History()[0].ID})
	s.wait(time.Hour)
	s.catchUp(control.HookCaughtUp{Arrived: 1}, true)
}

func TestAServerBacksOffByItselfAndWarnsOnceOfARefusedToken(t *testing.T) {
	s := applied(t, asGitHub+fast)
	s.push(githubtest.Unreachable, `"a"`)
	s.hub.SetRoute(githubtest.Unreachable)
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1})
	s.awaitRedeliveries(1)
	s.wait(10 * time.Minute)
	s.push(githubtest.Unreachable, `"b"`)
	s.Restart()
	s.awaitRedeliveries(2)
	s.wait(10 * time.Minute)
	s.Restart()
	s.awaitRedeliveries(3)
	s.wantAsked(`"a"`, `"b"`, `"a"`)

	s.hook, s.agent.URL = s.NewHook(asGitHub), s.AdminURL
	s.apply(201)
	s.Stop()
	s.hub.Intercept(refuseAll(http.StatusUnauthorized, "Bad credentials"))
	s.Resume()
	testkit.Eventually(t, "the server has warned", func() bool { return strings.Contains(s.Log(), "cannot catch up") })
	if s.Stop(); strings.Count(s.Log(), "cannot catch up") != 1 {
		t.Errorf("two hooks with one token left %s", s.Log())
	}
}

func TestADeliveryThatMayBeHereWithoutItsGUIDIsNotAskedFor(t *testing.T) {
	s := applied(t, `"rateLimitPerMinute": 600`)
	s.hook.Post("", "{}")
	s.push(http.StatusBadGateway, `"perhaps that one"`)
	s.wait(time.Hour)
	s.push(http.StatusBadGateway, `"lost"`)
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1, Unsure: 1})
	s.wantAsked(`"lost"`)
}

func TestARedeliveryOnItsWayIsNotAskedForAgain(t *testing.T) {
	s := applied(t, asHMAC+fast)
	s.push(githubtest.Unreachable, `"a"`)
	release := s.hub.Delay()
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1})
	s.wait(30 * time.Minute)
	s.Restart()
	s.catchUp(control.HookCaughtUp{Waiting: 1})

	// Once it has failed, it is.
	s.hub.SetRoute(http.StatusServiceUnavailable)
	release()
	s.awaitRedeliveries(1)
	s.hub.SetRoute(githubtest.Direct)
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1})
	if s.awaitRedeliveries(2); s.outcomes(domain.Delivered) != 1 {
		t.Errorf("the history is %v", s.hook.History())
	}
}

func TestWhatWasRefusedOnPurposeNeedsTheOwnersWord(t *testing.T) {
	s := applied(t, asGitHub+fast)
	servertest.Do(s.Server, api.SetSecret, control.NewSecret{Name: "signing", Value: "another"})
	s.push(githubtest.Direct, `"401"`)
	s.apply(200)
	servertest.Do(s.Server, api.DisableWebhook, s.hook.WebhookRef)
	s.push(githubtest.Direct, `"404"`)
	in := control.CatchUp{WebhookRef: s.hook.WebhookRef}
	if _, err := api.CatchUpWebhook.Call(t.Context(), s.agent, in); err == nil || !strings.Contains(err.Error(), "is disabled") {
		t.Errorf("a disabled webhook: %v", err)
	}
	servertest.Do(s.Server, api.EnableWebhook, s.hook.WebhookRef)
	s.catchUp(control.HookCaughtUp{Refused: 2})
	in.Refused = true
	if _, err := api.CatchUpWebhook.Call(t.Context(), s.agent, in); domain.CodeOf(err) != domain.CodeForbidden {
		t.Errorf("an agent: %v", err)
	}
	s.catchUp(control.HookCaughtUp{Missed: 2, Asked: 2}, true)
	if s.awaitRedeliveries(2); s.outcomes(domain.Delivered) != 2 {
		t.Errorf("the history is %v", s.hook.History())
	}
}

func TestNothingIsAskedOfAHookThatSendsElsewhere(t *testing.T) {
	s := applied(t, asGitHub+fast)
	servertest.Do(s.Server, api.RotateWebhook, control.Rotation{WebhookRef: s.hook.WebhookRef, Now: true})
	s.push(githubtest.Direct, `"to the retired URL"`)
	s.catchUpFails("hookwell webhook apply")
	s.apply(200)
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1})
}

func TestNothingIsAskedForFromBeforeTheApplyOrPastGitHubsMemory(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.hub.Add(s.hook.URL)
	s.push(githubtest.Unreachable, `"before"`)
	s.wait(time.Minute)
	s.apply(200)
	s.catchUp(control.HookCaughtUp{})
	s.push(githubtest.Unreachable, `"forgotten"`)
	s.wait(domain.RedeliveryHorizon + time.Minute)
	s.catchUp(control.HookCaughtUp{})
}

func TestRedeliveriesKeepToHalfTheWebhooksRate(t *testing.T) {
	s := applied(t, asGitHub+`, "rateLimitPerMinute": 40`)
	s.push(githubtest.Unreachable, `"a"`, `"b"`)
	began := time.Now()
	if s.catchUp(control.HookCaughtUp{Missed: 2, Asked: 2}); time.Since(began) < 3*time.Second {
		t.Errorf("two asks took %v", time.Since(began))
	}
}

func TestATokenIsUsedOnlyWhileItIsApproved(t *testing.T) {
	s := applied(t, asGitHub+fast)
	approval := control.SecretHost{Name: "token", Host: s.hub.Host}
	servertest.Do(s.Server, api.SetSecret, control.NewSecret{Name: "token", Value: githubtest.Token})
	servertest.Do(s.Server, api.ApproveSecretHost, approval)
	s.apply(200, func(d *control.Destination) { d.SecretName = "token" })
	s.push(githubtest.Unreachable, `"a"`)
	servertest.Do(s.Server, api.RevokeSecretHost, approval)
	before := len(s.hub.Requests())
	if s.catchUpFails("hookwell secret approve token"); len(s.hub.Requests()) != before {
		t.Errorf("GitHub got %v", s.hub.Requests()[before:])
	}

	// An apply that fails does not change the token.
	servertest.Do(s.Server, api.ApproveSecretHost, approval)
	s.hub.Intercept(refuseAll(http.StatusUnauthorized, "Bad credentials"))
	s.apply(401)
	s.hub.Intercept(nil)
	servertest.Do(s.Server, api.DisconnectIntegration, control.IntegrationRef{Name: "github"})
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1})
}

func refuseAll(status int, message string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		githubtest.Reply(w, status, map[string]string{"message": message})
		return true
	}
}

func TestATroubleIsLoggedOnceAndWithoutSecrets(t *testing.T) {
	s := applied(t, asGitHub+fast)
	s.push(githubtest.Unreachable, `"a"`)
	token := s.hub.Tokens()[0]
	for i, c := range []struct {
		answer func(http.ResponseWriter, *http.Request) bool
		text   string
	}{
		{func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }, "cannot reach GitHub"},
		{refuseAll(http.StatusUnauthorized, fmt.Sprint("Bad ", token, " for ", s.hook.URL)), "has expired or been revoked"},
		{refuseAll(http.StatusForbidden, "API rate limit exceeded"), "nothing is asked of GitHub before"},
	} {
		s.hub.Intercept(c.answer)
		s.catchUpFails(c.text)
		s.catchUpFails(c.text)
		if lines := strings.Count(s.Log(), "cannot catch up"); lines != i+1 {
			t.Fatalf("the log has %s", s.Log())
		}
	}
	if strings.Contains(s.Log(), token) || strings.Contains(s.Log(), "/webhooks/") {
		t.Errorf("the log has %s", s.Log())
	}
	s.hub.Intercept(nil)
	s.catchUpFails("rate limit")
	s.wait(time.Minute)
	if s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1}); strings.Count(s.Log(), "works again") != 1 {
		t.Errorf("the log has %s", s.Log())
	}
}

func TestAnAskThatGitHubRefusesHoldsUpNoOther(t *testing.T) {
	s := applied(t, asGitHub+fast)
	s.push(githubtest.Unreachable, `"a"`, `"b"`)
	s.hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "001/attempts") && refuseAll(http.StatusNotFound, "Not Found")(w, r)
	})
	servertest.Do(s.Server, api.CatchUpWebhook, control.CatchUp{WebhookRef: s.hook.WebhookRef})
	s.awaitRedeliveries(1)
	s.hub.Intercept(nil)
	s.catchUp(control.HookCaughtUp{Missed: 1, Asked: 1})
	s.wantAsked(`"b"`, `"a"`)
}
