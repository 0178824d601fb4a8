package control

import "context"

// maxActionsSearched bounds how far back one call of ListActions looks for matches.
const maxActionsSearched = 1500

// ListActions is ListEvents of owner actions for someone who is waiting: it looks less far before it returns a short page.
func (c *AuditService) ListActions(ctx context.Context, caller Caller, in EventFilter) (Events, error) {
	in.Actions = true
	search, err := c.searchEvents(ctx, caller, in)
	if err != nil {
		return Events{}, err
	}
	search.actionBudget = maxActionsSearched
	return search.page(DefaultPageSize)
}
