package control

import (
	"context"
	"crypto/subtle"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/github"
)

// GitHubIntegration is the name of the one integration that there is.
const GitHubIntegration = "github"

// authorizationLifetime is as long as GitHub's code lasts.
const authorizationLifetime = 10 * time.Minute

// IntegrationService connects GitHub, and registers URLs there.
type IntegrationService struct {
	*core
	// pending has each account's latest *authorization, by account id.
	pending sync.Map
	// refreshing keeps a refresh token, which works once, from being used twice.
	refreshing sync.Mutex
}

type authorization struct {
	github.Authorization
	until time.Time
}

// IntegrationInfo describes an integration. It never holds the token.
type IntegrationInfo struct {
	Name string `json:"name"`
	// Site is where the owner's browser goes to connect, and APIHost is the host to approve a token secret for.
	Site    string `json:"site"`
	APIHost string `json:"api_host"`
	// Configured says that the operator has set up the OAuth app, without which nobody can connect.
	Configured bool `json:"configured"`
	Connected  bool `json:"connected"`
	// Refused says that there is a grant, whose token GitHub no longer accepts.
	Refused     bool       `json:"refused,omitzero"`
	Login       string     `json:"login"`
	ConnectedAt *time.Time `json:"connected_at"`
}

// integrationInfo asks for the token as Apply does, so that it says "connected" only of what Apply can use.
func (c *IntegrationService) integrationInfo(caller Caller) (IntegrationInfo, error) {
	hub := c.config.GitHub
	info := IntegrationInfo{Name: GitHubIntegration, Site: hub.Web(), APIHost: hub.Host(), Configured: hub.HasApp()}
	grant, token, err := c.storedToken(caller)
	if domain.CodeOf(err) == domain.CodeNotFound {
		return info, nil
	}
	if err != nil {
		return info, err
	}
	info.Connected, info.Refused = !token.Refused, token.Refused
	info.Login, info.ConnectedAt = grant.Login, ifSet(grant.ConnectedAt)
	return info, nil
}

// Integrations lists integrations.
type Integrations struct {
	Integrations []IntegrationInfo `json:"integrations"`
}

// List describes each integration, connected or not.
func (c *IntegrationService) List(_ context.Context, caller Caller, _ None) (Integrations, error) {
	info, err := c.integrationInfo(caller)
	return Integrations{[]IntegrationInfo{info}}, err
}

// IntegrationRef names an integration.
type IntegrationRef struct {
	Name string `json:"name"`
}

func checkIntegration(name string) error {
	if !strings.EqualFold(name, GitHubIntegration) {
		return domain.NotFound("there is no such integration: the only one is %s", GitHubIntegration)
	}
	return nil
}

// IntegrationStart names an integration, and the page to which the provider is to send the browser back.
type IntegrationStart struct {
	Name        string `json:"name"`
	CallbackURL string `json:"callback_url"`
}

// Consent is the provider's page on which the owner agrees.
type Consent struct {
	URL string `json:"url"`
}

// Begin starts the OAuth flow. It replaces the account's earlier attempt, if one is open.
func (c *IntegrationService) Begin(_ context.Context, caller Caller, in IntegrationStart) (Consent, error) {
	if err := caller.mustOwn("connect an integration"); err != nil {
		return Consent{}, err
	}
	if err := checkIntegration(in.Name); err != nil {
		return Consent{}, err
	}
	if !c.config.GitHub.HasApp() {
		return Consent{}, domain.Errorf(domain.CodeConflict,
			"the server has no GitHub OAuth app: its operator sets --github-client-id and HOOKWELL_GITHUB_CLIENT_SECRET")
	}
	if callback, err := url.Parse(in.CallbackURL); err != nil || callback.Host == "" {
		return Consent{}, domain.Invalid("the callback must be a whole URL")
	}
	started, page := c.config.GitHub.Authorize(in.CallbackURL)
	c.pending.Store(caller.Account.ID, &authorization{started, c.config.Store.Now().Add(authorizationLifetime)})
	return Consent{page}, nil
}

// IntegrationCallback is the query with which the provider sent the browser back.
type IntegrationCallback struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Code is empty if the owner declined.
	Code string `json:"code"`
}

// Complete ends the flow that the same account began, once, and stores the token.
func (c *IntegrationService) Complete(ctx context.Context, caller Caller, in IntegrationCallback) (info IntegrationInfo, err error) {
	if err := caller.mustOwn("connect an integration"); err != nil {
		return info, err
	}
	if err := checkIntegration(in.Name); err != nil {
		return info, err
	}
	stored, _ := c.pending.Load(caller.Account.ID)
	open, _ := stored.(*authorization)
	if open == nil || subtle.ConstantTimeCompare([]byte(open.State), []byte(in.State)) != 1 ||
		!c.pending.CompareAndDelete(caller.Account.ID, open) || c.config.Store.Now().After(open.until) {
		return info, domain.Invalid("this attempt to connect GitHub has expired, or was not begun here: connect again")
	}
	if in.Code == "" {
		return info, domain.Invalid("GitHub did not grant access: connect again to retry")
	}
	token, login, err := c.config.GitHub.Exchange(ctx, open.Authorization, in.Code, c.config.Store.Now())
	if err != nil {
		return info, domain.Errorf(domain.CodeUnavailable, "%v", err)
	}
	err = c.change(ctx, caller, func(w change) error {
		if err := w.storeToken(grantToken{Token: *token}); err != nil {
			return err
		}
		w.record(&domain.IntegrationConnected{Name: GitHubIntegration, API: c.config.GitHub.API(), Login: login})
		return nil
	})
	if err != nil {
		return info, err
	}
	return c.integrationInfo(caller)
}

// Disconnect drops the token, and asks the provider to revoke it. Hooks that were applied stay.
func (c *IntegrationService) Disconnect(ctx context.Context, caller Caller, in IntegrationRef) (None, error) {
	if err := caller.mustOwn("disconnect an integration"); err != nil {
		return None{}, err
	}
	if err := checkIntegration(in.Name); err != nil {
		return None{}, err
	}
	_, token, _ := c.storedToken(caller) // a token that cannot be used is dropped all the same
	err := c.change(ctx, caller, func(w change) error {
		if w.Integrations.Named(caller.Account.ID, GitHubIntegration) == nil {
			return domain.NotFound("GitHub is not connected")
		}
		w.disconnectIntegrations(caller.Account.ID)
		return nil
	})
	if err == nil && token != nil {
		_ = c.config.GitHub.Revoke(ctx, &token.Token) // nobody has the token now, even if GitHub cannot be told
	}
	return None{}, err
}

func (w change) disconnectIntegrations(account string) {
	for _, grant := range w.Integrations.Of(account) {
		w.DeleteCredential(eventstore.IntegrationToken(account, grant.Name))
		w.Append(account, w.caller.Actor, &domain.IntegrationDisconnected{Name: grant.Name})
	}
}
