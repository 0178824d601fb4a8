package main

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
)

type publishCmd struct {
	Dir string `arg:"" help:"The directory with the package.json." type:"path"`
	buildFlags
	remote
}

func (c *publishCmd) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	published, err := publishDir(ctx, client, c.Dir, c.options(c.Data))
	if err != nil {
		return err
	}
	return c.print(published, func() { showPublished(published) })
}

func publishDir(ctx context.Context, client *api.Client, dir string, opts build.Options) (control.Published, error) {
	// A build may write files, so git is asked first.
	git, err := build.GitOf(ctx, dir)
	if err != nil {
		git = nil
		note("No commit is recorded: %v", err)
	}
	built, err := build.Dir(ctx, dir, opts)
	if err != nil {
		return control.Published{}, err
	}
	in := control.BuiltFrom(built)
	in.Git = git
	return api.Publish.Call(ctx, client, in)
}

func showPublished(p control.Published) {
	if p.Unchanged {
		say("%s is unchanged, at version %d.", p.Name, p.Version)
	} else {
		say("Published %s, version %d%s.", p.Name, p.Version, oneLine(p.From()))
	}
	for _, warning := range p.Warnings {
		note("%s", warning)
	}
	for _, line := range describeJobs(p.Jobs) {
		say("%s", line)
	}
	showNextSteps(p.PackageInfo, p.Webhooks, p.Needs...)
}

// maxNextSteps keeps the hints for a package of many webhooks to a screen.
const maxNextSteps = 20

func showNextSteps(pkg control.PackageInfo, webhooks []control.WebhookInfo, needs ...string) {
	var steps []string
	add := func(step string) {
		if len(steps) < maxNextSteps && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	for _, host := range pkg.PendingHosts {
		add("hookwell package allow " + pkg.KodyID + " " + domain.QuoteHost(host))
	}
	for _, command := range needs {
		add(command)
	}
	for _, webhook := range webhooks {
		if webhook.MissingSecret != "" {
			add("hookwell secret set " + webhook.MissingSecret)
		}
		if !webhook.Minted {
			add("hookwell webhook mint " + pkg.KodyID + " " + webhook.Name)
		}
	}
	if len(steps) > 0 {
		say("\nNext:\n%s", indent(strings.Join(steps, "\n")))
	}
}
