package control

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
)

// WebhookService manages webhooks and their URLs.
type WebhookService struct{ *core }

// WebhookRef names a declared webhook. Package is as in PackageRef.
type WebhookRef struct {
	Package string `json:"package"`
	Webhook string `json:"webhook"`
}

// MintInfo is a webhook's state. It never holds the URL. Before a mint, the pointers are nil.
type MintInfo struct {
	PackageID              string     `json:"package_id"`
	PackageKodyID          string     `json:"package_kody_id"`
	Name                   string     `json:"name"`
	Handle                 *string    `json:"handle"`
	URLHost                string     `json:"url_host"`
	Enabled                bool       `json:"enabled"`
	CreatedAt              *time.Time `json:"created_at"`
	RotatedAt              *time.Time `json:"rotated_at"`
	PreviousURLActiveUntil *time.Time `json:"previous_url_active_until"`
}

// WebhookInfo is a declaration joined with its state.
type WebhookInfo struct {
	MintInfo
	PackageName        string               `json:"package_name"`
	ExportName         string               `json:"export_name"`
	Description        string               `json:"description"`
	ResponseMode       string               `json:"response_mode"`
	InputMode          string               `json:"input_mode"`
	RateLimitPerMinute int                  `json:"rate_limit_per_minute"`
	RetainDays         int                  `json:"retain_days"`
	Verification       *sender.Verification `json:"verification"`
	Replay             *sender.Replay       `json:"replay"`
	Challenge          *sender.Challenge    `json:"challenge,omitzero"`
	Methods            []string             `json:"methods,omitempty"`
	Minted             bool                 `json:"minted"`
	// MissingSecret names the signing secret, if it is not set.
	MissingSecret string        `json:"missing_secret,omitempty"`
	AppliedTo     []AppliedInfo `json:"applied_to,omitempty"`
}

// AppliedInfo is a repository that was given a webhook's URL.
type AppliedInfo struct {
	Repository string `json:"repository"`
	// TokenSecret authorised that, unless the integration did.
	TokenSecret string `json:"token_secret,omitempty"`
	// Outdated is "URL" or "secret" if that has changed since, so that the webhook must be applied again.
	Outdated string `json:"outdated,omitempty"`
}

func (a AppliedInfo) isOutdated() bool { return a.Outdated != "" }

// IsStranded reports whether any repository has a URL or a secret that is no longer the webhook's.
func (w WebhookInfo) IsStranded() bool {
	return slices.ContainsFunc(w.AppliedTo, AppliedInfo.isOutdated)
}

// declared is a webhook in the catalog. mint is nil until it is minted.
type declared struct {
	pkg     *domain.Package
	webhook *manifest.Webhook
	mint    *domain.Mint
}

// isLive reports whether the webhook has a URL that takes requests.
func (d declared) isLive() bool { return d.mint != nil && d.mint.Enabled }

func findWebhook(catalog *domain.Catalog, caller Caller, ref WebhookRef) (declared, error) {
	pkg, err := findPackage(catalog, caller, ref.Package)
	if err != nil {
		return declared{}, err
	}
	webhook := pkg.Release.Webhook(strings.ToLower(ref.Webhook))
	if webhook == nil {
		return declared{}, domain.NotFound("%s declares no webhook %.100q: see `hookwell webhook list %[1]s`", pkg.Release.KodyID, ref.Webhook)
	}
	return declared{pkg, webhook, catalog.Mints.Named(pkg.ID, webhook.Name)}, nil
}

func findMinted(catalog *domain.Catalog, caller Caller, ref WebhookRef) (declared, error) {
	d, err := findWebhook(catalog, caller, ref)
	if err == nil && d.mint == nil {
		err = domain.NotFound("%s has no URL yet: run `hookwell webhook mint %s %[1]s`", d.webhook.Name, d.pkg.Release.KodyID)
	}
	return d, err
}

