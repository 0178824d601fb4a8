package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hookwell/hookwell/domain"
)

// deliveryAction is delivery.Service's Retry or Dismiss.
type deliveryAction func(ctx context.Context, actor string, positions []uint64, report func(refusal error)) error

// Retry runs a delivery again now: one that failed, waits for its next attempt, or was delivered and is kept.
func (c *DeliveryService) Retry(ctx context.Context, caller Caller, in DeliveryRef) (None, error) {
	return None{}, c.actOnOne(ctx, caller, "retry a delivery", in, c.config.Deliveries.Retry)
}

// Dismiss cancels a delivery that is queued, or drops the body of one that failed.
func (c *DeliveryService) Dismiss(ctx context.Context, caller Caller, in DeliveryRef) (None, error) {
	return None{}, c.actOnOne(ctx, caller, "dismiss a delivery", in, c.config.Deliveries.Dismiss)
}

func (c *DeliveryService) actOnOne(ctx context.Context, caller Caller, what string, in DeliveryRef, act deliveryAction) error {
	if err := caller.mustOwn(what); err != nil {
		return err
	}
	found, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return err
	}
	var refused error
	err = act(ctx, caller.Actor, []uint64{found.First.Position}, func(refusal error) { refused = refusal })
	return cmp.Or(err, refused)
}

// Skipped counts the deliveries that a bulk action passed over, with the reason for the first few.
type Skipped struct {
	SkippedCount int      `json:"skipped_count"`
	Reasons      []string `json:"skipped"`
}

func (s *Skipped) note(refusal error) {
	if s.SkippedCount++; s.SkippedCount <= maxSkippedShown {
		s.Reasons = append(s.Reasons, refusal.Error())
	}
}

// Retried says what a bulk retry did.
type Retried struct {
	Retried int `json:"retried"`
	Skipped
}

// Dismissed says what a bulk dismissal did.
type Dismissed struct {
	Dismissed int `json:"dismissed"`
	Skipped
}

const (
	maxBulk         = 2_000_000
	maxSkippedShown = 10
)

var errTooManyMatch = domain.Invalid("more than %d deliveries match: narrow the times", maxBulk)

// RetryAll retries the deliveries that a filter selects, oldest first. It takes no limit or cursor. With no outcomes
// it selects those that have failed, and those that wait for another attempt.
func (c *DeliveryService) RetryAll(ctx context.Context, caller Caller, in DeliveryFilter) (Retried, error) {
	done, skipped, err := c.actOnAll(ctx, caller, "retry deliveries", in, c.config.Deliveries.Retry)
	return Retried{done, skipped}, err
}

// DismissAll dismisses the deliveries that RetryAll would select.
func (c *DeliveryService) DismissAll(ctx context.Context, caller Caller, in DeliveryFilter) (Dismissed, error) {
	done, skipped, err := c.actOnAll(ctx, caller, "dismiss deliveries", in, c.config.Deliveries.Dismiss)
	return Dismissed{done, skipped}, err
}

func (c *DeliveryService) actOnAll(
	ctx context.Context, caller Caller, what string, in DeliveryFilter, act deliveryAction,
) (done int, skipped Skipped, err error) {
	if err := caller.mustOwn(what); err != nil {
		return 0, skipped, err
	}
	positions, err := c.selectAll(ctx, caller, in)
	if err != nil {
		return 0, skipped, err
	}
	return actOnEach(ctx, caller, positions, act)
}

func actOnEach(ctx context.Context, caller Caller, positions []uint64, act deliveryAction) (done int, skipped Skipped, err error) {
	skipped.Reasons = []string{}
	err = act(ctx, caller.Actor, positions, func(refusal error) {
		if refusal == nil {
			done++
		} else {
			skipped.note(refusal)
		}
	})
	if err != nil {
		err = fmt.Errorf("after %d deliveries: %w", done, err)
	}
	return done, skipped, err
}

// selectAll returns the positions of the deliveries that a bulk action is for, oldest first.
func (c *DeliveryService) selectAll(ctx context.Context, caller Caller, in DeliveryFilter) ([]uint64, error) {
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return nil, err
	}
	query.Limit, query.Before = maxBulk, 0
	positionsOf := func(outcomes ...domain.Outcome) ([]uint64, error) {
		query.Outcomes = outcomes
		positions, more, err := c.config.Projections.History.Positions(query)
		if more {
			err = errTooManyMatch
		}
		slices.Reverse(positions)
		return positions, err
	}
	if len(in.Outcomes) > 0 || !query.Waiting.At.IsZero() {
		return positionsOf(in.Outcomes...)
	}
	// The queued are listed first, since one of them may fail in the meantime.
	queued, queuedErr := positionsOf(domain.Queued)
	selected, err := positionsOf(domain.Failed)
	if err = cmp.Or(queuedErr, err); err != nil {
		return nil, err
	}
	backingOff := c.config.Deliveries.BackingOff(caller.Account.ID)
	selected = append(selected, slices.DeleteFunc(queued, func(position uint64) bool { return !backingOff[position] })...)
	slices.Sort(selected)
	return slices.Compact(selected), nil
}
