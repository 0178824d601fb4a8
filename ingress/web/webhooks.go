package web

import (
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

func (r *request) webhook() control.WebhookRef {
	return control.WebhookRef{Package: r.PathValue("package"), Webhook: strings.ToLower(r.PathValue("webhook"))}
}

func (r *request) card() string {
	return cardPath(r.caller.Account, r.PathValue("package"), r.webhook().Webhook)
}

// reveal shows the URL on the card, unless the step before it has failed.
func (r *request) reveal(err error) error {
	var revealed control.Revealed
	if err == nil {
		revealed, err = r.Control.Webhooks.Reveal(r.ctx, r.caller, r.webhook())
	}
	return r.finish(err, r.card(), flash{Subject: r.webhook().Webhook, Credential: revealed.URL, Secret: revealed.Secret})
}

func revealWebhook(r *request) error { return r.reveal(nil) }

func mintWebhook(r *request) error {
	_, err := r.Control.Webhooks.Mint(r.ctx, r.caller, r.webhook())
	return r.reveal(err)
}

func rotateWebhook(r *request) error {
	err := r.consent(control.Plan{Rotate: new(r.webhook())})
	if err == nil {
		_, err = r.Control.Webhooks.Rotate(r.ctx, r.caller, control.Rotation{WebhookRef: r.webhook(), Now: r.field("now") != ""})
	}
	return r.reveal(err)
}

func enableWebhook(r *request) error {
	info, err := r.Control.Webhooks.Enable(r.ctx, r.caller, r.webhook())
	return r.finish(err, r.card(), notice("Enabled %s.", info.Name))
}

func disableWebhook(r *request) error {
	info, err := r.Control.Webhooks.Disable(r.ctx, r.caller, r.webhook())
	return r.finish(err, r.card(), notice("Disabled %s. Its URL answers 404.", info.Name))
}

func applyWebhook(r *request) error {
	owner, repo, _ := strings.Cut(r.field("repository"), "/")
	applied, err := r.Control.Integrations.Apply(r.ctx, r.caller, control.Application{Handle: r.field("handle"), Destination: control.Destination{
		Type: control.GitHubIntegration, Owner: owner, Repo: repo, Events: r.list("events"), SecretName: r.field("token"),
	}})
	if err == nil && !applied.OK {
		err = domain.Errorf(domain.CodeConflict, "%s", *applied.Error)
	}
	return r.finish(err, r.card(), notice("Registered the URL with %s/%s. %s", owner, repo, applied.Warning))
}
