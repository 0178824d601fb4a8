package control

import (
	"context"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

const (
	// troubleStreak is how many deliveries in a row must go wrong, for a webhook that has worked before.
	troubleStreak = 3
	// throttledLately is how long a webhook stands out after it has hit its rate limit.
	throttledLately = time.Hour
	// maxSuspects bounds the webhooks that ListTroubles examines, and maxLeads the deliveries that point to them.
	maxSuspects = 40
	maxLeads    = 100
)

// Trouble is a webhook whose deliveries are all being rejected or failing, or that is over its rate limit.
type Trouble struct {
	WebhookRef
	// Latest is the newest delivery that shows it. Its outcome is the kind of trouble.
	Latest *history.Delivery
}

func badOutcomes() []domain.Outcome {
	return []domain.Outcome{domain.Rejected, domain.RateLimited, domain.Failed}
}

// troubleOf returns the delivery that shows a minted webhook to be in trouble, or nil.
func (c *core) troubleOf(handle string) (*history.Delivery, error) {
	log := c.config.Projections.History
	bad, _, err := log.Positions(history.Query{Scope: handle, Outcomes: badOutcomes(), Limit: troubleStreak})
	if err != nil || len(bad) == 0 {
		return nil, err
	}
	good, _, err := log.Positions(history.Query{Scope: handle, Outcomes: []domain.Outcome{domain.Delivered, domain.Duplicate}, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(good) == 0 || len(bad) == troubleStreak && bad[troubleStreak-1] > good[0] {
		return log.Delivery(bad[0])
	}
	// A webhook over its limit still accepts some deliveries each minute, so it has no streak.
	throttled, _, err := log.List(history.Query{Scope: handle, Outcomes: []domain.Outcome{domain.RateLimited}, Limit: 1})
	if err != nil || len(throttled) == 0 || c.config.Store.Now().Sub(throttled[0].Last.Time) > throttledLately {
		return nil, err
	}
	return throttled[0], nil
}

// Troubles returns the enabled webhooks of an account or a package that are in trouble. Where there are
// many webhooks, it examines first those whose deliveries went wrong most lately.
func (c *DeliveryService) Troubles(ctx context.Context, caller Caller, in PackageRef) (troubles []Trouble, err error) {
	query, err := c.queryOf(ctx, caller, DeliveryFilter{Package: in.Package, Outcomes: badOutcomes(), Limit: maxLeads})
	if err != nil {
		return nil, err
	}
	positions, more, err := c.config.Projections.History.Positions(query)
	if err != nil {
		return nil, err
	}
	var suspects []WebhookRef
	suspect := func(ref WebhookRef) {
		if len(suspects) < maxSuspects && !slices.Contains(suspects, ref) {
			suspects = append(suspects, ref)
		}
	}
	for _, position := range positions {
		e, err := c.config.Store.Log.Event(position)
		if err != nil {
			return nil, err
		}
		target, _ := domain.TargetOf(e.Data)
		suspect(WebhookRef{target.Package, target.Webhook})
	}
	if more { // one noisy webhook must not hide the others
		page, err := c.webhookPage(caller, WebhookQuery{Package: in.Package, PageSize: maxSuspects})
		if err != nil {
			return nil, err
		}
		for _, w := range page.Webhooks {
			suspect(WebhookRef{w.PackageID, w.Name})
		}
	}
	for _, ref := range suspects {
		d, gone := read(c.core, func(catalog *domain.Catalog) (declared, error) { return findMinted(catalog, caller, ref) })
		if gone != nil || !d.mint.Enabled {
			continue
		}
		latest, err := c.troubleOf(d.mint.Handle)
		if err != nil {
			return nil, err
		}
		if latest != nil {
			troubles = append(troubles, Trouble{WebhookRef{d.pkg.Release.KodyID, d.webhook.Name}, latest})
		}
	}
	return troubles, nil
}
