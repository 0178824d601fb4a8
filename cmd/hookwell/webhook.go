package main

import (
	"context"
	"fmt"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type webhookCmd struct {
	List    webhookListCmd    `cmd:"" help:"List webhooks and their state." example:"hookwell webhook list my-package"`
	Mint    webhookMintCmd    `cmd:"" help:"Give a webhook its URL, and print it." example:"hookwell webhook mint my-package github"`
	Reveal  webhookRevealCmd  `cmd:"" help:"Print a webhook's URL. The audit log records this." example:"hookwell webhook reveal my-package github"`
	Rotate  webhookRotateCmd  `cmd:"" help:"Replace a webhook's URL, and print the new one." example:"hookwell webhook rotate my-package github --now"`
	Enable  webhookEnableCmd  `cmd:"" help:"Reopen a webhook's URL." example:"hookwell webhook enable my-package github"`
	Disable webhookDisableCmd `cmd:"" help:"Make a webhook's URL answer 404." example:"hookwell webhook disable my-package github"`
	Apply   webhookApplyCmd   `cmd:"" help:"Register a webhook with a GitHub repository, minting it if need be." example:"hookwell webhook apply my-package github --repo acme/api --events push,pull_request"`
	CatchUp webhookCatchUpCmd `cmd:"" help:"Ask GitHub to redeliver what never arrived from an applied hook." example:"hookwell webhook catch-up my-package github"`
}

type webhookArgs struct {
	packageArg
	Webhook string `arg:"" name:"name" help:"The webhook's name."`
	remote
}

func (c *webhookArgs) ref() control.WebhookRef {
	return control.WebhookRef{Package: c.Package, Webhook: c.Webhook}
}

type webhookListCmd struct {
	Package string `arg:"" optional:"" help:"The package. The default is all."`
	remote
}

func (c *webhookListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListWebhooks, control.PackageRef{Package: c.Package}, func(out control.Webhooks) { showWebhooks(out.Webhooks) })
}

func showWebhooks(webhooks []control.WebhookInfo) {
	table(webhooks, "PACKAGE\tWEBHOOK\tMODE\tVERIFICATION\tPER MINUTE\tSTATE\tHANDLE", "No webhooks: declare them in package.json, under kody.webhooks.",
		func(w control.WebhookInfo) []any {
			verification := ""
			if w.Verification != nil {
				verification = w.Verification.Type
			}
			if w.MissingSecret != "" {
				verification += " (secret not set)"
			}
			return []any{w.PackageKodyID, w.Name, w.ResponseMode, verification, w.RateLimitPerMinute, stateOf(w), w.Handle}
		})
}

func stateOf(w control.WebhookInfo) string {
	switch {
	case !w.Minted:
		return "not minted"
	case !w.Enabled:
		return "disabled"
	case w.IsStranded():
		return "enabled, apply again"
	}
	return "enabled"
}

// printURL prints the URL of a webhook that has just been minted or rotated. An agent's token gets the handle alone.
func (c *webhookArgs) printURL(ctx context.Context, w control.WebhookInfo) error {
	revealed, err := call(ctx, &c.connection, api.RevealWebhook, c.ref())
	if domain.CodeOf(err) == domain.CodeForbidden {
		return c.print(map[string]*string{"handle": w.Handle}, func() { say("%s", *w.Handle) })
	}
	if err != nil {
		return err
	}
	return c.print(revealed, func() {
		showRevealed(revealed)
		if w.PreviousURLActiveUntil != nil {
			note("Previous URL active until %s, or until the sender's first delivery to this one.", cell(w.PreviousURLActiveUntil))
		}
		if w.MissingSecret != "" {
			note("Deliveries are rejected until you run `hookwell secret set %s`.", w.MissingSecret)
		}
		for _, applied := range w.AppliedTo {
			if applied.Outdated == "" {
				continue
			}
			again := fmt.Sprintf("hookwell webhook apply %s %s --repo %s", w.PackageKodyID, w.Name, applied.Repository)
			if applied.TokenSecret != "" {
				again += " --token-secret " + applied.TokenSecret
			}
			note("%s has an earlier %s until you run `%s`.", applied.Repository, applied.Outdated, again)
		}
		if !w.Enabled {
			note("The URL answers 404 until you run `hookwell webhook enable %s %s`.", w.PackageKodyID, w.Name)
		}
	})
}

type webhookMintCmd struct{ webhookArgs }

func (c *webhookMintCmd) Run(ctx context.Context) error {
	minted, err := call(ctx, &c.connection, api.MintWebhook, c.ref())
	if err != nil {
		return err
	}
	return c.printURL(ctx, minted)
}

type webhookRevealCmd struct{ webhookArgs }

func (c *webhookRevealCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.RevealWebhook, c.ref(), showRevealed)
}

// showRevealed keeps standard output for the URL alone, which scripts read.
func showRevealed(revealed control.Revealed) {
	say("%s", revealed.URL)
	if revealed.Secret != "" {
		note("The secret to give the sender: %s", revealed.Secret)
	}
}

type webhookRotateCmd struct {
	webhookArgs
	yesFlag
	Now bool `help:"Retire the previous URL at once. Otherwise it works for 24 hours, or until the new one is used."`
}

func (c *webhookRotateCmd) Run(ctx context.Context) error {
	if err := c.confirm(ctx, &c.connection, control.Plan{Rotate: new(c.ref())}); err != nil {
		return err
	}
	rotated, err := call(ctx, &c.connection, api.RotateWebhook, control.Rotation{WebhookRef: c.ref(), Now: c.Now})
	if err != nil {
		return err
	}
	return c.printURL(ctx, rotated)
}

func showState(w control.WebhookInfo) { say("%s/%s is %s.", w.PackageKodyID, w.Name, stateOf(w)) }

type webhookEnableCmd struct{ webhookArgs }

func (c *webhookEnableCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.EnableWebhook, c.ref(), showState)
}

type webhookDisableCmd struct{ webhookArgs }

func (c *webhookDisableCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.DisableWebhook, c.ref(), showState)
}
