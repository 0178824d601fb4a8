package github

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// scope lets a token read and write repositories' hooks, and not their code.
const scope = "write:repo_hook"

// renewalMargin is how long before its expiry a token is renewed, so that it lasts for the requests that follow.
const renewalMargin = time.Minute

// HasApp reports whether the operator has configured an OAuth app.
func (c *Client) HasApp() bool { return c.config.ClientID != "" }

// Web returns the address of the site whose API this is. Enterprise Server has its API under /api/v3;
// github.com and ghe.com have theirs on the subdomain api.
func (c *Client) Web() string {
	if site, isServer := strings.CutSuffix(c.API(), "/api/v3"); isServer {
		return site
	}
	return c.api.Scheme + "://" + strings.TrimPrefix(c.api.Host, "api.") + c.api.EscapedPath()
}

func (c *Client) app(callback string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.config.ClientID, ClientSecret: c.config.ClientSecret, RedirectURL: callback, Scopes: []string{scope},
		Endpoint: oauth2.Endpoint{
			AuthURL: c.Web() + "/login/oauth/authorize", TokenURL: c.Web() + "/login/oauth/access_token", AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// Authorization is one attempt at the web flow. Only its State may leave the server.
type Authorization struct{ State, verifier, callback string }

// Authorize starts the web flow, and returns the page to which the owner's browser goes.
func (c *Client) Authorize(callback string) (Authorization, string) {
	a := Authorization{oauth2.GenerateVerifier(), oauth2.GenerateVerifier(), callback}
	return a, c.app(callback).AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.verifier))
}

// Exchange trades the callback's code for a token, and finds whose it is.
func (c *Client) Exchange(
	ctx context.Context, a Authorization, code string, now time.Time,
) (token *oauth2.Token, login string, err error) {
	token, err = c.app(a.callback).Exchange(context.WithValue(ctx, oauth2.HTTPClient, c.http), code, oauth2.VerifierOption(a.verifier))
	if err != nil {
		return nil, "", withoutBody(err)
	}
	var user struct {
		Login string `json:"login"`
	}
	if _, err := c.call(ctx, bearer(token.AccessToken), http.MethodGet, "/user", nil, &user); err != nil {
		return nil, "", fmt.Errorf("GitHub did not say whose token it gave (status %d)", StatusOf(err))
	}
	return datedFrom(now, token), fmt.Sprintf("%.100s", user.Login), nil
}

// ErrGrantEnded is in the error of a Refresh that will never work, as after the owner has revoked the app.
var ErrGrantEnded = errors.New("the grant has ended")

// Refresh returns the token itself while it is good, and otherwise its successor.
func (c *Client) Refresh(ctx context.Context, token *oauth2.Token, now time.Time) (*oauth2.Token, error) {
	if token.Expiry.IsZero() || now.Add(renewalMargin).Before(token.Expiry) {
		return token, nil
	}
	// With no access token, oauth2 renews without asking the machine's clock.
	expired := &oauth2.Token{RefreshToken: token.RefreshToken}
	renewed, err := c.app("").TokenSource(context.WithValue(ctx, oauth2.HTTPClient, c.http), expired).Token()
	if refused, is := errors.AsType[*oauth2.RetrieveError](err); is && refused.ErrorCode == "bad_refresh_token" {
		return nil, fmt.Errorf("%w: %w", ErrGrantEnded, withoutBody(err))
	}
	if err != nil {
		return nil, withoutBody(err)
	}
	return datedFrom(now, renewed), nil
}

// datedFrom moves a new token's expiry from the machine's clock, which oauth2 reads, to the server's.
func datedFrom(now time.Time, token *oauth2.Token) *oauth2.Token {
	if !token.Expiry.IsZero() {
		token.Expiry = now.Add(time.Until(token.Expiry))
	}
	return token
}

// Revoke ends a token at GitHub.
func (c *Client) Revoke(ctx context.Context, token *oauth2.Token) error {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(c.config.ClientID+":"+c.config.ClientSecret))
	path := "/applications/" + url.PathEscape(c.config.ClientID) + "/token"
	_, err := c.call(ctx, basic, http.MethodDelete, path, map[string]string{"access_token": token.AccessToken}, nil)
	return err
}

// withoutBody keeps the body that oauth2 quotes, which could echo the client secret, out of an error.
func withoutBody(err error) error {
	if refused, is := errors.AsType[*oauth2.RetrieveError](err); is {
		return fmt.Errorf("GitHub gave no token: %.60q (status %d)", refused.ErrorCode, refused.Response.StatusCode)
	}
	return errors.New("cannot reach GitHub: " + fetch.PlainError(err))
}