func (c *core) webhookInfo(catalog *domain.Catalog, pkg *domain.Package, w *manifest.Webhook) WebhookInfo {
	info := WebhookInfo{
		MintInfo:    MintInfo{PackageID: pkg.ID, PackageKodyID: pkg.Release.KodyID, Name: w.Name, URLHost: c.config.Origin.Host()},
		PackageName: pkg.Release.Name, ExportName: w.Export, Description: w.Description, ResponseMode: w.ResponseMode,
		InputMode: w.InputMode, RateLimitPerMinute: w.RateLimitPerMinute, RetainDays: w.RetainDays, Verification: w.Verification, Replay: w.Replay,
		Challenge: w.Challenge, Methods: w.Methods,
	}
	if mint := catalog.Mints.Named(pkg.ID, w.Name); mint != nil {
		info.Minted, info.Handle, info.Enabled = true, new(mint.Handle), mint.Enabled
		info.CreatedAt, info.RotatedAt = ifSet(mint.CreatedAt), ifSet(mint.RotatedAt)
		if mint.Open(mint.Generation-1, c.config.Store.Now()) {
			info.PreviousURLActiveUntil = ifSet(mint.PreviousUntil)
		}
		info.AppliedTo = appliedTo(catalog, mint)
	}
	info.MissingSecret = missingSecret(catalog, pkg.Account, w)
	return info
}

// missingSecret names a webhook's signing secret, if that is not set.
func missingSecret(catalog *domain.Catalog, account string, w *manifest.Webhook) string {
	v := w.Verification
	isUnset := v.Verifies() && v.SecretName != "" && catalog.Secrets.Named(account, v.SecretName) == nil
	if isUnset && !w.Sender().LearnsSecret() {
		return v.SecretName
	}
	return ""
}

func appliedTo(catalog *domain.Catalog, mint *domain.Mint) (infos []AppliedInfo) {
	for _, hook := range appliedHooks(catalog, mint.Handle) {
		infos = append(infos, AppliedInfo{hook.Repository, hook.Access.TokenSecret, catalog.Outdated(hook, mint)})
	}
	return infos
}

func (c *core) webhooksOf(catalog *domain.Catalog, pkg *domain.Package) []WebhookInfo {
	infos := make([]WebhookInfo, len(pkg.Release.Webhooks))
	for i := range infos {
		infos[i] = c.webhookInfo(catalog, pkg, &pkg.Release.Webhooks[i])
	}
	return infos
}

// Find describes one webhook.
func (c *WebhookService) Find(_ context.Context, caller Caller, in WebhookRef) (WebhookInfo, error) {
	return read(c.core, func(catalog *domain.Catalog) (WebhookInfo, error) {
		d, err := findWebhook(catalog, caller, in)
		if err != nil {
			return WebhookInfo{}, err
		}
		return c.webhookInfo(catalog, d.pkg, d.webhook), nil
	})
}

// Webhooks lists webhooks, by package and then as declared.
type Webhooks struct {
	Webhooks []WebhookInfo `json:"webhooks"`
}

// List describes the webhooks of a package or, if none is named, of the account.
func (c *WebhookService) List(ctx context.Context, caller Caller, in PackageRef) (Webhooks, error) {
	webhooks, err := c.listWebhooks(ctx, caller, in.Package)
	return Webhooks{webhooks}, err
}

func (c *core) listWebhooks(ctx context.Context, caller Caller, ref string) ([]WebhookInfo, error) {
	// A delivery may just have retired a previous URL.
	if err := c.config.Projections.CatchUp(ctx, c.config.Projections.Catalog); err != nil {
		return nil, err
	}
	return read(c, func(catalog *domain.Catalog) ([]WebhookInfo, error) {
		packages, err := packagesIn(catalog, caller, ref)
		if err != nil {
			return nil, err
		}
		infos := []WebhookInfo{}
		for _, pkg := range packages {
			infos = append(infos, c.webhooksOf(catalog, pkg)...)
		}
		return infos, nil
	})
}

// packagesIn returns the package that ref names or, if it is empty, all of the caller's.
func packagesIn(catalog *domain.Catalog, caller Caller, ref string) ([]*domain.Package, error) {
	if ref == "" {
		return catalog.Packages.Of(caller.Account.ID), nil
	}
	pkg, err := findPackage(catalog, caller, ref)
	return []*domain.Package{pkg}, err
}
