package mcp

import (
	"context"
	"slices"

	"github.com/hookwell/hookwell/ingress/control"
)

type saved struct {
	control.PackageInfo
	Unchanged      bool     `json:"unchanged"`
	MissingSecrets []string `json:"missing_secrets" jsonschema:"Signing secrets that are not set. Deliveries are rejected until they are."`
	Unminted       []string `json:"unminted" jsonschema:"Webhooks that have no URL yet."`
	Warnings       []string `json:"warnings,omitempty" jsonschema:"What the owner must do before the package works."`
}

func (a agent) savePackage(ctx context.Context, in control.Sources) (saved, error) {
	published, err := a.control.Packages.Save(ctx, a.caller, in)
	out := saved{PackageInfo: published.PackageInfo, Unchanged: published.Unchanged, Warnings: published.Warnings}
	for _, webhook := range published.Webhooks {
		if webhook.MissingSecret != "" && !slices.Contains(out.MissingSecrets, webhook.MissingSecret) {
			out.MissingSecrets = append(out.MissingSecrets, webhook.MissingSecret)
		}
		if !webhook.Minted {
			out.Unminted = append(out.Unminted, webhook.Name)
		}
	}
	return out, err
}

func (a agent) listPackages(ctx context.Context, in control.None) (control.Packages, error) {
	return a.control.Packages.List(ctx, a.caller, in)
}

type newSecret struct {
	Name  string `json:"name" jsonschema:"A short word, such as githubWebhookSecret."`
	Value string `json:"value"`
}

func (a agent) setSecret(ctx context.Context, in newSecret) (control.SecretInfo, error) {
	return a.control.Secrets.Set(ctx, a.caller, control.NewSecret{Name: in.Name, Value: in.Value})
}

func (a agent) listSecrets(ctx context.Context, in control.None) (control.Secrets, error) {
	return a.control.Secrets.List(ctx, a.caller, in)
}
