package main

import (
	"context"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// selection is the deliveries that retry, dismiss and erase act on.
type selection struct {
	ID      string           `arg:"" optional:"" name:"delivery" help:"One delivery. Without it, all that the flags select."`
	Package string           `help:"Only this package's." env:"-"`
	Webhook string           `help:"Only this webhook's." env:"-"`
	Outcome []domain.Outcome `help:"Only these outcomes. To retry or dismiss, the default is those that failed or wait for another attempt." env:"-"`
	destinationFlag
	senderIDFlag
	causeFlag
	periodFlags
	All bool `help:"Those of the whole account." env:"-"`
	remote
}

type senderIDFlag struct {
	SenderID string `help:"Only those with this id from their sender, or this idempotency key." placeholder:"ID" env:"-"`
}

func (s *selection) filter() control.DeliveryFilter {
	return control.DeliveryFilter{
		Package: s.Package, Webhook: s.Webhook, Outcomes: s.Outcome, SenderID: s.SenderID, Cause: s.Cause,
		Since: s.Since.Time, Until: s.Until.Time, Destination: s.Destination,
	}
}

func (s *selection) check() error {
	filtered := s.Package+s.Webhook+s.Destination+s.SenderID+s.Cause != "" || len(s.Outcome) > 0 || !s.Since.IsZero() || !s.Until.IsZero()
	if bulk := s.All || filtered; bulk == (s.ID != "") {
		return errors.New("give either a delivery's id, or --package, --outcome, --sender-id, --cause, --since, --until or --all")
	}
	return nil
}

func showSkipped(skipped control.Skipped) {
	for _, reason := range skipped.Reasons {
		say("  %s", reason)
	}
	if more := skipped.SkippedCount - len(skipped.Reasons); more > 0 {
		say("  and %d more", more)
	}
}

type retryCmd struct{ selection }

func (c *retryCmd) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.ID != "" {
		return ask(ctx, &c.remote, api.RetryDelivery, control.DeliveryRef{ID: c.ID}, func(control.None) {
			say("Queued %s again: see `hookwell delivery %[1]s`.", c.ID)
		})
	}
	return ask(ctx, &c.remote, api.RetryDeliveries, c.filter(), func(out control.Retried) {
		say("Queued %d again, and skipped %d.", out.Retried, out.SkippedCount)
		showSkipped(out.Skipped)
	})
}

type dismissCmd struct{ selection }

func (c *dismissCmd) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.ID != "" {
		return ask(ctx, &c.remote, api.DismissDelivery, control.DeliveryRef{ID: c.ID}, func(control.None) { say("Dismissed %s.", c.ID) })
	}
	return ask(ctx, &c.remote, api.DismissDeliveries, c.filter(), func(out control.Dismissed) {
		say("Dismissed %d, and skipped %d.", out.Dismissed, out.SkippedCount)
		showSkipped(out.Skipped)
	})
}
