package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/history"
)

// destinationFlag narrows a choice of one webhook's deliveries.
type destinationFlag struct {
	Destination string `help:"Only the webhook's forwards to this destination." placeholder:"NAME" env:"-"`
}

// placeOf names a delivery's webhook, with its destination if it is a forward.
func placeOf(d *history.Delivery) string {
	if d.Destination != "" {
		return d.WebhookName + " → " + d.Destination
	}
	return d.WebhookName
}

type destinationsCmd struct {
	Package string `arg:"" optional:"" help:"The package. The default is all."`
	Webhook string `arg:"" optional:"" name:"name" help:"The webhook's name. The default is all."`
	remote
}

func (c *destinationsCmd) Run(ctx context.Context) error {
	in := control.WebhookRef{Package: c.Package, Webhook: c.Webhook}
	return ask(ctx, &c.remote, api.ListDestinations, in, func(out control.Destinations) {
		table(out.Destinations, "WEBHOOK\tDESTINATION\tTO\tSTATE\tQUEUED\tDELIVERED\tFAILED\tNOTE",
			`No destinations: declare them in package.json, under a webhook's "forward".`, destinationRow)
		if len(out.Needs) > 0 {
			say("\nNext:\n%s", indent(strings.Join(out.Needs, "\n")))
		}
	})
}

func destinationRow(d control.DestinationInfo) []any {
	fault := ""
	if d.Fault != "" {
		fault = fmt.Sprintf("since %s, next tried at %s: %s", cell(d.DownSince), cell(d.NextProbe), d.Fault)
	}
	return []any{
		d.PackageKodyID + "/" + d.WebhookName, d.Name, cmp.Or(d.Host(), "a listener"), d.State, d.Queued, d.Delivered, d.Failed, fault,
	}
}
