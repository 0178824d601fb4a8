package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/scaffold"
)

type runCmd struct {
	Dir     string `arg:"" help:"The directory with the package.json." type:"path"`
	Webhook string `arg:"" name:"name" help:"The name of a webhook or a job."`
	Body    string `help:"The file with the body, or - for standard input. The default is the package's payload.json, or else {}." placeholder:"FILE"`
	Query   string `help:"The query string, as in a=1&b=2."`
	headerFlag
	grantFlags
	SkipWaits  bool          `help:"Run the follow-up runs that are due later too, at once."`
	RunTimeout time.Duration `help:"The deadline of the run." default:"90s"`
	buildFlags
	jsonFlag
}

// ran is what run prints.
type ran struct {
	OK      bool           `json:"ok"`
	Result  jsontext.Value `json:"result,omitzero"`
	Failure domain.Failure `json:"failure,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	Logs    string         `json:"logs"`
	Micros  int64          `json:"micros"`
	Fuel    uint64         `json:"fuel"`
	// FollowUps are all that follow from the first run, in the order of their creation.
	FollowUps []followUp `json:"follow_ups,omitempty"`
}

func ranOf(run control.Run) ran {
	return ran{run.Failure == "", run.Result, run.Failure, run.Detail, run.Logs, run.Micros, run.Fuel, nil}
}

func (r *ran) show(name string) {
	say("%s: %s, %d fuel", oneLine(name), time.Duration(r.Micros)*time.Microsecond, r.Fuel)
	showRun(control.Run{Logs: r.Logs, Result: r.Result, Failure: r.Failure, Detail: r.Detail})
}

func (c *runCmd) Validate() error { return (&serveCmd{RunTimeout: c.RunTimeout}).Validate() }

func (c *runCmd) Run(ctx context.Context) error {
	grants, err := c.grants()
	if err != nil {
		return err
	}
	built, err := build.Dir(ctx, c.Dir, c.options())
	if err != nil {
		return err
	}
	start, err := c.starter(ctx, built.Manifest)
	if err != nil {
		return err
	}
	cache, release := lockUserCache()
	defer release()
	config := server.Config{Listen: anyPort, AdminListen: anyPort, RunTimeout: c.RunTimeout, JSEngine: c.JSEngine, CacheDir: cache}
	config.HoldJobs = true
	err = withScratchServer(ctx, config, func(s *server.Server, _ string) error {
		owner, err := s.Control.Users.As(s.Operator.Name, "local")
		if err != nil {
			return err
		}
		published, err := s.Control.Packages.Publish(ctx, owner, control.BuiltFrom(built))
		if err != nil {
			return err
		}
		if _, err := grants.give(ctx, s.Local, published.PackageInfo); err != nil {
			return err
		}
		for _, warning := range published.Warnings {
			note("%s", warning)
		}
		first, err := start(s.Control, owner, published.PackageID)
		if err != nil {
			return err
		}
		out, err := localRuns{s.Control.Deliveries, owner, c.SkipWaits}.follow(ctx, first)
		if err != nil {
			return err
		}
		return c.report(out)
	})
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// startRun makes the first delivery, in a package that has been published.
type startRun func(c *control.Control, owner control.Caller, pkg string) (control.DeliveryRef, error)

// starter reads the webhook's payload, unless the name is that of a job alone.
func (c *runCmd) starter(ctx context.Context, m *manifest.Manifest) (startRun, error) {
	webhook, err := webhookNamed(m, c.Webhook)
	if _, isJob := m.Jobs[strings.TrimPrefix(c.Webhook, "job:")]; isJob && err != nil {
		if c.Body != "" || c.Query != "" {
			return nil, fmt.Errorf("%s is a job, and has no request for --body or --query", c.Webhook)
		}
		return func(services *control.Control, owner control.Caller, pkg string) (control.DeliveryRef, error) {
			return services.Packages.RunJob(ctx, owner, control.JobRef{Package: pkg, Job: c.Webhook})
		}, nil
	} else if err != nil {
		return nil, err
	}
	payload, err := c.payload(ctx, webhook)
	return func(services *control.Control, owner control.Caller, pkg string) (control.DeliveryRef, error) {
		trial := control.Trial{WebhookRef: control.WebhookRef{Package: pkg, Webhook: webhook.Name}, Payload: payload}
		detail, err := services.Deliveries.Try(ctx, owner, trial)
		if err != nil {
			return control.DeliveryRef{}, err
		}
		return control.DeliveryRef{ID: detail.Delivery.ID}, nil
	}, err
}

func webhookNamed(m *manifest.Manifest, name string) (*manifest.Webhook, error) {
	var names []string
	for _, webhook := range m.Webhooks {
		names = append(names, webhook.Name)
	}
	if at := slices.Index(names, strings.ToLower(name)); at >= 0 {
		return &m.Webhooks[at], nil
	}
	names = append(names, slices.Sorted(maps.Keys(m.Jobs))...)
	return nil, fmt.Errorf("%s declares no webhook %q, and no such job: it has %.500s", m.ID, name, cell(names))
}

// sampleBody returns a package's sample payload, or {} if it has none.
func sampleBody(ctx context.Context, dir string) ([]byte, error) {
	body, err := readBody(ctx, filepath.Join(dir, scaffold.Payload))
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("{}"), nil
	}
	return body, err
}

// payload is what ingress would hand the export, had the request passed verification.
func (c *runCmd) payload(ctx context.Context, webhook *manifest.Webhook) (payload domain.Payload, err error) {
	request := &sender.Request{
		Method: webhook.Sender().UsualMethod(), URL: "?" + strings.TrimPrefix(c.Query, "?"),
		Header: map[string]string{"content-type": "application/json", "user-agent": "hookwell-run"},
	}
	given, err := c.headers()
	if err != nil {
		return payload, err
	}
	maps.Copy(request.Header, given)
	if c.Body == "" {
		request.Body, err = sampleBody(ctx, c.Dir)
	} else {
		request.Body, err = readBody(ctx, c.Body)
	}
	if err != nil {
		return payload, err
	}
	headers := webhook.Sender().ExportHeaders(request)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, passed := headers[name]; !passed {
			note(`The export does not get the header %s: see "headers" in its webhook's declaration.`, name)
		}
	}
	return control.PayloadFor(webhook, request)
}

func (c *runCmd) report(out ran) error {
	text, failed, waits := out.Detail+out.Logs, domain.Failure(""), false
	for _, next := range out.FollowUps {
		if waits = waits || next.Ran == nil; next.Ran != nil {
			text, failed = text+next.Ran.Detail+next.Ran.Logs, cmp.Or(failed, next.Ran.Failure)
		}
	}
	err := c.print(out, func() {
		out.show(c.Webhook)
		for _, next := range out.FollowUps {
			if next.Ran != nil {
				next.Ran.show(next.Name)
			} else {
				say("%s would wait until %s", oneLine(next.Name), cell(next.RunAt))
			}
		}
	})
	if waits {
		note("With --skip-waits, the follow-up runs that would wait are run too.")
	}
	if strings.Contains(text, "hookwell package allow") || strings.Contains(text, "hookwell secret") {
		note("With `hookwell run`, give hosts with --allow HOST and secrets with --secret NAME, --in PLACE or --expose NAME.")
	}
	switch {
	case !out.OK:
		return fmt.Errorf("the run failed: %s", out.Failure)
	case failed != "":
		return fmt.Errorf("a follow-up run failed: %s", failed)
	}
	return err
}
