package main

import (
	"context"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

const (
	followInterval = 150 * time.Millisecond
	// maxFollowed bounds the deliveries that one look takes, and the queued ones that are watched.
	maxFollowed = 10_000
	// maxRechecked is how many of the queued ones, oldest first, each look asks about.
	maxRechecked = 100
)

// follower prints each delivery when it comes, and again when it stops being queued.
type follower struct {
	client *api.Client
	asJSON bool
	newest uint64
	queued []string
}

// follow prints the latest deliveries and then new ones, until ctx ends.
func follow(ctx context.Context, client *api.Client, filter control.DeliveryFilter, latest int, asJSON bool) error {
	f := &follower{client: client, asJSON: asJSON}
	for limit := latest; ; limit = maxFollowed {
		err := f.recheck(ctx)
		if err == nil {
			err = f.look(ctx, filter, limit)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		time.Sleep(followInterval)
	}
}

func (f *follower) look(ctx context.Context, filter control.DeliveryFilter, limit int) error {
	page, err := listDeliveries(ctx, f.client, filter, limit, f.newest)
	if err != nil {
		return err
	}
	for _, d := range slices.Backward(page.Deliveries) {
		if positionOf(d) <= f.newest {
			continue
		}
		f.newest = positionOf(d)
		queued, err := f.show(ctx, d.ID, true)
		if err != nil {
			return err
		}
		if queued && len(f.queued) < maxFollowed {
			f.queued = append(f.queued, d.ID)
		}
	}
	return nil
}

func (f *follower) recheck(ctx context.Context) error {
	asked := slices.Clone(f.queued[:min(len(f.queued), maxRechecked)])
	f.queued = f.queued[len(asked):]
	for _, id := range asked {
		queued, err := f.show(ctx, id, false)
		if err != nil {
			return err
		}
		if queued {
			f.queued = append(f.queued, id)
		}
	}
	return nil
}

func (f *follower) show(ctx context.Context, id string, evenIfQueued bool) (queued bool, err error) {
	detail, err := api.ShowDelivery.Call(ctx, f.client, control.DeliveryRef{ID: id})
	if err != nil {
		return false, err
	}
	switch queued = detail.Delivery.Outcome == domain.Queued; {
	case queued && !evenIfQueued:
	case f.asJSON:
		err = printJSON(detail.Delivery)
	default:
		showDelivery(detail)
	}
	return queued, err
}
