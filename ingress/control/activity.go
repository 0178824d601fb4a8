package control

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// maxBuckets and maxTallySpan bound the hourly counts that one tally reads.
const (
	maxBuckets   = 60
	maxTallySpan = 31 * 24 * time.Hour
)

// TallyQuery asks for the outcomes of an account, or of one package, over the last Buckets periods of Step each.
type TallyQuery struct {
	Package string
	Step    time.Duration
	Buckets int
}

// Bucket is how many requests reached each outcome in one period.
type Bucket struct {
	Start  time.Time
	Counts map[domain.Outcome]uint64
}

// Tally returns the periods oldest first. The last is the one that is under way.
func (c *DeliveryService) Tally(ctx context.Context, caller Caller, in TallyQuery) ([]Bucket, error) {
	if in.Buckets < 1 || in.Buckets > maxBuckets || in.Step < time.Hour || in.Step%time.Hour != 0 || in.Step > maxTallySpan/time.Duration(in.Buckets) {
		return nil, domain.Invalid("a tally has up to %d periods of whole hours, over up to 31 days", maxBuckets)
	}
	query, err := c.queryOf(ctx, caller, DeliveryFilter{Package: in.Package})
	if err != nil {
		return nil, err
	}
	end := c.config.Store.Now().UTC().Truncate(in.Step).Add(in.Step)
	start := end.Add(-time.Duration(in.Buckets) * in.Step)
	buckets := make([]Bucket, in.Buckets)
	for i := range buckets {
		buckets[i] = Bucket{start.Add(time.Duration(i) * in.Step), map[domain.Outcome]uint64{}}
	}
	counts, err := c.config.Projections.History.Counts(query.Scope, start, end)
	for _, count := range counts {
		buckets[count.Hour.Sub(start)/in.Step].Counts[count.Outcome] += count.Count
	}
	return buckets, err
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
