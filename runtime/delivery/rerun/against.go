package rerun

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
)

// Candidate is new code in a sandbox of its own, which writes no file. No server ever sees it.
type Candidate struct {
	built   *build.Package
	sandbox *sandbox.Sandbox
}

// NewCandidate starts a sandbox for a built package. The program must call sandbox.RunIfChild.
func NewCandidate(built *build.Package, logger *slog.Logger) (*Candidate, error) {
	box, err := sandbox.Start(sandbox.Config{Modules: built, Logger: logger})
	return &Candidate{built, box}, err
}

// Close ends the sandbox.
func (c *Candidate) Close() error { return c.sandbox.Close() }

// Rerun runs the export that the new code declares for the old run's webhook.
func (c *Candidate) Rerun(ctx context.Context, r Recorded) (Result, error) {
	if r.Skipped != "" {
		return r.Skip(r.Skipped), nil
	}
	declared := c.built.Manifest
	release := domain.Release{Webhooks: declared.Webhooks, Jobs: declared.Jobs, Programs: c.built.Programs}
	webhook := release.Declaration(r.Webhook, "")
	if webhook == nil {
		return r.Skip(fmt.Sprintf("it came to %s/%s, and %s declares no webhook of that name", r.KodyID, r.Webhook, declared.Name)), nil
	}
	if (webhook.InputMode == manifest.Params) != r.Input.Params {
		return r.Skip("the new code declares another inputMode for " + r.Webhook + ", and the delivery was kept in the old one"), nil
	}
	r.ResponseFormat = webhook.ResponseFormat
	outcome, err := executor.Unchecked(r.Run(ctx, c.sandbox, c.built.Programs[webhook.Export]))
	if err != nil {
		return Result{}, err
	}
	return r.Judge(outcome, len(Diff(r.Then.Result, outcome.Result)) == 0), nil
}
