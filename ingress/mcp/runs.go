package mcp

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/history"
)

// maxRunResultBytes is the largest result that runGet shows whole.
const maxRunResultBytes = 64 << 10

type page struct {
	Limit  int    `json:"limit,omitzero" jsonschema:"From 1 to 1000. The default is 25."`
	Cursor string `json:"cursor,omitempty" jsonschema:"The next_cursor of the page before."`
}

type deliveryPage struct {
	webhookName
	page
}

func (a agent) listDeliveries(ctx context.Context, in deliveryPage) (control.Deliveries, error) {
	ref, err := a.webhookOf(ctx, in.webhookName)
	if err != nil {
		return control.Deliveries{}, err
	}
	return a.control.Deliveries.List(ctx, a.caller, control.DeliveryFilter{Package: ref.Package, Webhook: ref.Webhook, Limit: in.Limit, Cursor: in.Cursor})
}

type runFilter struct {
	packageName
	WebhookName string         `json:"webhookName,omitempty" jsonschema:"One webhook of the package, or job:NAME or workflow:EXPORT."`
	Destination string         `json:"destination,omitempty" jsonschema:"One destination of the webhook: its forwards alone."`
	Outcome     domain.Outcome `json:"outcome,omitempty" jsonschema:"waiting, queued, delivered, failed, dismissed, duplicate, rejected, rate_limited, handshake, forwarded or skipped."`
	Since       time.Time      `json:"since,omitzero" jsonschema:"From this time on, in RFC 3339."`
	Until       time.Time      `json:"until,omitzero" jsonschema:"Before this time, in RFC 3339."`
	page
}

// run is a delivery, whose id is also that of its run.
type run struct {
	RunID string `json:"run_id"`
	history.Delivery
}

type runs struct {
	Runs       []run   `json:"runs"`
	NextCursor *string `json:"next_cursor"`
}

func (a agent) listRuns(ctx context.Context, in runFilter) (runs, error) {
	id, err := a.packageOf(ctx, in.packageName)
	if err != nil {
		return runs{}, err
	}
	filter := control.DeliveryFilter{Package: id, Webhook: in.WebhookName, Since: in.Since, Until: in.Until, Limit: in.Limit, Cursor: in.Cursor}
	if filter.Destination = in.Destination; in.Outcome != "" {
		filter.Outcomes = []domain.Outcome{in.Outcome}
	}
	found, err := a.control.Deliveries.List(ctx, a.caller, filter)
	out := runs{NextCursor: found.NextCursor}
	for _, delivery := range found.Deliveries {
		out.Runs = append(out.Runs, run{delivery.ID, *delivery})
	}
	return out, err
}

type runRef struct {
	RunID string `json:"run_id" jsonschema:"A run_id of runList, or an id of webhookDeliveryList."`
}

type endedRun struct {
	run
	Result      jsontext.Value `json:"result,omitzero"`
	ResultStart string         `json:"result_start,omitempty" jsonschema:"In place of a result over 64 KiB: how its text begins."`
}

type runDetail struct {
	Run  endedRun `json:"run"`
	Logs string   `json:"logs"`
}

func (a agent) getRun(ctx context.Context, in runRef) (runDetail, error) {
	detail, err := a.control.Deliveries.Show(ctx, a.caller, control.DeliveryRef{ID: in.RunID})
	if err != nil {
		return runDetail{}, err
	}
	out := runDetail{Run: endedRun{run: run{detail.Delivery.ID, *detail.Delivery}}}
	if len(detail.Runs) > 0 {
		latest := detail.Runs[len(detail.Runs)-1]
		out.Run.Result, out.Run.Detail, out.Logs = latest.Result, latest.Detail, latest.Logs
	}
	if len(out.Run.Result) > maxRunResultBytes {
		// A URL that had been cut would no longer be found.
		text := withoutURLs(string(out.Run.Result))
		out.Run.Result, out.Run.ResultStart = nil, text[:min(len(text), maxRunResultBytes)]
	}
	return out, nil
}
