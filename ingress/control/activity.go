package control

import (
	"context"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

// maxSplits bounds the periods of a tally, since each takes a search of the log.
const maxSplits = 60

// Tally counts the deliveries that List would give for a filter, of every outcome. The splits are rising times that
// divide the filter's span into periods, and the result has an entry for each period, oldest first.
func (c *DeliveryService) Tally(
	ctx context.Context, caller Caller, in DeliveryFilter, splits []time.Time,
) ([]history.Counts, error) {
	if len(splits) > maxSplits || !slices.IsSortedFunc(splits, time.Time.Compare) {
		return nil, domain.Invalid("a tally is split at up to %d times, in rising order", maxSplits)
	}
	in.Cursor = ""
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return nil, err
	}
	return c.config.Projections.History.Tally(query, splits)
}

// LogBegan returns the time of the log's first event, before which no delivery can have come.
func (c *DeliveryService) LogBegan() (time.Time, error) {
	first, err := c.config.Store.Log.Event(1)
	if err != nil {
		return time.Time{}, err
	}
	return first.Time, nil
}

// DeliverySource is a package with the names by which a filter can select its deliveries.
type DeliverySource struct {
	PackageID, KodyID string
	Webhooks          []string
}

// Sources lists the account's packages, each with its webhooks that have been minted.
func (c *DeliveryService) Sources(caller Caller) (sources []DeliverySource) {
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		for _, pkg := range catalog.Packages.Of(caller.Account.ID) {
			source := DeliverySource{PackageID: pkg.ID, KodyID: pkg.Release.KodyID}
			for _, mint := range catalog.Mints.Of(pkg.ID) {
				source.Webhooks = append(source.Webhooks, mint.Webhook)
			}
			source.Webhooks = append(source.Webhooks, pkg.Release.InternalNames()...)
			sources = append(sources, source)
		}
	})
	return sources
}
