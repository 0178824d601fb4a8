package main

import (
	"cmp"
	"context"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

const (
	// maxFollowUpsShown ends a `hookwell run` whose chain does not end.
	maxFollowUpsShown = 100
	runPoll           = 5 * time.Millisecond
)

// followUp is what run prints of a follow-up run. One that was left to wait has not run.
type followUp struct {
	Name  string    `json:"name"`
	RunAt time.Time `json:"run_at,omitzero"`
	Ran   *ran      `json:"ran,omitzero"`
}

// localRuns follows the deliveries of the scratch server of `hookwell run`.
type localRuns struct {
	*control.DeliveryService
	owner control.Caller
	// skipWaits has follow-up runs start before their time.
	skipWaits bool
}

// firstRun returns a delivery once its first attempt has ended, or while it is left to wait.
func (l localRuns) firstRun(ctx context.Context, ref control.DeliveryRef) (control.DeliveryDetail, error) {
	for ; ; time.Sleep(runPoll) {
		detail, err := l.Show(ctx, l.owner, ref)
		if err = cmp.Or(err, ctx.Err()); err != nil || len(detail.Runs) > 0 {
			return detail, err
		}
		if dueSoon := time.Until(detail.Delivery.RunAt) < time.Second; detail.Delivery.Outcome != domain.Waiting || dueSoon {
			continue
		}
		if !l.skipWaits {
			return detail, nil
		}
		// A conflict says that its time has come meanwhile.
		if _, err := l.Retry(ctx, l.owner, ref); err != nil && domain.CodeOf(err) != domain.CodeConflict {
			return detail, err
		}
	}
}

// follow returns a delivery's first run, with those that follow from it.
func (l localRuns) follow(ctx context.Context, ref control.DeliveryRef) (ran, error) {
	first, err := l.firstRun(ctx, ref)
	if err != nil {
		return ran{}, err
	}
	out := ranOf(first.Runs[0])
	for ids := first.Runs[0].FollowUps; len(ids) > 0; ids = ids[1:] {
		if len(out.FollowUps) == maxFollowUpsShown {
			note("Stopped after %d follow-up runs: `hookwell dev` lets a chain go on.", maxFollowUpsShown)
			break
		}
		detail, err := l.firstRun(ctx, control.DeliveryRef{ID: ids[0]})
		if err != nil {
			return out, err
		}
		next := followUp{Name: detail.Delivery.WebhookName, RunAt: detail.Delivery.RunAt}
		if len(detail.Runs) > 0 {
			next.Ran, ids = new(ranOf(detail.Runs[0])), append(ids, detail.Runs[0].FollowUps...)
		}
		out.FollowUps = append(out.FollowUps, next)
	}
	return out, nil
}
