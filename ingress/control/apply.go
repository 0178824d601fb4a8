package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/ingress/github"
)

const (
	applyTimeout       = time.Minute
	maxApplyErrorRunes = 500
)

// Destination is a GitHub repository. It has no field for a URL, since the caller could then learn the webhook's.
type Destination struct {
	Type        string   `json:"type" jsonschema:"Always github."`
	Owner       string   `json:"owner" jsonschema:"The user or organisation, such as acme."`
	Repo        string   `json:"repo" jsonschema:"The repository's name without its owner, such as api."`
	Events      []string `json:"events,omitempty" jsonschema:"GitHub's event names, or *. Left out, a new hook gets push and an existing one keeps its own."`
	ContentType string   `json:"contentType,omitempty" jsonschema:"json (for a new hook, the default) or form."`
	Active      *bool    `json:"active,omitzero" jsonschema:"Whether GitHub sends deliveries. For a new hook, the default is true."`
	Integration string   `json:"integration,omitempty" jsonschema:"The owner's OAuth integration that authorises this. The default is github."`
	SecretName  string   `json:"secretName,omitempty" jsonschema:"In place of an integration: a secret that holds a GitHub token, which the owner has approved for the API's host."`
	// HookSecretName is needed only for a webhook that declares no verification.
	HookSecretName string `json:"hookSecretName,omitempty" jsonschema:"The secret with which GitHub signs. The default is the webhook's verification.secretName."`
}

// Application is a minted webhook and where to register it.
type Application struct {
	Handle      string      `json:"handle" jsonschema:"The handle that webhookUrlMint returned."`
	Destination Destination `json:"destination"`
}

// Applied is the provider's answer, without the URL or any secret. HTTPStatus is 0 if there was none.
type Applied struct {
	OK         bool    `json:"ok"`
	URLHost    string  `json:"url_host"`
	HTTPStatus int     `json:"http_status"`
	RemoteID   *string `json:"remote_id"`
	Error      *string `json:"error"`
	// Warning says why deliveries will not be accepted, though the hook is in place.
	Warning string `json:"warning,omitempty"`
}

// Apply registers a webhook's URL and signing secret with a GitHub repository, or updates the hook that
// has an earlier URL of it. A refusal of GitHub's is a result, not an error.
func (c *IntegrationService) Apply(ctx context.Context, caller Caller, in Application) (Applied, error) {
	to := in.Destination
	hook := github.Hook{Owner: to.Owner, Repo: to.Repo, Events: to.Events, ContentType: strings.ToLower(to.ContentType), Active: to.Active}
	if !strings.EqualFold(to.Type, GitHubIntegration) {
		return Applied{}, domain.Invalid("destination.type must be github: for another provider, the owner copies the URL from the package's settings page")
	}
	if err := hook.Check(); err != nil {
		return Applied{}, err
	}
	d, err := read(c.core, func(catalog *domain.Catalog) (declared, error) { return findHandle(catalog, caller, in.Handle) })
	if err != nil {
		return Applied{}, err
	}
	started := &domain.ApplyStarted{
		Target: d.mint.Target, Generation: d.mint.Generation, Host: c.config.GitHub.Host(), Repository: to.Owner + "/" + to.Repo, TokenSecret: to.SecretName,
	}
	if to.SecretName == "" {
		started.Integration = GitHubIntegration
	}
	token, err := c.githubToken(ctx, caller, d.pkg.ID, to)
	if err != nil {
		return Applied{}, err
	}
	if started.HookSecret, hook.Secret, err = c.hookSecret(caller, d, to.HookSecretName); err != nil {
		return Applied{}, err
	}
	address, err := c.addressOf(caller, d)
	if err != nil {
		return Applied{}, err
	}
	hook.URL = c.config.Origin.URL(address)
	if err := c.note(ctx, caller, started); err != nil {
		return Applied{}, err
	}

	limited, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	registered, err := c.config.GitHub.Register(limited, token, hook)
	c.noteAnswer(ctx, caller, token, err)
	out := Applied{OK: err == nil, URLHost: c.config.Origin.Host(), HTTPStatus: cmp.Or(registered.Status, github.StatusOf(err))}
	if err == nil {
		out.RemoteID, out.Warning = &registered.ID, applyWarning(d)
	} else {
		out.Error = new(explainGitHub(err, scrub.New([]byte(hook.URL), []byte(address.Secret), []byte(hook.Secret), []byte(token))))
	}
	return out, c.recordAnswer(ctx, caller, &domain.ApplyFinished{
		Target: d.mint.Target, Repository: started.Repository, HTTPStatus: out.HTTPStatus, RemoteID: registered.ID,
	})
}

// note records an event that changes nothing.
func (c *core) note(ctx context.Context, caller Caller, data domain.EventData) error {
	return c.change(ctx, caller, func(w change) error {
		w.record(data)
		return nil
	})
}

