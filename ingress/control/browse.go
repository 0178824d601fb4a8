package control

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

const maxWebhookPage = 50

// WebhookQuery selects a page of the webhooks of a package or, if none is named, of the account.
type WebhookQuery struct {
	Package string
	// Search keeps those whose "package/webhook" has that text. Troubled keeps those that need their owner.
	Search   string
	Troubled bool
	// TroublesFirst puts those that need their owner before the others, which stay in the order of their manifests.
	TroublesFirst bool
	// Page counts from 1. Around, with Package, chooses instead the page that has the webhook of that name.
	Page     int
	Around   string
	PageSize int
}

// WebhookStatus is a webhook with how its deliveries are going.
type WebhookStatus struct {
	WebhookInfo
	// Latest is its newest delivery, and Trouble the one that shows it to be in trouble. Either may be nil.
	Latest, Trouble *history.Delivery
	// RotationHarms say what a rotation would stop.
	RotationHarms Harms
	// ForGitHub says that its verification is GitHub's preset.
	ForGitHub bool
}

// WebhookPage is one page of Total webhooks. Of the Found that the search matches, Troubled need their owner.
type WebhookPage struct {
	Webhooks        []WebhookStatus
	Page, Total     int
	Found, Troubled int
}

// rankedWebhook is a webhook with what can be told of its state without reading a delivery.
type rankedWebhook struct {
	declared
	// trouble is the position of the delivery that shows one, or 0.
	trouble    uint64
	needsOwner bool
}

// webhooksIn yields the webhooks of some packages, as declared.
func webhooksIn(catalog *domain.Catalog, packages []*domain.Package) iter.Seq[declared] {
	return func(yield func(declared) bool) {
		for _, pkg := range packages {
			for i := range pkg.Release.Webhooks {
				webhook := &pkg.Release.Webhooks[i]
				if !yield(declared{pkg, webhook, catalog.Mints.Named(pkg.ID, webhook.Name)}) {
					return
				}
			}
		}
	}
}

func (c *core) rankWebhooks(ctx context.Context, caller Caller, ref string) ([]rankedWebhook, error) {
	health, err := c.healthOf(ctx, caller)
	if err != nil {
		return nil, err
	}
	return read(c, func(catalog *domain.Catalog) (ranked []rankedWebhook, err error) {
		packages, err := packagesIn(catalog, caller, ref)
		if err != nil {
			return nil, err
		}
		for d := range webhooksIn(catalog, packages) {
			w := rankedWebhook{declared: d, trouble: c.troubleOf(catalog, d, health)}
			if d.isLive() {
				isStranded := slices.ContainsFunc(appliedTo(catalog, d.mint), AppliedInfo.isOutdated)
				w.needsOwner = w.trouble != 0 || isStranded || missingSecret(catalog, d.pkg.Account, d.webhook) != ""
			}
			ranked = append(ranked, w)
		}
		return ranked, nil
	})
}

// Browse is ListWebhooks a page at a time, with the state of each webhook's deliveries.
func (c *WebhookService) Browse(ctx context.Context, caller Caller, in WebhookQuery) (WebhookPage, error) {
	if in.PageSize < 1 || in.PageSize > maxWebhookPage {
		return WebhookPage{}, domain.Invalid("a page has from 1 to %d webhooks", maxWebhookPage)
	}
	all, err := c.rankWebhooks(ctx, caller, in.Package)
	if err != nil {
		return WebhookPage{}, err
	}
	if search := strings.ToLower(strings.TrimSpace(in.Search)); search != "" {
		all = slices.DeleteFunc(all, func(w rankedWebhook) bool {
			return !strings.Contains(strings.ToLower(w.pkg.Release.KodyID+"/"+w.webhook.Name), search)
		})
	}
	needsOwner := func(w rankedWebhook) bool { return w.needsOwner }
	troubled := slices.DeleteFunc(slices.Clone(all), func(w rankedWebhook) bool { return !w.needsOwner })
	page := WebhookPage{Found: len(all), Troubled: len(troubled)}
	switch {
	case in.Troubled:
		all = troubled
	case in.TroublesFirst:
		all = append(troubled, slices.DeleteFunc(all, needsOwner)...)
	}
	if in.Package != "" && in.Around != "" {
		in.Page = slices.IndexFunc(all, func(w rankedWebhook) bool { return w.webhook.Name == in.Around })/in.PageSize + 1
	}
	page.Page, page.Total = PageWithin(in.Page, in.PageSize, len(all)), len(all)
	for _, w := range all[(page.Page-1)*in.PageSize : min(page.Page*in.PageSize, len(all))] {
		status, err := c.statusOf(w)
		if err != nil {
			return WebhookPage{}, err
		}
		if status.Trouble != nil {
			c.addMessages(caller, status.Trouble)
		}
		page.Webhooks = append(page.Webhooks, status)
	}
	return page, nil
}

func (c *WebhookService) statusOf(w rankedWebhook) (status WebhookStatus, err error) {
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		status.WebhookInfo = c.webhookInfo(catalog, w.pkg, w.webhook)
		status.RotationHarms = rotationHarms(catalog, w.mint, c.config.Store.Now())
	})
	if w.mint == nil {
		return status, nil
	}
	status.ForGitHub = w.webhook.Verification != nil && w.webhook.Verification.Type == "github"
	newest, _, err := c.config.Projections.History.List(history.Query{Scope: w.mint.Handle, Limit: 1})
	if err != nil || len(newest) == 0 {
		return status, err
	}
	if status.Latest = newest[0]; w.trouble != 0 {
		status.Trouble, err = c.config.Projections.History.Delivery(w.trouble)
	}
	return status, err
}

// PageWithin returns the nearest page, counting from 1, that a list of total items has.
func PageWithin(page, size, total int) int { return max(1, min(page, (total+size-1)/size)) }
