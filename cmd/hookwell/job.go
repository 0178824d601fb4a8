package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type jobCmd struct {
	List jobListCmd `cmd:"" help:"List jobs, with their next and last runs." example:"hookwell job list my-package"`
	Run  jobRunCmd  `cmd:"" help:"Run a job now, beside its schedule." example:"hookwell job run my-package digest"`
}

type jobListCmd struct {
	Package string `arg:"" optional:"" help:"The package. The default is all."`
	remote
}

func (c *jobListCmd) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	all := control.Jobs{Jobs: []control.JobInfo{}}
	for query, more := (control.JobQuery{Package: c.Package, Page: 1}), true; more; query.Page++ {
		page, err := api.ListJobs.Call(ctx, client, query)
		if err != nil {
			return err
		}
		all.Jobs, all.Total, more = append(all.Jobs, page.Jobs...), page.Total, len(page.Jobs) == control.JobsPerPage
	}
	return c.print(all, func() {
		table(all.Jobs, "PACKAGE\tJOB\tSCHEDULE\tNEXT RUN\tLAST RUN", "No jobs yet: declare one under kody.jobs in a package.json.",
			func(job control.JobInfo) []any {
				last := ""
				if run := job.LastRun; run != nil {
					last = fmt.Sprintf("%s %s, %s", run.ID, run.Outcome, cell(run.ReceivedAt))
				}
				return []any{job.PackageKodyID, job.Name, job.Timing, nextRunOf(job), last}
			})
	})
}

func nextRunOf(job control.JobInfo) string {
	switch {
	case !job.Enabled:
		return "disabled"
	case job.NextRunAt == nil:
		return "none"
	}
	return cell(*job.NextRunAt)
}

// describeJobs has a line for each of a version's jobs.
func describeJobs(jobs []control.JobInfo) (lines []string) {
	for _, job := range jobs {
		lines = append(lines, fmt.Sprintf("Job %s: %s. Next run: %s.", job.Name, job.Timing, nextRunOf(job)))
	}
	return lines
}

type jobRunCmd struct {
	packageArg
	Job string `arg:"" help:"The job's name."`
	remote
}

func (c *jobRunCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.RunJob, control.JobRef{Package: c.Package, Job: c.Job}, func(queued control.DeliveryRef) {
		say("Queued %s: see `hookwell delivery %[1]s`.", queued.ID)
	})
}

type waitingCmd struct {
	Package string `arg:"" optional:"" help:"The package. The default is all."`
	Limit   int    `help:"How many to list, up to 1000." default:"25"`
	Cursor  string `help:"Go on after this run." placeholder:"DELIVERY" env:"-"`
	remote
}

func (c *waitingCmd) Run(ctx context.Context) error {
	query := control.WaitingQuery{Package: c.Package, Limit: c.Limit, Cursor: c.Cursor}
	return ask(ctx, &c.remote, api.ListWaiting, query, func(page control.WaitingRuns) {
		table(page.Runs, "DELIVERY\tDUE\tPACKAGE\tRUNS\tCREATED BY", "No follow-up run is waiting.", func(run control.WaitingRun) []any {
			return []any{run.ID, run.RunAt, run.PackageKodyID, run.WebhookName, run.CausedBy}
		})
		if len(page.Runs) > 0 {
			say("\n%d in all. `hookwell dismiss DELIVERY` cancels one, and `hookwell retry DELIVERY` runs it now.", page.Total)
		}
	})
}

// jobToRun returns the job that a line typed in dev names, if any. A webhook of that name comes first.
func jobToRun(live *control.Published, line string) string {
	if live == nil || slices.ContainsFunc(live.Webhooks, func(w control.WebhookInfo) bool { return line == "" || w.Name == line }) {
		return ""
	}
	for _, job := range live.Jobs {
		if line == "" || job.Name == strings.TrimPrefix(line, "job:") {
			return job.Name
		}
	}
	return ""
}
