package servertest

import (
	"context"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server"
)

// StartWithGitHub is Start with a mock GitHub, whose OAuth app the server has.
func StartWithGitHub(t testing.TB, adjust ...func(*server.Config)) (*Server, *githubtest.GitHub) {
	t.Helper()
	hub := githubtest.Start(t)
	return Start(t, append(adjust, func(c *server.Config) {
		c.GitHub = github.Config{API: hub.API, ClientID: githubtest.ClientID, ClientSecret: githubtest.ClientSecret}
	})...), hub
}

// ConnectGitHub takes a user through the OAuth flow.
func (s *Server) ConnectGitHub(hub *githubtest.GitHub, user string) {
	s.T.Helper()
	caller, err := s.Control.Users.As(user, "local")
	testkit.OK(s.T, err)
	consent, err := s.Control.Integrations.Begin(context.Background(), caller, control.IntegrationStart{Name: "github", CallbackURL: s.AdminURL + "/back"})
	testkit.OK(s.T, err)
	state, code := hub.Agree(consent.URL)
	_, err = s.Control.Integrations.Complete(context.Background(), caller, control.IntegrationCallback{Name: "github", State: state, Code: code})
	testkit.OK(s.T, err)
}

// ClientWithToken returns a client of the admin listener, with a new token of a user's.
func (s *Server) ClientWithToken(user string, kind domain.TokenKind) *api.Client {
	s.T.Helper()
	owner := *s.Local
	owner.User = user
	token, err := api.CreateToken.Call(context.Background(), &owner, control.NewToken{Kind: kind})
	testkit.OK(s.T, err)
	return &api.Client{URL: s.AdminURL, Token: token.Token}
}
