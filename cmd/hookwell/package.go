package main

import (
	"context"
	"fmt"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type packageCmd struct {
	List     packageListCmd     `cmd:"" help:"List packages." example:"hookwell package list"`
	Show     packageShowCmd     `cmd:"" help:"Show a package's webhooks, hosts and versions." example:"hookwell package show my-package"`
	Download packageDownloadCmd `cmd:"" help:"Write the code of a version, as it ran, to a new directory." example:"hookwell package download my-package 3"`
	Rollback packageRollbackCmd `cmd:"" help:"Make an earlier version live again." example:"hookwell package rollback my-package 3"`
	Remove   packageRemoveCmd   `cmd:"" help:"Remove a package, with its URLs and its storage." example:"hookwell package remove my-package"`
	Allow    packageAllowCmd    `cmd:"" help:"Let a package fetch from a host." example:"hookwell package allow my-package api.github.com"`
	Deny     packageDenyCmd     `cmd:"" help:"Take a host off a package's list." example:"hookwell package deny my-package api.github.com"`
}

type packageArg struct {
	Package string `arg:"" help:"The package's kody.id, scoped name or id."`
}

type packageListCmd struct{ remote }

func (c *packageListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListPackages, control.None{}, func(out control.Packages) {
		table(out.Packages, "PACKAGE\tNAME\tVERSION\tWEBHOOKS\tPUBLISHED", "No packages yet: publish one with `hookwell publish DIR`.",
			func(p control.PackageInfo) []any {
				return []any{p.KodyID, p.Name, p.Version, p.WebhookCount, p.PublishedAt}
			})
	})
}

type packageShowCmd struct {
	packageArg
	remote
}

func (c *packageShowCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ShowPackage, control.PackageRef{Package: c.Package}, func(p control.PackageDetail) {
		say("%s (%s, %s), version %d", p.Name, p.KodyID, p.PackageID, p.Version)
		if p.Description != "" {
			say("%s", oneLine(p.Description))
		}
		say("Allowed hosts: %s\n", cell(p.AllowedHosts))
		showWebhooks(p.Webhooks)
		say("")
		table(p.Versions, "VERSION\tPUBLISHED\tWEBHOOKS\tROLLBACK TO\tSOURCE", "", func(v control.VersionInfo) []any {
			return []any{v.Version, v.PublishedAt, v.WebhookCount, unlessZero(v.RollbackTo), v.Describe()}
		})
		showNextSteps(p.PackageInfo, p.Webhooks)
	})
}

func unlessZero(n int) *int {
	if n == 0 {
		return nil
	}
	return &n
}

type packageRollbackCmd struct {
	packageArg
	Version int `arg:"" optional:"" help:"The version. The default is the one before the live one."`
	yesFlag
	remote
}

func (c *packageRollbackCmd) Run(ctx context.Context) error {
	rollback := control.Rollback{Package: c.Package, Version: c.Version}
	if err := c.confirm(ctx, &c.connection, control.Plan{Rollback: &rollback}); err != nil {
		return err
	}
	return ask(ctx, &c.remote, api.RollbackPackage, rollback, showPublished)
}

// discardFlag is the consent that a removal needs when it would lose deliveries.
type discardFlag struct {
	Force bool `help:"Discard the deliveries that are queued, or have failed and are kept."`
}

type packageRemoveCmd struct {
	discardFlag
	packageArg
	remote
}

func (c *packageRemoveCmd) Run(ctx context.Context) error {
	removal := control.PackageRemoval{Package: c.Package, Force: c.Force}
	return ask(ctx, &c.remote, api.RemovePackage, removal, func(control.None) { say("Removed %s.", c.Package) })
}

type hostArg struct {
	Host string `arg:"" help:"A name, *. and a name, or an IP address, with an optional port."`
}

type packageHostArgs struct {
	packageArg
	hostArg
	remote
}

func (c *packageHostArgs) run(ctx context.Context, operation api.Operation[control.PackageHost, control.PackageHosts]) error {
	// The operator asks, on the user's behalf, since a user may not allow an address.
	in := control.PackageHost{Package: c.Package, Host: c.Host, User: c.User}
	c.User = ""
	return ask(ctx, &c.remote, operation, in, func(p control.PackageHosts) {
		say("%s may fetch from: %s", p.KodyID, cell(p.AllowedHosts))
		if len(p.UncoveredSecrets) > 0 {
			say("\nSecrets are approved for that host, but not for %s. If it should send one:", p.KodyID)
		}
		for _, secret := range p.UncoveredSecrets {
			approve := fmt.Sprintf("hookwell secret approve %s %s --package %s", secret.Name, domain.QuoteHost(secret.Host), p.KodyID)
			if in.User != "" {
				approve += " --user " + in.User
			}
			say("  %s", approve)
		}
	})
}

type packageAllowCmd struct{ packageHostArgs }

func (c *packageAllowCmd) Run(ctx context.Context) error { return c.run(ctx, api.AllowHost) }

type packageDenyCmd struct{ packageHostArgs }

func (c *packageDenyCmd) Run(ctx context.Context) error { return c.run(ctx, api.DenyHost) }
