package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/history"
)

type deliveriesCmd struct {
	Package string           `arg:"" optional:"" help:"The package. The default is all."`
	Webhook string           `arg:"" optional:"" name:"name" help:"The webhook's name, or job:NAME or workflow:EXPORT. The default is all."`
	Limit   int              `help:"How many to list." default:"25"`
	Outcome []domain.Outcome `help:"Only these outcomes: waiting, queued, delivered, failed, dismissed, duplicate, rejected, rate_limited, handshake, forwarded, skipped."`
	destinationFlag
	senderIDFlag
	causeFlag
	periodFlags
	Search string `xor:"mode" help:"Find a delivery's id, a sender's id, or a text in the bodies that are kept." placeholder:"TEXT" env:"-"`
	Before string `help:"Only those older than this delivery, to go on where a list or a search stopped." placeholder:"ID" env:"-"`
	Follow bool   `short:"f" xor:"mode" help:"Go on printing deliveries as they come, oldest first, with their logs."`
	remote
}

func (c *deliveriesCmd) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	if c.Limit < 1 {
		return fmt.Errorf("--limit is %d, and must be 1 or more", c.Limit)
	}
	filter := control.DeliveryFilter{
		Package: c.Package, Webhook: c.Webhook, Outcomes: c.Outcome, SenderID: c.SenderID, Cause: c.Cause,
		Since: c.Since.Time, Until: c.Until.Time, Cursor: c.Before, Limit: min(c.Limit, control.MaxPageSize),
	}
	if filter.Destination = c.Destination; c.Search != "" {
		return ask(ctx, &c.remote, api.SearchDeliveries, control.SearchQuery{DeliveryFilter: filter, Text: c.Search}, showFound)
	}
	if c.Follow {
		return follow(ctx, client, filter, c.JSON)
	}
	page, err := listDeliveries(ctx, client, filter, c.Limit)
	if err != nil {
		return err
	}
	hint := "No deliveries yet: try one with `hookwell send PKG NAME`."
	if c.SenderID+c.Cause+c.Before != "" || len(c.Outcome) > 0 || c.periodFlags != (periodFlags{}) {
		hint = "No delivery matches."
	}
	return c.print(page, func() { showDeliveries(page.Deliveries, hint) })
}

func showFound(found control.Found) {
	showDeliveries(found.Deliveries.Deliveries, "Nothing found.")
	if found.NextCursor == nil {
		note("Kept bodies searched: %d. None is left to search.", found.Bodies)
		return
	}
	note("Kept bodies searched: %d, back to %s. For older ones, add --before %s", found.Bodies, cell(found.BackTo), *found.NextCursor)
}

// listDeliveries joins pages until it has limit deliveries.
func listDeliveries(ctx context.Context, client *api.Client, filter control.DeliveryFilter, limit int) (all control.Deliveries, err error) {
	for {
		filter.Limit = min(limit-len(all.Deliveries), control.MaxPageSize)
		page, err := api.ListDeliveries.Call(ctx, client, filter)
		if err != nil {
			return all, err
		}
		all.Deliveries, all.NextCursor = append(all.Deliveries, page.Deliveries...), page.NextCursor
		if page.NextCursor == nil || len(all.Deliveries) == limit {
			return all, nil
		}
		filter.Cursor = *page.NextCursor
	}
}

