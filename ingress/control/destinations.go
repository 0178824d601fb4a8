package control

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/delivery"
)

// DestinationInfo is a destination as the live version declares it, with how it stands.
type DestinationInfo struct {
	PackageID     string `json:"package_id"`
	PackageKodyID string `json:"package_kody_id"`
	WebhookName   string `json:"webhook_name"`
	manifest.Destination
	delivery.DestinationState
	// Delivered and Failed count its deliveries that have those outcomes.
	Delivered int `json:"delivered"`
	Failed    int `json:"failed"`
}

// Destinations lists destinations, by package and then as declared.
type Destinations struct {
	Destinations []DestinationInfo `json:"destinations"`
	// Needs has the first of the commands that they wait for, each once.
	Needs []string `json:"needs,omitempty"`
}

// maxNeeds keeps the commands for a package of many destinations to a screen.
const maxNeeds = 20

func (d *Destinations) add(info DestinationInfo) {
	d.Destinations = append(d.Destinations, info)
	for _, command := range info.Needs {
		if len(d.Needs) < maxNeeds && !slices.Contains(d.Needs, command) {
			d.Needs = append(d.Needs, command)
		}
	}
}

// Destinations describes those of a webhook, of a package or, if neither is named, of the account.
func (c *WebhookService) Destinations(ctx context.Context, caller Caller, in WebhookRef) (Destinations, error) {
	return c.listDestinations(ctx, caller, in)
}

func (c *core) listDestinations(ctx context.Context, caller Caller, in WebhookRef) (Destinations, error) {
	out := Destinations{Destinations: []DestinationInfo{}}
	webhooks, err := read(c, func(catalog *domain.Catalog) ([]declared, error) { return forwarding(catalog, caller, in) })
	if err != nil || len(webhooks) == 0 {
		return out, err
	}
	if err := c.freshHistory(ctx); err != nil {
		return out, err
	}
	for _, d := range webhooks {
		for _, destination := range d.webhook.Forward {
			info, err := c.destinationInfo(d, destination)
			if err != nil {
				return out, err
			}
			out.add(info)
		}
	}
	return out, nil
}

// forwarding returns those of the named webhooks that have destinations.
func forwarding(catalog *domain.Catalog, caller Caller, in WebhookRef) (webhooks []declared, err error) {
	if in.Webhook != "" {
		d, err := findWebhook(catalog, caller, in)
		if err != nil || len(d.webhook.Forward) == 0 {
			return nil, err
		}
		return []declared{d}, nil
	}
	packages, err := packagesIn(catalog, caller, in.Package)
	if err != nil {
		return nil, err
	}
	for _, pkg := range packages {
		for i := range pkg.Release.Webhooks {
			if webhook := &pkg.Release.Webhooks[i]; len(webhook.Forward) > 0 {
				webhooks = append(webhooks, declared{pkg, webhook, catalog.Mints.Named(pkg.ID, webhook.Name)})
			}
		}
	}
	return webhooks, nil
}

// destinationInfo asks the scheduler, which reads the catalog, so the catalog must not be held.
func (c *core) destinationInfo(d declared, destination manifest.Destination) (DestinationInfo, error) {
	target := d.target()
	target.Destination = destination.Name
	info := DestinationInfo{
		PackageID: d.pkg.ID, PackageKodyID: d.pkg.Release.KodyID, WebhookName: d.webhook.Name, Destination: destination,
		DestinationState: c.config.Deliveries.DestinationState(d.pkg.Account, target, &destination),
	}
	if d.mint == nil {
		return info, nil
	}
	counts, err := c.config.Projections.History.Tally(history.Query{Scope: history.DestinationScope(target)}, nil)
	if err == nil {
		info.Delivered, info.Failed = counts[0][domain.Delivered], counts[0][domain.Failed]
	}
	return info, err
}

// destinationScope returns the scope in history of a filter's destination.
// One that is no longer declared is refused like a slip, and its forwards are still among its webhook's deliveries.
func destinationScope(catalog *domain.Catalog, pkg *domain.Package, webhookName, name string) (string, error) {
	webhook := pkg.Release.Webhook(strings.ToLower(webhookName))
	destination := webhook.Destination(strings.ToLower(name))
	if destination == nil {
		return "", domain.NotFound("%.130s has no destination %.100q: see `hookwell destinations %s`",
			webhookName, name, pkg.Release.KodyID)
	}
	target := declared{pkg, webhook, catalog.Mints.Named(pkg.ID, webhook.Name)}.target()
	target.Destination = destination.Name
	return history.DestinationScope(target), nil
}
