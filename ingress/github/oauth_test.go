package github_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestTheStateIsBoundToTheAccountUsedOnceAndExpires(t *testing.T) {
	s, hub := servertest.StartWithGitHub(t)
	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	me, _ := s.Control.Users.As("me", "local")
	other, _ := s.Control.Users.As("other", "local")
	start := control.IntegrationStart{Name: "github", CallbackURL: s.AdminURL + "/back"}
	begin := func(caller control.Caller) (state, code string) {
		consent, err := s.Control.Integrations.Begin(t.Context(), caller, start)
		testkit.OK(t, err)
		return hub.Agree(consent.URL)
	}
	complete := func(what string, caller control.Caller, state, code string, want bool) {
		t.Helper()
		info, err := s.Control.Integrations.Complete(t.Context(), caller, control.IntegrationCallback{Name: "github", State: state, Code: code})
		if (err == nil) != want || want && info.Login != githubtest.Login || !want && domain.CodeOf(err) == domain.CodeInternal {
			t.Errorf("%s: %+v, %v", what, info, err)
		}
	}

	if _, err := s.Control.Integrations.Begin(t.Context(), me.AsAgent(), start); domain.CodeOf(err) != domain.CodeForbidden {
		t.Errorf("an agent began the flow: %v", err)
	}
	state, code := begin(me)
	s.Advance(11 * time.Minute)
	complete("late", me, state, code, false)
	state, _ = begin(me)
	complete("declined", me, state, "", false)
	state, _ = begin(me)
	_, othersCode := begin(other)
	complete("another attempt's code", me, state, othersCode, false)

	state, code = begin(me)
	complete("another account", other, state, code, false)
	complete("an agent", me.AsAgent(), state, code, false)
	complete("no state", me, "", code, false)
	complete("the owner", me, state, code, true)
	asked := len(hub.Requests())
	if complete("again", me, state, code, false); len(hub.Requests()) != asked {
		t.Error("a used state reached GitHub")
	}
}

func TestTheTokenIsKeptEncryptedAndDisconnectingRevokesIt(t *testing.T) {
	s := newScene(t)
	s.Restart()
	s.agent.URL = s.AdminURL
	s.apply(201)
	token := s.hub.Tokens()[0]
	testkit.OK(t, filepath.WalkDir(s.Config.Store.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(token)) {
			t.Errorf("%s holds the token", path)
		}
		return nil
	}))
	servertest.Do(s.Server, api.DisconnectIntegration, control.IntegrationRef{Name: "github"})
	if info := servertest.Do(s.Server, api.ListIntegrations, control.None{}).Integrations[0]; info.Connected || len(s.hub.Tokens()) != 1 || storedTokens(s.Server) != 0 {
		t.Errorf("after disconnecting: %+v, and GitHub has %v", info, s.hub.Tokens())
	}
	s.refused("is not connected")
}

func storedTokens(s *servertest.Server) (count int) {
	prefix := kv.ErasableTable.Key().Text("integration")
	testkit.OK(s.T, s.Store.Rows.Scan(prefix, prefix.End(), func(kv.Key, []byte) bool { count++; return true }))
	return count
}

func TestRemovingAUserDropsTheirToken(t *testing.T) {
	s, hub := servertest.StartWithGitHub(t)
	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	s.ConnectGitHub(hub, "other")
	before := storedTokens(s)
	if servertest.Do(s, api.RemoveUser, control.UserRemoval{Name: "other"}); before != 1 || storedTokens(s) != 0 {
		t.Errorf("%d tokens before, and %d after", before, storedTokens(s))
	}
}

func TestAnExpiredTokenIsRenewedAndTheNewOneKept(t *testing.T) {
	s := newScene(t)
	s.hub.TokenLifetime = time.Second
	s.ConnectGitHub(s.hub, "me")
	s.apply(201)
	s.apply(200)
	if asked := strings.Count(strings.Join(s.hub.Requests(), "\n"), "access_token"); asked != 4 {
		t.Errorf("GitHub gave %d tokens, want two for connecting and two renewals", asked)
	}
}

func TestATokenGoesOnlyToTheGitHubThatGaveIt(t *testing.T) {
	s := newScene(t)
	s.hub = githubtest.Start(t)
	s.Config.GitHub.API = s.hub.API
	s.Restart()
	s.agent.URL = s.AdminURL
	s.refused("is not connected")
}