// follow prints the latest deliveries, then each when it comes and when it gets its outcome, until ctx ends.
func follow(ctx context.Context, client *api.Client, filter control.DeliveryFilter, asJSON bool) error {
	err := api.WatchDeliveries.Each(ctx, client, filter, func(detail control.DeliveryDetail) error {
		if asJSON {
			return printJSON(detail.Delivery)
		}
		showDelivery(detail)
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func showDeliveries(deliveries []*history.Delivery, hint string) {
	table(deliveries, "DELIVERY\tRECEIVED\tWEBHOOK\tOUTCOME\tSTATUS\tBYTES\tNOTE", hint,
		func(d *history.Delivery) []any {
			return []any{d.ID, d.ReceivedAt, placeOf(d), d.Outcome, d.HTTPStatus, d.PayloadBytes, noteOf(d)}
		})
}

// noteOf says in a few words why a delivery has its outcome, and whether it was made up.
func noteOf(d *history.Delivery) string {
	if d.Synthetic {
		return strings.TrimSuffix("synthetic; "+reasonOf(d), "; ")
	}
	if d.Source == domain.FromRun {
		return strings.TrimSuffix("follows from "+d.CausedBy+"; "+reasonOf(d), "; ")
	}
	return reasonOf(d)
}

func reasonOf(d *history.Delivery) string {
	switch {
	case !d.ErasedAt.IsZero():
		return "erased at " + cell(d.ErasedAt)
	case d.Outcome == domain.Waiting:
		return "due at " + cell(d.RunAt)
	case d.Count > 0:
		return fmt.Sprintf("%d in this minute", d.Count)
	case d.Detail != "":
		return *d.Error + ": " + d.Detail
	case !d.RetryAt.IsZero():
		return fmt.Sprintf("%s; attempt %d is due at %s", failureOf(d), d.Attempt+1, cell(d.RetryAt))
	case !d.BodyKeptUntil.IsZero():
		return fmt.Sprintf("%s; its body is kept until %s", failureOf(d), cell(d.BodyKeptUntil))
	case d.Error != nil:
		return failureOf(d)
	case d.Outcome == domain.Forwarded:
		return "as " + strings.Join(d.Forwards, ", ")
	case d.Outcome == domain.Skipped:
		return `no destination's "when" matches it`
	case d.BodyDiffers:
		return "repeats the id of " + d.DuplicateOf + ", but the body differs"
	case d.DuplicateOf != "":
		return "repeats " + d.DuplicateOf
	case d.OverLimit && d.Outcome == domain.Queued:
		return "over the rate limit, so it runs at the limit's pace"
	}
	return ""
}

// failureOf names the failure of a delivery's latest run, with the start of its message.
func failureOf(d *history.Delivery) string {
	switch {
	case d.Error == nil:
		return ""
	case d.Message == "":
		return *d.Error
	}
	return fmt.Sprintf("%s (%.100s)", *d.Error, d.Message)
}

type deliveryCmd struct {
	ID     string `arg:"" help:"The delivery's id."`
	Body   bool   `xor:"part" help:"Print its body byte for byte, if that is kept. The log records it." env:"-"`
	Result bool   `xor:"part" help:"Print its latest result byte for byte." env:"-"`
	remote
}

func (c *deliveryCmd) Run(ctx context.Context) error {
	ref := control.DeliveryRef{ID: c.ID}
	switch {
	case c.Body:
		return askForBytes(ctx, &c.remote, api.DeliveryRequest, ref, func(kept control.KeptRequest) []byte {
			if kept.Warning != "" {
				note("%s", kept.Warning)
			} else if !kept.AsSent {
				note("This is the body as the export gets it: inflated, reduced to its params, or with a credential masked.")
			}
			return kept.Body
		})
	case c.Result:
		return askForBytes(ctx, &c.remote, api.DeliveryResult, ref, func(kept control.KeptResult) []byte { return kept.Result })
	}
	detail, err := call(ctx, &c.connection, api.ShowDelivery, ref)
	if err != nil {
		return err
	}
	faults := []error{c.print(detail, func() { showDelivery(detail) })}
	for _, run := range detail.Runs {
		for _, part := range run.Altered {
			faults = append(faults, fmt.Errorf("the stored %s of attempt %d %w", part, run.Attempt, domain.ErrAltered))
		}
	}
	return errors.Join(faults...)
}

func showDelivery(detail control.DeliveryDetail) {
	d := detail.Delivery
	line := fmt.Sprintf("%s  %s  %s  %s  %s", d.ID, cell(d.ReceivedAt), placeOf(d), d.Outcome, cell(d.HTTPStatus))
	if why := noteOf(d); why != "" {
		line += "  " + why
	}
	say("%s", oneLine(line))
	if detail.Stalled {
		say("  The server cannot run this export at the moment, and keeps trying. Its log has the cause.")
	}
	for _, run := range detail.Runs {
		say("  attempt %d, version %d: %s, %d fuel", run.Attempt, run.Version, time.Duration(run.Micros)*time.Microsecond, run.Fuel)
		for _, made := range run.Fetches {
			answer := cmp.Or(made.Error, strconv.Itoa(made.Status))
			say("    fetch | %s", oneLine(fmt.Sprintf("%s %s: %s, %s", made.Method, made.Host, answer, time.Duration(made.Micros)*time.Microsecond)))
		}
		showRun(run)
		if ids := run.FollowUps; len(ids) > 3 {
			say("    It created %d follow-up runs, %s to %s.", len(ids), ids[0], ids[len(ids)-1])
		} else if len(ids) > 0 {
			say("    It created %s.", cell(ids))
		}
	}
	if n := len(detail.Runs); d.Outcome == domain.Failed && n > 0 && detail.Runs[n-1].NoRetry != "" {
		say("  It will not go again by itself: %s.", detail.Runs[n-1].NoRetry.Words())
	}
}

// showRun labels every line that a guest wrote, so that none can pass for the command's own.
func showRun(run control.Run) {
	for _, part := range [][2]string{{"log", run.Logs}, {"result", string(run.Result)}, {string(run.Failure), run.Detail}} {
		for line := range strings.Lines(part[1]) {
			say("    %s | %s", part[0], strings.TrimRight(line, "\r\n"))
		}
	}
}
