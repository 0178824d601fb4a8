package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
)

type auditRerunCmd struct {
	ID      string `arg:"" optional:"" name:"delivery" help:"One delivery. Without it, the newest that the flags select."`
	Against string `help:"Run the package in this directory in place of the old code, on this machine. Nothing is published." type:"path" env:"-" placeholder:"DIR"`
	Package string `help:"Only this package's. With --against the default is that package." env:"-"`
	Webhook string `help:"Only this webhook's." env:"-"`
	periodFlags
	Limit int `help:"How many deliveries to select." default:"100"`
	buildFlags
	remote
}

// rerunReport counts the verdicts. Results leaves out the endings of a bulk rerun's deliveries, which may be large.
type rerunReport struct {
	OK      bool                  `json:"ok"`
	Counts  map[rerun.Verdict]int `json:"counts"`
	Results []rerun.Result        `json:"results"`
}

func (c *auditRerunCmd) Run(ctx context.Context) error {
	filtered := c.Package != "" || c.Webhook != "" || !c.Since.IsZero() || !c.Until.IsZero()
	if c.ID != "" && filtered || c.ID == "" && !filtered && c.Against == "" {
		return errors.New("give either a delivery's id, or --against, --package, --since or --until to select several")
	}
	if c.Limit < 1 {
		return fmt.Errorf("--limit is %d, and must be 1 or more", c.Limit)
	}
	report := rerunReport{Counts: map[rerun.Verdict]int{rerun.Same: 0, rerun.Different: 0, rerun.Diverged: 0, rerun.Skipped: 0}}
	err := c.each(ctx, func(result rerun.Result) error {
		if report.Counts[result.Verdict]++; !c.JSON {
			c.show(result)
			return nil
		}
		if c.ID == "" {
			result.Then, result.Now = rerun.Ending{}, rerun.Ending{}
		}
		report.Results = append(report.Results, result)
		return nil
	})
	if err != nil {
		return err
	}
	verdict := judgeReruns(report.Counts)
	report.OK = verdict == nil
	return errors.Join(verdict, c.print(report, func() { c.showCounts(report.Counts) }))
}

func (c *auditRerunCmd) each(ctx context.Context, visit func(rerun.Result) error) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	filter := control.RerunFilter{ID: c.ID, DeliveryFilter: control.DeliveryFilter{
		Package: c.Package, Webhook: c.Webhook, Since: c.Since.Time, Until: c.Until.Time, Limit: c.Limit,
	}}
	if c.Against == "" {
		return api.Rerun.Each(ctx, client, filter, visit)
	}
	built, err := build.Dir(ctx, c.Against, c.options(c.Data))
	if err != nil {
		return err
	}
	filter.Package = cmp.Or(c.Package, built.Manifest.ID)
	candidate, err := rerun.NewCandidate(built, newLogger(slog.LevelError))
	if err != nil {
		return err
	}
	defer candidate.Close()
	return api.Recordings.Each(ctx, client, filter, func(recorded rerun.Recorded) error {
		result, err := candidate.Rerun(ctx, recorded)
		if err != nil {
			return err
		}
		return visit(result)
	})
}

func judgeReruns(counts map[rerun.Verdict]int) error {
	changed := counts[rerun.Different] + counts[rerun.Diverged]
	switch {
	case changed > 0:
		return fmt.Errorf("%d of %d did not run as before", changed, changed+counts[rerun.Same])
	case counts[rerun.Same] == 0:
		return errors.New(`nothing was rerun: a delivery can be once it has run on a webhook with "retainDays"`)
	}
	return nil
}

func (c *auditRerunCmd) show(r rerun.Result) {
	if r.Warning != "" {
		say("%s: %s.", r.Delivery, r.Warning)
	}
	switch {
	case r.Verdict != rerun.Same:
		say("%s: %s", r.Delivery, r.Verdict)
		for _, difference := range r.Differences {
			say("  %s", oneLine(difference))
		}
	case c.ID == "":
	case r.Then.Failure != "":
		say("%s: same. Like attempt %d on version %d, it failed with %s.", r.Delivery, r.Attempt, r.Version, r.Then.Failure)
	case c.Against != "":
		say("%s: same. The new code gives the result that version %d gave.", r.Delivery, r.Version)
	default:
		say("%s: same. Attempt %d on version %d gave the result with digest %s again.", r.Delivery, r.Attempt, r.Version, r.Then.ResultDigest)
	}
}

func (c *auditRerunCmd) showCounts(counts map[rerun.Verdict]int) {
	if c.ID == "" {
		say("%d same, %d different, %d diverged, %d skipped.", counts[rerun.Same], counts[rerun.Different], counts[rerun.Diverged], counts[rerun.Skipped])
	}
	if counts[rerun.Diverged] > 0 {
		say("A rerun makes no real call, so code that fetches or stores anything else than the old run did cannot be run to its end.")
	}
}
