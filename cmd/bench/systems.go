package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/hookwell/hookwell/cmd/internal/launch"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
)

const (
	// baseline is the fastest peer that does the same durable work.
	baseline = "workerd-durable"
	// benchWebhooks keeps each webhook within its 600 a minute, at up to 600,000 requests a measurement.
	benchWebhooks = 1000
	benchPackage  = "bench"
)

// system is something to measure. Each measurement starts it anew, in an empty directory.
type system struct {
	name string
	// want is in its answer to the job's signed payload.
	want  string
	start starter
}

type starter func(ctx context.Context, dir string) (*running, error)

type running struct {
	*launch.Process
	targets []string
	// hookwell is set if that is what runs.
	hookwell *hookwell
}

// systems returns those that can do a job.
func (w *workspace) systems(j job) []system {
	all := []system{{baseline, j.want, w.workerdRunning(j, true)}}
	if j.name == forwardJob.name {
		members := fmt.Sprintf(`"forward": [{"name": "service", "url": %q}]`, w.service.url()+"/events")
		return append(all, system{"forward", j.want, w.hookwellRunning(j, "", members)})
	}
	for _, language := range []string{"ts", "go", "rust"} {
		if language == "ts" || !j.onlyTypeScript {
			all = append(all, system{"sync-" + language, j.want, w.hookwellRunning(j, language, syncMode)})
		}
	}
	if j.handler != "fields" {
		return all
	}
	self, _ := os.Executable()
	hooks, _ := filepath.Abs(filepath.Join(peersDir, "webhook.json"))
	return append(all,
		system{"ack-ts", acknowledged, w.hookwellRunning(j, "ts", ackMode)},
		system{"workerd-volatile", j.want, w.workerdRunning(j, false)},
		system{"webhook", j.want, peer("/hooks/push", func(address string) []string {
			host, port, _ := net.SplitHostPort(address) // It is a listener's.
			return []string{"webhook", "-hooks", hooks, "-ip", host, "-port", port}
		})},
		system{"floor", acknowledged, peer("/", func(address string) []string { return []string{self, "floor", address} })},
	)
}

func peer(target string, command func(address string) []string) starter {
	return func(ctx context.Context, dir string) (*running, error) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		address := free.Addr().String()
		if err := free.Close(); err != nil {
			return nil, err
		}
		args := command(address)
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir = dir
		p, err := launch.Start(cmd)
		if err != nil {
			return nil, err
		}
		p.Address = address
		return &running{Process: p, targets: []string{target}}, p.Await("it listens", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
}

// template is a stopped server's directory, and the request targets of its webhooks.
type template struct {
	dir     string
	targets []string
}

// mintWebhooks makes the template of all templates, since minting so many takes seconds.
func (w *workspace) mintWebhooks(ctx context.Context) (template, error) {
	built, err := w.build(ctx, "packages/push-ts")
	if err != nil {
		return template{}, err
	}
	h, err := w.serveAnew(ctx)
	if err != nil {
		return template{}, err
	}
	defer h.Stop(syscall.SIGTERM)
	e, err := h.publish(ctx, built, benchPackage, benchWebhooks, syncMode)
	if err == nil {
		_, err = api.AllowHost.Call(ctx, h.Client, control.PackageHost{Package: benchPackage, Host: w.service.Addr().String()})
	}
	return template{h.Cmd.Dir, e.targets}, err
}

func (w *workspace) serveCopy(ctx context.Context, of template, dir string) (*hookwell, error) {
	if err := os.CopyFS(dir, os.DirFS(of.dir)); err != nil {
		return nil, err
	}
	return w.serve(ctx, dir)
}

// hookwellRunning publishes a job once, and starts each measurement on a copy of that data.
func (w *workspace) hookwellRunning(j job, language, members string) starter {
	var prepared template
	return func(ctx context.Context, dir string) (_ *running, err error) {
		if prepared.dir == "" {
			if prepared, err = w.prepare(ctx, j, language, members); err != nil {
				return nil, err
			}
		}
		h, err := w.serveCopy(ctx, prepared, dir)
		if err != nil {
			return nil, err
		}
		return &running{h.Process, prepared.targets, h}, nil
	}
}

// handlerIn returns the package and the export that do a job in a language, and nil for no language.
func (w *workspace) handlerIn(ctx context.Context, j job, language string) (built *build.Package, export string, err error) {
	dir, export := "handlers/"+language, "./"+j.handler
	switch language {
	case "":
		return nil, "", nil
	case "rust":
		export = "./jobs"
	case "ts":
		if dir, err = w.handlers(); err != nil {
			return nil, "", err
		}
	}
	built, err = w.build(ctx, dir)
	return built, export, err
}

func (w *workspace) prepare(ctx context.Context, j job, language, members string) (template, error) {
	built, export, buildErr := w.handlerIn(ctx, j, language)
	minted, mintErr := w.minted()
	dir, dirErr := w.newDir()
	if err := errors.Join(buildErr, mintErr, dirErr); err != nil {
		return template{}, err
	}
	h, err := w.serveCopy(ctx, minted, dir)
	if err != nil {
		return template{}, err
	}
	defer h.Stop(syscall.SIGTERM)
	for name, value := range map[string]string{"API_URL": w.service.url(), "JOB": j.handler} {
		if _, err := api.SetVariable.Call(ctx, h.Client, control.NewVariable{Package: benchPackage, Name: name, Value: value}); err != nil {
			return template{}, err
		}
	}
	return template{dir, minted.targets}, h.declare(ctx, built, export, benchPackage, benchWebhooks, members)
}
