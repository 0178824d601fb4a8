package control

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

const (
	// MaxFailuresCounted bounds the time that grouping takes. A retry or a dismissal of a group has no such bound.
	MaxFailuresCounted = 100_000
	// defaultGroups is how many groups are described, unless a limit says otherwise.
	defaultGroups = 50
)

// FailureGroup is the waiting failures of one webhook that have one cause.
type FailureGroup struct {
	// Cause selects them in a DeliveryFilter.
	Cause   string `json:"cause"`
	Package string `json:"package"`
	// Count is how many there are. Retrying of them will go again by themselves.
	Count    int `json:"count"`
	Retrying int `json:"retrying"`
	// Newest is the one that came last, and ThrownAt the file and line of its error, if that has them.
	Newest   *history.Delivery `json:"newest"`
	ThrownAt string            `json:"thrown_at,omitempty"`
	OldestAt time.Time         `json:"oldest_at"`
	// FirstExpiry is when the first of them can no longer be retried.
	FirstExpiry time.Time `json:"first_expiry,omitzero"`
	// LiveVersion is the version of the package that a retry runs.
	LiveVersion int `json:"live_version"`
}

// Failures is the failures that wait, the largest group first.
type Failures struct {
	Groups []FailureGroup `json:"groups"`
	// Count and Retrying are of all groups, MoreGroups that are left out included.
	Count      int `json:"count"`
	Retrying   int `json:"retrying"`
	MoreGroups int `json:"more_groups,omitzero"`
	// Partial says that more than MaxFailuresCounted wait, so that each count may be too low.
	Partial bool `json:"partial,omitzero"`
}

// Failures groups those of a filter's deliveries that have failed and wait, for their owner or for another attempt.
// The filter's limit is one of groups.
func (c *DeliveryService) Failures(ctx context.Context, caller Caller, in DeliveryFilter) (Failures, error) {
	if in.Waiting = true; in.Limit == 0 {
		in.Limit = defaultGroups
	}
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return Failures{}, err
	}
	query.Limit = MaxFailuresCounted
	groups, partial, err := c.config.Projections.History.Failures(query)
	if err != nil {
		return Failures{}, err
	}
	out := Failures{Groups: []FailureGroup{}, MoreGroups: max(len(groups)-in.Limit, 0), Partial: partial}
	for _, group := range groups {
		out.Count, out.Retrying = out.Count+group.Count, out.Retrying+group.Retrying
	}
	for _, group := range groups[:len(groups)-out.MoreGroups] {
		described, err := c.describeGroup(caller, group)
		if err != nil {
			return Failures{}, err
		}
		out.Groups = append(out.Groups, described)
	}
	return out, nil
}

func (c *DeliveryService) describeGroup(caller Caller, group *history.FailureGroup) (FailureGroup, error) {
	out := FailureGroup{Cause: group.Cause, Count: group.Count, Retrying: group.Retrying, FirstExpiry: group.FirstExpiry}
	if pkg := c.config.Projections.Catalog.Package(group.Package); pkg != nil {
		out.Package, out.LiveVersion = pkg.Release.KodyID, pkg.Release.Version
	}
	oldest, err := c.config.Store.Log.Event(group.Oldest)
	if err != nil {
		return out, err
	}
	if out.Newest, err = c.config.Projections.History.Delivery(group.Newest); err != nil {
		return out, err
	}
	out.OldestAt = oldest.Time
	if c.addMessages(caller, out.Newest); out.Newest.Message != "" {
		out.ThrownAt = domain.ThrownAt(c.failureDetail(out.Newest.Last))
	}
	return out, nil
}