func findHandle(catalog *domain.Catalog, caller Caller, handle string) (declared, error) {
	mint := catalog.Mints.ByID(handle)
	if mint == nil || mint.Account != caller.Account.ID {
		// The handle is not quoted back: it may be a URL, given in its place.
		return declared{}, domain.NotFound("there is no such handle: minting a webhook returns one, which begins with whh_")
	}
	return findMinted(catalog, caller, WebhookRef{mint.Package, mint.Webhook})
}

func (c *IntegrationService) githubToken(ctx context.Context, caller Caller, pkg string, to Destination) (string, error) {
	if to.SecretName == "" {
		if err := checkIntegration(cmp.Or(to.Integration, GitHubIntegration)); err != nil {
			return "", err
		}
		return c.integrationToken(ctx, caller)
	}
	if to.Integration != "" {
		return "", domain.Invalid("give integration or secretName, not both")
	}
	secret, value, err := c.secretValue(caller, to.SecretName)
	if err == nil {
		err = c.checkApproved(secret, pkg, domain.Header("authorization"), "")
	}
	return strings.TrimSpace(string(value)), err
}

// checkApproved refuses to send GitHub a secret, on a package's behalf, in a place for which it is not approved.
// flags are those with which the owner would approve that place.
func (c *IntegrationService) checkApproved(secret *domain.Secret, pkg string, place domain.Place, flags string) error {
	var hosts []string
	for _, approval := range secret.Approvals.For(domain.Server, pkg) {
		if approval.Covers(place) {
			hosts = append(hosts, approval.Host)
		}
	}
	if c.config.GitHub.ApprovedBy(hosts) {
		return nil
	}
	return domain.Errorf(domain.CodeForbidden,
		"the secret %s may not be sent to %s until the owner runs `hookwell secret approve %[1]s %[2]s%s`",
		secret.Name, c.config.GitHub.Host(), flags)
}

// hookSecret returns the secret with which GitHub is to sign, if any.
//
// An agent chooses its name, here or in a manifest, so that alone must not send a secret out. An agent may send
// one whose value an agent gave, one that the owner approved for that field at GitHub, and one that the owner's
// own version of the package has GitHub sign with. The webhook's own secret is good for nothing else, so it goes wherever the URL does.
func (c *IntegrationService) hookSecret(caller Caller, d declared, asked string) (name, value string, err error) {
	verifies := ""
	if signer := d.webhook.Sender(); github.Satisfies(signer) && d.webhook.Verification.Verifies() {
		verifies = d.mint.SecretName(signer.SecretName())
	}
	if name = cmp.Or(asked, verifies); name == "" {
		return "", "", nil
	}
	if verifies != "" && name != verifies {
		return "", "", domain.Invalid("%s is verified with the secret %s, so GitHub cannot sign with another: leave hookSecretName out", d.webhook.Name, verifies)
	}
	if name == d.mint.SecretName(sender.OwnSecret) && name == verifies {
		plain, err := c.senderSecret(caller, d)
		return name, string(plain), err
	}
	secret, plain, err := c.secretValue(caller, name)
	if err != nil {
		return "", "", err
	}
	ownersChoice := caller.Kind == domain.OwnerToken || name == verifies && !d.pkg.ByAgent
	if !ownersChoice && !secret.ByAgent {
		const place = domain.Place("field:config.secret")
		if err := c.checkApproved(secret, d.pkg.ID, place, " --in "+string(place)); err != nil {
			return "", "", err
		}
	}
	return name, string(plain), nil
}

func applyWarning(d declared) string {
	switch {
	case !github.Satisfies(d.webhook.Sender()):
		return fmt.Sprintf(`%s is not verified as GitHub signs, so it will reject GitHub's deliveries: declare "verification": {"type": "github", "secretName": …}, and apply again`, d.webhook.Name)
	case !d.mint.Enabled:
		return d.webhook.Name + " is disabled, and answers 404 until it is enabled"
	}
	return ""
}

// longWord matches what could be a piece of a URL's secret, or another webhook's, which a scrubber cannot know.
var longWord = regexp.MustCompile(`\S*(/@\S+/webhooks/|[A-Za-z0-9_-]{32})\S*`)

// explainGitHub scrubs before it cuts, since half a secret would no longer be found.
func explainGitHub(err error, secrets *scrub.Scrubber) string {
	text := fmt.Sprintf("%.*s", maxApplyErrorRunes, longWord.ReplaceAllString(secrets.String(err.Error()), scrub.Mask))
	switch status := github.StatusOf(err); {
	case status == http.StatusUnauthorized:
		return text + " (the token has expired or been revoked: the owner connects GitHub again, or replaces the token)"
	case status == http.StatusNotFound:
		return text + " (there is no such repository or hook, or the token may not manage its hooks)"
	case status/100 == 3:
		return text + " (redirects are not followed: if the repository has moved, give its new owner and name)"
	}
	return text
}

// recordAnswer records a provider's answer, as the server's own act if the caller's token has been revoked meanwhile.
func (c *core) recordAnswer(ctx context.Context, caller Caller, data domain.EventData) error {
	err := c.note(ctx, caller, data)
	if errors.Is(err, domain.ErrBadToken) {
		caller.Actor = ""
		return c.note(ctx, caller, data)
	}
	return err
}
