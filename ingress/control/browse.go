package control

import (
	"context"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/projections/history"
)

const maxWebhookPage = 50

// WebhookQuery selects a page of the webhooks of a package or, if none is named, of the account.
type WebhookQuery struct {
	Package string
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
}

// WebhookPage is one page of Total webhooks.
type WebhookPage struct {
	Webhooks    []WebhookStatus
	Page, Total int
}

// Browse is ListWebhooks a page at a time, with the state of each webhook's deliveries.
func (c *WebhookService) Browse(ctx context.Context, caller Caller, in WebhookQuery) (WebhookPage, error) {
	if in.PageSize < 1 || in.PageSize > maxWebhookPage {
		return WebhookPage{}, domain.Invalid("a page has from 1 to %d webhooks", maxWebhookPage)
	}
	c.config.Deliveries.LogThrottled()
	if err := c.config.Projections.CatchUp(ctx, c.config.Projections.History, c.config.Projections.Catalog); err != nil {
		return WebhookPage{}, err
	}
	page, err := c.webhookPage(caller, in)
	for i := 0; i < len(page.Webhooks) && err == nil; i++ {
		err = c.addDeliveries(&page.Webhooks[i])
	}
	return page, err
}

func (c *WebhookService) addDeliveries(w *WebhookStatus) error {
	if !w.Minted {
		return nil
	}
	newest, _, err := c.config.Projections.History.List(history.Query{Scope: *w.Handle, Limit: 1})
	if err != nil || len(newest) == 0 {
		return err
	}
	if w.Latest = newest[0]; w.Enabled {
		w.Trouble, err = c.troubleOf(*w.Handle)
	}
	return err
}

func (c *core) webhookPage(caller Caller, in WebhookQuery) (WebhookPage, error) {
	return read(c, func(catalog *domain.Catalog) (page WebhookPage, err error) {
		packages, err := packagesIn(catalog, caller, in.Package)
		if err != nil {
			return page, err
		}
		for _, pkg := range packages {
			page.Total += len(pkg.Release.Webhooks)
		}
		if in.Package != "" && in.Around != "" {
			in.Page = slices.IndexFunc(packages[0].Release.Webhooks, func(w manifest.Webhook) bool { return w.Name == in.Around })/in.PageSize + 1
		}
		page.Page = PageWithin(in.Page, in.PageSize, page.Total)
		skip := (page.Page - 1) * in.PageSize
		for _, pkg := range packages {
			declared := pkg.Release.Webhooks
			for i := skip; i < len(declared) && len(page.Webhooks) < in.PageSize; i++ {
				page.Webhooks = append(page.Webhooks, WebhookStatus{WebhookInfo: c.webhookInfo(catalog, pkg, &declared[i])})
			}
			skip = max(skip-len(declared), 0)
		}
		return page, nil
	})
}

// PageWithin returns the nearest page, counting from 1, that a list of total items has.
func PageWithin(page, size, total int) int { return max(1, min(page, (total+size-1)/size)) }
