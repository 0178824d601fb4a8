package control

import (
	"context"
	"slices"
	"strconv"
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

// maxActionsSearched bounds how far back one call of ListActions looks for its type.
const maxActionsSearched = 1000

// ActionQuery selects a page of owner actions, of one type of event or of all.
type ActionQuery struct{ Type, Cursor string }

// ListActions is ListEvents for someone who is waiting: it looks less far before it returns a short page.
func (c *AuditService) ListActions(ctx context.Context, caller Caller, in ActionQuery) (Events, error) {
	filter := EventFilter{Actions: true, Cursor: in.Cursor}
	if in.Type == "" {
		return c.ListEvents(ctx, caller, filter)
	}
	types, err := eventTypesNamed([]string{in.Type})
	if err != nil {
		return Events{}, err
	}
	filter.Limit = maxActionsSearched
	page, err := c.ListEvents(ctx, caller, filter)
	page.Events = slices.DeleteFunc(page.Events, func(e EventInfo) bool { return e.Type != types[0] })
	if len(page.Events) > DefaultPageSize {
		page.Events = page.Events[:DefaultPageSize]
		page.NextCursor = new(strconv.FormatUint(page.Events[DefaultPageSize-1].Position, 10))
	}
	return page, err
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
