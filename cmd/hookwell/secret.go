package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type secretCmd struct {
	Set      secretSetCmd      `cmd:"" help:"Set a secret to what is on standard input, less one trailing newline." example:"hookwell secret set githubWebhookSecret < secret.txt"`
	Generate secretGenerateCmd `cmd:"" help:"Set a secret to a random value, and print it once." example:"hookwell secret generate githubWebhookSecret"`
	List     secretListCmd     `cmd:"" help:"List secrets, without their values." example:"hookwell secret list"`
	Delete   secretDeleteCmd   `cmd:"" help:"Delete a secret." example:"hookwell secret delete githubWebhookSecret"`
	Approve  secretApproveCmd  `cmd:"" help:"Let fetches carry a secret to a host: in headers, from the packages that are allowed the host now." example:"hookwell secret approve slackToken slack.com\nhookwell secret approve botToken api.telegram.org --in path --package alerts"`
	Revoke   secretRevokeCmd   `cmd:"" help:"Take a host off a secret's list." example:"hookwell secret revoke slackToken slack.com"`
	Expose   secretExposeCmd   `cmd:"" help:"Put a secret in one package's environment, for an SDK that must hold it." example:"hookwell secret expose AWS_SECRET_ACCESS_KEY my-package"`
	Conceal  secretConcealCmd  `cmd:"" help:"Take a secret out of a package's environment." example:"hookwell secret conceal AWS_SECRET_ACCESS_KEY my-package"`
}

type secretArg struct {
	Name string `arg:"" help:"The secret's name."`
}

func (a secretArg) plan() control.Plan { return control.Plan{Secret: &control.SecretRef{Name: a.Name}} }

type newSecretArgs struct {
	secretArg
	KeepPrevious time.Duration `help:"How long the value that this replaces still verifies signatures, such as 24h." placeholder:"DURATION"`
	remote
}

func (c *newSecretArgs) with(value string) control.NewSecret {
	return control.NewSecret{Name: c.Name, Value: value, KeepPreviousSeconds: int64(c.KeepPrevious / time.Second)}
}

type secretSetCmd struct{ newSecretArgs }

func (c *secretSetCmd) Run(ctx context.Context) error {
	// At a terminal, the prompt for the value is the chance to stop.
	warn(ctx, &c.connection, c.plan())
	value, err := readSecret(ctx, "Value of "+c.Name+": ")
	if err != nil {
		return err
	}
	return ask(ctx, &c.remote, api.SetSecret, c.with(value), func(s control.SecretInfo) {
		say("Set %s.", s.Name)
		if s.PreviousValidUntil != nil {
			say("The previous value verifies until %s.", cell(s.PreviousValidUntil))
		}
	})
}

type secretGenerateCmd struct {
	newSecretArgs
	yesFlag
}

func (c *secretGenerateCmd) Run(ctx context.Context) error {
	if err := c.confirm(ctx, &c.connection, c.plan()); err != nil {
		return err
	}
	return ask(ctx, &c.remote, api.GenerateSecret, c.with(""), func(s control.SecretInfo) {
		say("%s", s.Value)
		note("Give this to the sender now: it is not shown again.")
	})
}

type secretListCmd struct{ remote }

func (c *secretListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListSecrets, control.None{}, func(out control.Secrets) {
		table(out.Secrets, "NAME\tUPDATED\tPREVIOUS VALID UNTIL\tAPPROVED FOR\tEXPOSED TO", "No secrets yet: set one with `hookwell secret set NAME`.",
			func(s control.SecretInfo) []any {
				return []any{s.Name, s.UpdatedAt, s.PreviousValidUntil, strings.Join(approvalsOf(s), "; "), s.ExposedTo}
			})
	})
}

type secretDeleteCmd struct {
	secretArg
	yesFlag
	remote
}

func (c *secretDeleteCmd) Run(ctx context.Context) error {
	if err := c.confirm(ctx, &c.connection, c.plan()); err != nil {
		return err
	}
	return ask(ctx, &c.remote, api.DeleteSecret, control.SecretRef{Name: c.Name}, func(control.None) { say("Deleted %s.", c.Name) })
}

func approvalsOf(s control.SecretInfo) (lines []string) {
	for _, approval := range s.Approvals {
		lines = append(lines, approval.String())
	}
	return lines
}

func showApprovals(s control.SecretInfo) {
	if len(s.Approvals) == 0 {
		say("%s may be sent nowhere.", s.Name)
		return
	}
	say("%s may be sent to:\n%s", s.Name, indent(strings.Join(approvalsOf(s), "\n")))
}

type secretApproveCmd struct {
	secretArg
	hostArg
	Package []string `help:"A package whose fetches may carry it, in place of those that are allowed the host now. May be repeated." placeholder:"PKG"`
	In      []string `sep:"none" help:"A place besides headers: url (or only its path, or query:NAME), field:NAME (a JSON member or form field) or body. With header:NAME, other headers are left out. May be repeated." placeholder:"PLACE"`
	remote
}

func (c *secretApproveCmd) Run(ctx context.Context) error {
	in := control.SecretHost{Name: c.Name, Host: c.Host, Packages: c.Package, In: c.In}
	return ask(ctx, &c.remote, api.ApproveSecretHost, in, func(s control.SecretInfo) {
		showApprovals(s)
		host, _ := domain.ParseHost(c.Host) // The server has taken it.
		coversSome := func(g domain.ApprovalGroup) bool { return g.Host == host && len(g.Packages) > 0 }
		if !slices.ContainsFunc(s.Approvals, coversSome) {
			note("No package is allowed that host yet, and one that is allowed it later is not covered: approve again then.")
		}
		for _, text := range c.In {
			if place, _ := domain.ParsePlace(text); place == domain.InBody || place == domain.InURL {
				note("It is filled anywhere in the %s, even in a sender's text that the export puts there.", place)
			}
		}
	})
}

type secretRevokeCmd struct {
	secretArg
	hostArg
	Package []string `help:"A package to revoke it for, in place of all. May be repeated." placeholder:"PKG"`
	remote
}

func (c *secretRevokeCmd) Run(ctx context.Context) error {
	in := control.SecretHost{Name: c.Name, Host: c.Host, Packages: c.Package}
	return ask(ctx, &c.remote, api.RevokeSecretHost, in, showApprovals)
}

type secretPackageArgs struct {
	secretArg
	packageArg
	remote
}

func (c *secretPackageArgs) run(ctx context.Context, operation api.Operation[control.SecretPackage, control.SecretInfo]) error {
	return ask(ctx, &c.remote, operation, control.SecretPackage{Name: c.Name, Package: c.Package}, func(s control.SecretInfo) {
		say("%s is in the environment of: %s", s.Name, cmp.Or(strings.Join(s.ExposedTo, ", "), "no package"))
	})
}

type secretExposeCmd struct{ secretPackageArgs }

func (c *secretExposeCmd) Run(ctx context.Context) error { return c.run(ctx, api.ExposeSecret) }

type secretConcealCmd struct{ secretPackageArgs }

func (c *secretConcealCmd) Run(ctx context.Context) error { return c.run(ctx, api.ConcealSecret) }
