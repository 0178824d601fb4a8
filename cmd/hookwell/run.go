package main

import (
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
	Webhook string `arg:"" help:"The webhook's name."`
	Body    string `help:"The file with the body, or - for standard input. The default is the package's payload.json, or else {}." placeholder:"FILE"`
	Query   string `help:"The query string, as in a=1&b=2."`
	headerFlag
	grantFlags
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
	webhook, err := webhookNamed(built.Manifest, c.Webhook)
	if err != nil {
		return err
	}
	payload, err := c.payload(ctx, webhook)
	if err != nil {
		return err
	}
	cache, release := lockUserCache()
	defer release()
	config := server.Config{Listen: anyPort, AdminListen: anyPort, RunTimeout: c.RunTimeout, JSEngine: c.JSEngine, CacheDir: cache}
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
		ref := control.WebhookRef{Package: published.PackageID, Webhook: webhook.Name}
		detail, err := s.Control.Deliveries.Try(ctx, owner, control.Trial{WebhookRef: ref, Payload: payload})
		if err != nil {
			return err
		}
		return c.report(detail.Runs[0])
	})
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func webhookNamed(m *manifest.Manifest, name string) (*manifest.Webhook, error) {
	var names []string
	for _, webhook := range m.Webhooks {
		names = append(names, webhook.Name)
	}
	if at := slices.Index(names, strings.ToLower(name)); at >= 0 {
		return &m.Webhooks[at], nil
	}
	return nil, fmt.Errorf("%s declares no webhook %q: kody.webhooks has %.500s", m.ID, name, cell(names))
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

func (c *runCmd) report(run control.Run) error {
	out := ran{run.Failure == "", run.Result, run.Failure, run.Detail, run.Logs, run.Micros, run.Fuel}
	err := c.print(out, func() {
		say("%s: %s, %d fuel", c.Webhook, time.Duration(run.Micros)*time.Microsecond, run.Fuel)
		showRun(run)
	})
	if text := out.Detail + out.Logs; strings.Contains(text, "hookwell package allow") || strings.Contains(text, "hookwell secret") {
		note("With `hookwell run`, give hosts with --allow HOST and secrets with --secret NAME, --in PLACE or --expose NAME.")
	}
	if !out.OK {
		return fmt.Errorf("the run failed: %s", run.Failure)
	}
	return err
}
