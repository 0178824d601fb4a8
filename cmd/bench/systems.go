package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/hookwell/hookwell/cmd/internal/launch"
)

const (
	workerdPackage = "workerd@1.20261217.1"
	// baseline is the fastest peer that does the same durable work.
	baseline = "workerd-durable"
	// benchWebhooks keeps each webhook within its 600 a minute, at up to 600,000 requests a measurement.
	benchWebhooks = 1000
)

// system is something to measure. Each measurement starts it anew, in an empty directory.
type system struct {
	name string
	// want is in its answer to a signed push.
	want  string
	start func(ctx context.Context, dir string) (*running, error)
}

type running struct {
	*launch.Process
	targets []string
	// hookwell is set if that is what runs.
	hookwell *hookwell
}

func (w *workspace) systems() []system {
	const acknowledged = `{"ok":true}`
	self, _ := os.Executable()
	peers, _ := filepath.Abs("cmd/bench/peers")
	installWorkerd := sync.OnceValues(w.installWorkerd)
	workerd := func(address string) ([]string, error) {
		binary, err := installWorkerd()
		return []string{binary, "serve", filepath.Join(peers, "workerd.capnp"), "--socket-addr", "http=" + address}, err
	}
	return []system{
		{baseline, wantedResult, peer("/durable", workerd)},
		{"sync-ts", wantedResult, w.hookwellRunning("push-ts", "sync")},
		{"sync-go", wantedResult, w.hookwellRunning("push-go", "sync")},
		{"sync-rust", wantedResult, w.hookwellRunning("push-rust", "sync")},
		{"ack-ts", acknowledged, w.hookwellRunning("push-ts", "ack")},
		{"workerd-volatile", wantedResult, peer("/volatile", workerd)},
		{"webhook", wantedResult, peer("/hooks/push", func(address string) ([]string, error) {
			host, port, err := net.SplitHostPort(address)
			return []string{"webhook", "-hooks", filepath.Join(peers, "webhook.json"), "-ip", host, "-port", port}, err
		})},
		{"floor", acknowledged, peer("/", func(address string) ([]string, error) { return []string{self, "floor", address}, nil })},
	}
}

func peer(target string, command func(address string) ([]string, error)) func(context.Context, string) (*running, error) {
	return func(ctx context.Context, dir string) (*running, error) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		address := free.Addr().String()
		args, err := command(address)
		if err = errors.Join(err, free.Close()); err != nil {
			return nil, err
		}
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

func (w *workspace) installWorkerd() (string, error) {
	install := exec.Command("npm", "install", "--silent", "--ignore-scripts", "--no-package-lock", "--prefix", w.dir, workerdPackage)
	install.Stderr = os.Stderr
	platform := map[string]string{"amd64": "64", "arm64": "arm64"}[runtime.GOARCH]
	return filepath.Join(w.dir, "node_modules/@cloudflare/workerd-linux-"+platform, "bin/workerd"), install.Run()
}

// hookwellRunning publishes and mints once, and starts each measurement on a copy of that data.
func (w *workspace) hookwellRunning(pkg, mode string) func(context.Context, string) (*running, error) {
	var template string
	var targets []string
	return func(ctx context.Context, dir string) (_ *running, err error) {
		if template == "" {
			if template, targets, err = w.prepare(ctx, pkg, mode); err != nil {
				return nil, err
			}
		}
		if err := os.CopyFS(dir, os.DirFS(template)); err != nil {
			return nil, err
		}
		h, err := w.serve(ctx, dir)
		if err != nil {
			return nil, err
		}
		return &running{h.Process, targets, h}, nil
	}
}

func (w *workspace) prepare(ctx context.Context, pkg, mode string) (dir string, targets []string, err error) {
	built, err := w.build(ctx, "packages/"+pkg)
	if err != nil {
		return "", nil, err
	}
	h, err := w.serveAnew(ctx)
	if err != nil {
		return "", nil, err
	}
	defer h.Stop(syscall.SIGTERM)
	e, err := h.publish(ctx, built, pkg, benchWebhooks, fmt.Sprintf(`"responseMode": %q`, mode))
	return h.Cmd.Dir, e.targets, err
}
