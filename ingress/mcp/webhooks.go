package mcp

import (
	"cmp"
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// packageName is the four spellings of "which package".
type packageName struct {
	PackageName string `json:"packageName,omitempty" jsonschema:"The package's scoped name, such as @you/ci. Give this or one of the other three."`
	KodyID      string `json:"kodyId,omitempty" jsonschema:"The package's kody.id."`
	PackageID   string `json:"packageId,omitempty" jsonschema:"The package's id."`
	SnakeID     string `json:"package_id,omitempty" jsonschema:"The same as packageId."`
}

// packageOf returns the package that the input names, or "" if it names none.
func (a agent) packageOf(ctx context.Context, in packageName) (id string, err error) {
	for _, name := range []string{in.PackageID, in.SnakeID, in.KodyID, in.PackageName} {
		if name == "" {
			continue
		}
		pkg, err := a.control.Packages.Find(ctx, a.caller, control.PackageRef{Package: name})
		if err != nil {
			return "", err
		}
		if id = cmp.Or(id, pkg.PackageID); id != pkg.PackageID {
			return "", domain.Invalid("the input names two packages: give one of packageName, kodyId and packageId")
		}
	}
	return id, nil
}

type webhookName struct {
	packageName
	WebhookName string `json:"webhookName" jsonschema:"The webhook's name in kody.webhooks."`
}

func (a agent) webhookOf(ctx context.Context, in webhookName) (control.WebhookRef, error) {
	id, err := a.packageOf(ctx, in.packageName)
	if err == nil && (id == "" || in.WebhookName == "") {
		err = domain.Invalid("give webhookName, and one of packageName, kodyId and packageId")
	}
	return control.WebhookRef{Package: id, Webhook: in.WebhookName}, err
}

type webhookChange func(context.Context, control.Caller, control.WebhookRef) (control.WebhookInfo, error)

func (a agent) change(ctx context.Context, in webhookName, change webhookChange) (control.WebhookInfo, error) {
	ref, err := a.webhookOf(ctx, in)
	if err != nil {
		return control.WebhookInfo{}, err
	}
	return change(ctx, a.caller, ref)
}

func (a agent) listWebhooks(ctx context.Context, in packageName) (control.Webhooks, error) {
	id, err := a.packageOf(ctx, in)
	if err != nil {
		return control.Webhooks{}, err
	}
	return a.control.Webhooks.List(ctx, a.caller, control.PackageRef{Package: id})
}

type minted struct {
	Webhook control.MintInfo `json:"webhook"`
}

func (a agent) mint(ctx context.Context, in webhookName) (minted, error) {
	info, err := a.change(ctx, in, a.control.Webhooks.Mint)
	return minted{info.MintInfo}, err
}

type rotation struct {
	webhookName
	Now bool `json:"now,omitzero" jsonschema:"Retire the previous URL at once, as for one that has leaked."`
}

func (a agent) rotate(ctx context.Context, in rotation) (minted, error) {
	ref, err := a.webhookOf(ctx, in.webhookName)
	if err != nil {
		return minted{}, err
	}
	info, err := a.control.Webhooks.Rotate(ctx, a.caller, control.Rotation{WebhookRef: ref, Now: in.Now})
	return minted{info.MintInfo}, err
}

type toggled struct {
	PackageID   string `json:"package_id"`
	WebhookName string `json:"webhook_name"`
	Enabled     bool   `json:"enabled"`
}

func toggledOf(info control.WebhookInfo, err error) (toggled, error) {
	return toggled{info.PackageID, info.Name, info.Enabled}, err
}

func (a agent) enable(ctx context.Context, in webhookName) (toggled, error) {
	return toggledOf(a.change(ctx, in, a.control.Webhooks.Enable))
}

func (a agent) disable(ctx context.Context, in webhookName) (toggled, error) {
	return toggledOf(a.change(ctx, in, a.control.Webhooks.Disable))
}

func (a agent) apply(ctx context.Context, in control.Application) (control.Applied, error) {
	return a.control.Integrations.Apply(ctx, a.caller, in)
}
