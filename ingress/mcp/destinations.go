package mcp

import (
	"context"

	"github.com/hookwell/hookwell/ingress/control"
)

const destinationListDescription = `Lists where the webhooks of one package, or of all, forward to. state is up, down (fault says why; its deliveries wait and are retried), blocked (needs has the commands to ask the owner to run), or for a pull destination listening or away. Each forward is a delivery of its own: give runList a destination to see them.`

func (a agent) listDestinations(ctx context.Context, in packageName) (control.Destinations, error) {
	id, err := a.packageOf(ctx, in)
	if err != nil {
		return control.Destinations{}, err
	}
	return a.control.Webhooks.Destinations(ctx, a.caller, control.WebhookRef{Package: id})
}
