package mcp

import (
	"context"

	"github.com/hookwell/hookwell/ingress/control"
)

type jobPage struct {
	packageName
	Page int `json:"page,omitzero" jsonschema:"From 1, in pages of 100."`
}

func (a agent) listJobs(ctx context.Context, in jobPage) (control.Jobs, error) {
	id, err := a.packageOf(ctx, in.packageName)
	if err != nil {
		return control.Jobs{}, err
	}
	return a.control.Packages.ListJobs(ctx, a.caller, control.JobQuery{Package: id, Page: in.Page})
}

type jobName struct {
	packageName
	JobName string `json:"jobName" jsonschema:"The job's name in kody.jobs."`
}

func (a agent) runJob(ctx context.Context, in jobName) (runRef, error) {
	id, err := a.packageOf(ctx, in.packageName)
	if err != nil {
		return runRef{}, err
	}
	queued, err := a.control.Packages.RunJob(ctx, a.caller, control.JobRef{Package: id, Job: in.JobName})
	return runRef{queued.ID}, err
}

type waitingPage struct {
	packageName
	page
}

func (a agent) listWaiting(ctx context.Context, in waitingPage) (control.WaitingRuns, error) {
	id, err := a.packageOf(ctx, in.packageName)
	if err != nil {
		return control.WaitingRuns{}, err
	}
	return a.control.Deliveries.ListWaiting(ctx, a.caller, control.WaitingQuery{Package: id, Limit: in.Limit, Cursor: in.Cursor})
}
