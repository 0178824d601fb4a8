package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookwell/hookwell/domain"
)

// Retry queues a failed delivery again, if its body was kept.
func (c *DeliveryService) Retry(ctx context.Context, caller Caller, in DeliveryRef) (None, error) {
	if err := caller.mustOwn("retry a delivery"); err != nil {
		return None{}, err
	}
	delivery, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return None{}, err
	}
	return None{}, c.config.Deliveries.Retry(ctx, caller.Actor, delivery.First.Position)
}

// Retried says what a bulk retry did. Skipped has the reason for the first few that it passed over.
type Retried struct {
	Retried      int      `json:"retried"`
	SkippedCount int      `json:"skipped_count"`
	Skipped      []string `json:"skipped"`
}

const (
	maxBulkRetry    = 100_000
	maxSkippedShown = 10
)

// RetryAll retries the failed deliveries that a filter selects, oldest first. It takes no limit or cursor.
func (c *DeliveryService) RetryAll(ctx context.Context, caller Caller, in DeliveryFilter) (Retried, error) {
	if err := caller.mustOwn("retry deliveries"); err != nil {
		return Retried{}, err
	}
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return Retried{}, err
	}
	query.Outcomes, query.Limit, query.Before = []domain.Outcome{domain.Failed}, maxBulkRetry, 0
	positions, more, err := c.config.Projections.History.Positions(query)
	if err != nil {
		return Retried{}, err
	}
	if more {
		return Retried{}, domain.Invalid("more than %d deliveries match: narrow the times", maxBulkRetry)
	}
	out := Retried{Skipped: []string{}}
	for _, position := range slices.Backward(positions) {
		switch err := c.config.Deliveries.Retry(ctx, caller.Actor, position); {
		case err == nil:
			out.Retried++
		case domain.CodeOf(err) != domain.CodeConflict:
			return out, fmt.Errorf("after retrying %d deliveries: %w", out.Retried, err)
		default:
			if out.SkippedCount++; out.SkippedCount <= maxSkippedShown {
				out.Skipped = append(out.Skipped, err.Error())
			}
		}
	}
	return out, nil
}
