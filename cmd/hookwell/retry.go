package main

import (
	"context"
	"errors"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type retryCmd struct {
	ID      string `arg:"" optional:"" name:"delivery" help:"One delivery. Without it, every failed delivery that the flags select."`
	Package string `help:"Only this package's." env:"-"`
	Webhook string `help:"Only this webhook's." env:"-"`
	periodFlags
	All bool `help:"Every failed delivery of the account." env:"-"`
	remote
}

func (c *retryCmd) Run(ctx context.Context) error {
	filter := control.DeliveryFilter{Package: c.Package, Webhook: c.Webhook, Since: c.Since.Time, Until: c.Until.Time}
	bulk := c.All || c.Package != "" || c.Webhook != "" || !filter.Since.IsZero() || !filter.Until.IsZero()
	if bulk == (c.ID != "") {
		return errors.New("give either a delivery's id, or --package, --since, --until or --all")
	}
	if !bulk {
		return ask(ctx, &c.remote, api.RetryDelivery, control.DeliveryRef{ID: c.ID}, func(control.None) {
			say("Queued %s again: see `hookwell delivery %[1]s`.", c.ID)
		})
	}
	return ask(ctx, &c.remote, api.RetryDeliveries, filter, func(out control.Retried) {
		say("Queued %d again, and skipped %d.", out.Retried, out.SkippedCount)
		for _, reason := range out.Skipped {
			say("  %s", reason)
		}
		if more := out.SkippedCount - len(out.Skipped); more > 0 {
			say("  and %d more", more)
		}
	})
}
