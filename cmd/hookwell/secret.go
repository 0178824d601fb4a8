package main

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type secretCmd struct {
	Set      secretSetCmd      `cmd:"" help:"Set a secret to what is on standard input, less one trailing newline." example:"hookwell secret set githubWebhookSecret < secret.txt"`
	Generate secretGenerateCmd `cmd:"" help:"Set a secret to a random value, and print it once." example:"hookwell secret generate githubWebhookSecret"`
	List     secretListCmd     `cmd:"" help:"List secrets, without their values." example:"hookwell secret list"`
	Delete   secretDeleteCmd   `cmd:"" help:"Delete a secret." example:"hookwell secret delete githubWebhookSecret"`
	Approve  secretApproveCmd  `cmd:"" help:"Let fetches carry a secret to a host." example:"hookwell secret approve slackToken slack.com"`
	Revoke   secretRevokeCmd   `cmd:"" help:"Take a host off a secret's list." example:"hookwell secret revoke slackToken slack.com"`
}

type secretArg struct {
	Name string `arg:"" help:"The secret's name."`
}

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

type secretGenerateCmd struct{ newSecretArgs }

func (c *secretGenerateCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.GenerateSecret, c.with(""), func(s control.SecretInfo) {
		say("%s", s.Value)
		note("Give this to the sender now: it is not shown again.")
	})
}

type secretListCmd struct{ remote }

func (c *secretListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListSecrets, control.None{}, func(out control.Secrets) {
		table(out.Secrets, "NAME\tUPDATED\tPREVIOUS VALID UNTIL\tAPPROVED HOSTS", "No secrets yet: set one with `hookwell secret set NAME`.",
			func(s control.SecretInfo) []any {
				return []any{s.Name, s.UpdatedAt, s.PreviousValidUntil, s.ApprovedHosts}
			})
	})
}

type secretDeleteCmd struct {
	secretArg
	remote
}

func (c *secretDeleteCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.DeleteSecret, control.SecretRef{Name: c.Name}, func(control.None) { say("Deleted %s.", c.Name) })
}

type secretHostArgs struct {
	secretArg
	hostArg
	remote
}

func (c *secretHostArgs) run(ctx context.Context, operation api.Operation[control.SecretHost, control.SecretInfo]) error {
	return ask(ctx, &c.remote, operation, control.SecretHost{Name: c.Name, Host: c.Host}, func(s control.SecretInfo) {
		say("%s may be sent to: %s", s.Name, cell(s.ApprovedHosts))
	})
}

type secretApproveCmd struct{ secretHostArgs }

func (c *secretApproveCmd) Run(ctx context.Context) error { return c.run(ctx, api.ApproveSecretHost) }

type secretRevokeCmd struct{ secretHostArgs }

func (c *secretRevokeCmd) Run(ctx context.Context) error { return c.run(ctx, api.RevokeSecretHost) }
