package control

import (
	"cmp"
	"context"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

// WaitingQuery selects follow-up runs that wait. With no package it covers the account.
type WaitingQuery struct {
	Package string `json:"package,omitempty"`
	Limit   int    `json:"limit,omitzero"`
	Cursor  string `json:"cursor,omitempty"`
}

// WaitingRun is a follow-up run that is not yet queued.
type WaitingRun struct {
	*history.Delivery
	PackageKodyID string `json:"package_kody_id"`
}

// WaitingRuns is a page of them, soonest first. NextCursor is nil on the last.
type WaitingRuns struct {
	Runs       []WaitingRun `json:"runs"`
	Total      int          `json:"total"`
	NextCursor *string      `json:"next_cursor"`
}

// ListWaiting returns the follow-up runs that wait for their time. Retry starts one now, and Dismiss cancels it.
func (c *DeliveryService) ListWaiting(ctx context.Context, caller Caller, in WaitingQuery) (out WaitingRuns, err error) {
	if err := (DeliveryFilter{Limit: in.Limit}).check(); err != nil {
		return out, err
	}
	packages, err := read(c.core, func(catalog *domain.Catalog) ([]*domain.Package, error) {
		return packagesNamed(catalog, caller, in.Package)
	})
	if err != nil {
		return out, err
	}
	names := map[string]string{}
	for _, pkg := range packages {
		names[pkg.ID] = pkg.Release.KodyID
	}
	var afterTime time.Time
	var after uint64
	if in.Cursor != "" {
		last, err := c.findDelivery(ctx, caller, in.Cursor)
		if err != nil {
			return out, domain.Invalid("the cursor must be the next_cursor of an earlier page")
		}
		afterTime, after = last.RunAt, last.First.Position
	}
	wanted := func(pkg string) bool { return names[pkg] != "" }
	page, err := c.config.Deliveries.WaitingRuns(wanted, afterTime, after, cmp.Or(in.Limit, DefaultPageSize))
	if err == nil {
		// An entry can be read a moment before its event is durable.
		err = cmp.Or(c.config.Store.Sync(), c.freshHistory(ctx))
	}
	if err != nil {
		return out, err
	}
	out = WaitingRuns{Runs: []WaitingRun{}, Total: page.Total}
	for _, position := range page.Deliveries {
		d, err := c.config.Projections.History.Delivery(position)
		if err != nil {
			return out, err
		}
		if out.Runs = append(out.Runs, WaitingRun{d, names[d.PackageID]}); page.More {
			out.NextCursor = &d.ID
		}
	}
	return out, nil
}
