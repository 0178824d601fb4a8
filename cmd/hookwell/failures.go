package main

import (
	"context"
	"strings"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// causeFlag selects a group that failures lists.
type causeFlag struct {
	Cause string `help:"Only the failures that wait with this cause: see hookwell failures." env:"-"`
}

type failuresCmd struct {
	Package string `arg:"" optional:"" help:"The package. The default is all."`
	Webhook string `arg:"" optional:"" name:"name" help:"The webhook's name. The default is all."`
	remote
}

func (c *failuresCmd) Run(ctx context.Context) error {
	filter := control.DeliveryFilter{Package: c.Package, Webhook: c.Webhook}
	return ask(ctx, &c.remote, api.ListFailures, filter, func(out control.Failures) {
		table(out.Groups, "CAUSE\tCOUNT\tRETRYING\tWEBHOOK\tNEWEST\tERROR", "No failures are waiting.", func(g control.FailureGroup) []any {
			message := strings.TrimSuffix(failureOf(g.Newest)+" at "+g.ThrownAt, " at ")
			return []any{g.Cause, g.Count, g.Retrying, g.Package + "/" + g.Newest.WebhookName, g.Newest.ID, message}
		})
		if out.MoreGroups > 0 {
			note("And %d smaller groups.", out.MoreGroups)
		}
		if out.Partial {
			note("Only %d failures were counted, and more are waiting.", control.MaxFailuresCounted)
		}
		if out.Count > 0 {
			note("`hookwell retry --cause CAUSE` runs a group again. `deliveries` and `dismiss` take --cause too.")
		}
	})
}
