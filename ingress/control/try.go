package control

import (
	"context"

	"github.com/hookwell/hookwell/domain"
)

// Trial is a payload to run a webhook's export on, with no request.
type Trial struct {
	WebhookRef
	Payload domain.Payload
}

// Try makes a delivery whose source is the caller, and returns it once it has run.
func (c *DeliveryService) Try(ctx context.Context, caller Caller, in Trial) (DeliveryDetail, error) {
	d, err := read(c.core, func(catalog *domain.Catalog) (declared, error) { return findWebhook(catalog, caller, in.WebhookRef) })
	if err != nil {
		return DeliveryDetail{}, err
	}
	finished, err := c.config.Deliveries.Try(ctx, caller.Actor, d.pkg, d.webhook.Name, in.Payload)
	if err != nil {
		return DeliveryDetail{}, err
	}
	return c.Show(ctx, caller, DeliveryRef{domain.DeliveryID(finished.Delivery)})
}
