package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

const (
	workerdPackage = "workerd@1.20261217.1"
	peersDir       = "cmd/bench/peers"
)

func npmInstall(dir string, packages ...string) error {
	install := exec.Command("npm", append([]string{"install", "--silent", "--ignore-scripts", "--no-package-lock", "--prefix", dir}, packages...)...)
	install.Stderr = os.Stderr
	return install.Run()
}

func (w *workspace) installWorkerd() (string, error) {
	platform := map[string]string{"amd64": "64", "arm64": "arm64"}[runtime.GOARCH]
	return filepath.Join(w.dir, "node_modules/@cloudflare/workerd-linux-"+platform, "bin/workerd"), npmInstall(w.dir, workerdPackage)
}

// installHandlers copies the TypeScript handlers to where their dependencies can be installed.
func (w *workspace) installHandlers() (string, error) {
	dir := filepath.Join(w.dir, "handlers")
	if err := os.CopyFS(dir, os.DirFS("testdata/handlers/ts")); err != nil {
		return "", err
	}
	return dir, npmInstall(dir)
}

// workerdRunning has workerd run a job's TypeScript, and store each body or not.
func (w *workspace) workerdRunning(j job, durable bool) starter {
	return func(ctx context.Context, dir string) (*running, error) {
		binary, binaryErr := w.workerd()
		handlers, handlersErr := w.handlers()
		peers, peersErr := filepath.Abs(peersDir)
		config, configErr := os.ReadFile(filepath.Join(peers, "workerd.capnp"))
		if err := errors.Join(binaryErr, handlersErr, peersErr, configErr); err != nil {
			return nil, err
		}
		handler := filepath.Join(handlers, "src", j.handler+".ts")
		if j.name == forwardJob.name {
			handler = filepath.Join(peers, "forward.js")
		}
		// These are the settings with which Cloudflare's own tool bundles a worker.
		bundled := esbuild.Build(esbuild.BuildOptions{
			EntryPoints: []string{filepath.Join(peers, "worker.js")}, Outfile: filepath.Join(dir, "worker.js"), Write: true,
			Bundle: true, Format: esbuild.FormatESModule, Conditions: []string{"workerd", "worker", "browser"},
			External: []string{"cloudflare:*", "node:*"},
			Alias:    map[string]string{"handler": handler, "kody:runtime": filepath.Join(peers, "runtime.js")},
			Define: map[string]string{
				"DURABLE": fmt.Sprint(durable), "STORES": fmt.Sprint(j.stores), "process.env.API_URL": fmt.Sprintf("%q", w.service.url()),
			},
		})
		if len(bundled.Errors) > 0 {
			return nil, errors.New(bundled.Errors[0].Text)
		}
		if err := os.WriteFile(filepath.Join(dir, "workerd.capnp"), config, 0o600); err != nil {
			return nil, err
		}
		return peer("/", func(address string) []string {
			return []string{binary, "serve", "workerd.capnp", "--socket-addr", "http=" + address}
		})(ctx, dir)
	}
}
