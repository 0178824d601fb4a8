package control

import (
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/github"
)

// grantToken is what the vault has of an account's grant at GitHub.
type grantToken struct {
	oauth2.Token
	// Refused says that GitHub turned the token down when it was last used or renewed.
	Refused bool `json:"refused,omitzero"`
}

func (w change) storeToken(token grantToken) error {
	text, err := json.Marshal(token)
	if err == nil {
		w.SetCredential(eventstore.IntegrationToken(w.caller.Account.ID, GitHubIntegration), text)
	}
	return err
}

func (c *IntegrationService) storedToken(caller Caller) (*domain.Integration, *grantToken, error) {
	grant, _ := read(c.core, func(catalog *domain.Catalog) (*domain.Integration, error) {
		return catalog.Integrations.Named(caller.Account.ID, GitHubIntegration), nil
	})
	text, found, err := c.config.Store.Vault.Credential(eventstore.IntegrationToken(caller.Account.ID, GitHubIntegration))
	if err != nil {
		return nil, nil, err
	}
	if hub := c.config.GitHub; !found || grant == nil || grant.API != hub.API() {
		return nil, nil, domain.NotFound("%s is not connected: the owner connects it at /account/integrations. "+
			"Or name a secret that holds a token, approved with `hookwell secret approve NAME %s`", hub.Web(), hub.Host())
	}
	token := &grantToken{}
	return grant, token, json.Unmarshal(text, token)
}

// replaceToken stores a grant's token, unless the grant has ended since it was read.
func (c *IntegrationService) replaceToken(
	ctx context.Context, caller Caller, grant *domain.Integration, token grantToken,
) error {
	return c.change(ctx, caller, func(w change) error {
		present := w.Integrations.Named(caller.Account.ID, GitHubIntegration)
		if present == nil || !present.ConnectedAt.Equal(grant.ConnectedAt) {
			return domain.Errorf(domain.CodeConflict, "the integration has just been changed: try again")
		}
		return w.storeToken(token)
	})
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
	token, err := c.config.GitHub.Refresh(ctx, &stored.Token, c.config.Store.Now())
	if errors.Is(err, github.ErrGrantEnded) && !stored.Refused {
		_ = c.replaceToken(ctx, caller, grant, grantToken{stored.Token, true}) // the next renewal notes it, if this fails
	}
	if err != nil {
		return "", domain.Errorf(domain.CodeUnavailable, "%v: the owner connects GitHub again at /account/integrations", err)
	}
	if token.AccessToken == stored.AccessToken {
		return token.AccessToken, nil
	}
	return token.AccessToken, c.replaceToken(ctx, caller, grant, grantToken{Token: *token})
}

// noteAnswer keeps whether GitHub accepts a token, if that is the integration's. The token stays after a 401, which
// GitHub also gives during its own outages.
func (c *IntegrationService) noteAnswer(ctx context.Context, caller Caller, token string, answer error) {
	refused := github.StatusOf(answer) == http.StatusUnauthorized
	if answer != nil && !refused {
		return
	}
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	grant, stored, err := c.storedToken(caller)
	if err == nil && stored.AccessToken == token && stored.Refused != refused {
		_ = c.replaceToken(ctx, caller, grant, grantToken{stored.Token, refused}) // the next answer notes it, if this fails
	}
}

// TokenSecrets returns the secrets with which Apply would let the caller authorise itself for a package's webhooks.
// With no package, it returns those that serve for any.
func (c *IntegrationService) TokenSecrets(caller Caller, packageID string) (names []string) {
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		for _, secret := range catalog.Secrets.Of(caller.Account.ID) {
			if c.checkApproved(secret, packageID, domain.Header("authorization"), "") == nil {
				names = append(names, secret.Name)
			}
		}
	})
	return names
}
