package control

import (
	"context"
	"crypto/subtle"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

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
	Configured  bool       `json:"configured"`
	Connected   bool       `json:"connected"`
	Login       string     `json:"login"`
	ConnectedAt *time.Time `json:"connected_at"`
}

func (c *IntegrationService) integrationInfo(catalog *domain.Catalog, caller Caller) IntegrationInfo {
	hub := c.config.GitHub
	info := IntegrationInfo{Name: GitHubIntegration, Site: hub.Web(), APIHost: hub.Host(), Configured: hub.HasApp()}
	if grant := catalog.Integrations.Named(caller.Account.ID, GitHubIntegration); grant != nil {
		info.Connected, info.Login, info.ConnectedAt = true, grant.Login, ifSet(grant.ConnectedAt)
	}
	return info
}

// Integrations lists integrations.
type Integrations struct {
	Integrations []IntegrationInfo `json:"integrations"`
}

// List describes each integration, connected or not.
func (c *IntegrationService) List(_ context.Context, caller Caller, _ None) (Integrations, error) {
	return read(c.core, func(catalog *domain.Catalog) (Integrations, error) {
		return Integrations{[]IntegrationInfo{c.integrationInfo(catalog, caller)}}, nil
	})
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
	token, login, err := c.config.GitHub.Exchange(ctx, open.Authorization, in.Code)
	if err != nil {
		return info, domain.Errorf(domain.CodeUnavailable, "%v", err)
	}
	err = c.change(ctx, caller, func(w change) error {
		if err := w.storeToken(token); err != nil {
			return err
		}
		w.record(&domain.IntegrationConnected{Name: GitHubIntegration, API: c.config.GitHub.API(), Login: login})
		info = c.integrationInfo(w.Catalog, caller)
		return nil
	})
	return info, err
}

func (w change) storeToken(token *oauth2.Token) error {
	text, err := json.Marshal(token)
	if err == nil {
		w.SetCredential(eventstore.IntegrationToken(w.caller.Account.ID, GitHubIntegration), text)
	}
	return err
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
		_ = c.config.GitHub.Revoke(ctx, token) // nobody has the token now, even if GitHub cannot be told
	}
	return None{}, err
}

func (w change) disconnectIntegrations(account string) {
	for _, grant := range w.Integrations.Of(account) {
		w.DeleteCredential(eventstore.IntegrationToken(account, grant.Name))
		w.Append(account, w.caller.Actor, &domain.IntegrationDisconnected{Name: grant.Name})
	}
}

func (c *IntegrationService) storedToken(caller Caller) (*domain.Integration, *oauth2.Token, error) {
	grant, _ := read(c.core, func(catalog *domain.Catalog) (*domain.Integration, error) {
		return catalog.Integrations.Named(caller.Account.ID, GitHubIntegration), nil
	})
	text, found, err := c.config.Store.Vault.Credential(eventstore.IntegrationToken(caller.Account.ID, GitHubIntegration))
	if err != nil {
		return nil, nil, err
	}
	if !found || grant == nil || grant.API != c.config.GitHub.API() {
		return nil, nil, domain.NotFound("%s is not connected: the owner connects it at /account/integrations. "+
			"Or name a secret that holds a token, approved with `hookwell secret approve NAME %s`", c.config.GitHub.Web(), c.config.GitHub.Host())
	}
	token := &oauth2.Token{}
	return grant, token, json.Unmarshal(text, token)
}

// integrationToken returns the caller's GitHub token, renewed if it has expired.
func (c *IntegrationService) integrationToken(ctx context.Context, caller Caller) (string, error) {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	grant, stored, err := c.storedToken(caller)
	if err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx) // a new token that is not stored is lost for good
	token, err := c.config.GitHub.Refresh(ctx, stored)
	if err != nil {
		return "", domain.Errorf(domain.CodeUnavailable, "%v: the owner connects GitHub again at /account/integrations", err)
	}
	if token.AccessToken == stored.AccessToken {
		return token.AccessToken, nil
	}
	return token.AccessToken, c.change(ctx, caller, func(w change) error {
		if now := w.Integrations.Named(caller.Account.ID, GitHubIntegration); now == nil || !now.ConnectedAt.Equal(grant.ConnectedAt) {
			return domain.Errorf(domain.CodeConflict, "the integration has just been changed: try again")
		}
		return w.storeToken(token)
	})
}
