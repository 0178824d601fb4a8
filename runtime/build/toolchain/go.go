package toolchain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/runtime/build/toolchain/gopatch"
	"github.com/hookwell/hookwell/runtime/sdk"
)

// Go builds a main package: as a reactor if it uses the SDK, else as a plain command. Without cgo, go runs none of a
// package's code, so this needs no trust where tools cannot be confined, and can share the user's build cache.
func (b Build) Go(ctx context.Context, dir, target string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "hookwell-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	tool, offline, download, err := b.goSteps(ctx, dir, scratch)
	if err != nil {
		return nil, err
	}
	list := []string{"list", "-buildvcs=false", "-deps", "-f", "{{.ImportPath}} {{.Name}}", target}
	listed, err := b.run(ctx, offline, tool, list...)
	if offlineErr := err; err != nil && !b.Trust {
		// An error that the network does not change is about the sources.
		if listed, err = b.run(ctx, download, tool, list...); err != nil && err.Error() != offlineErr.Error() {
			err = downloadFailed(err, "go mod download")
		}
	}
	if err != nil {
		return nil, err
	}
	// The package itself is listed after everything that it imports.
	if !strings.HasSuffix(listed, " main\n") {
		return nil, errors.New("a Go export must be a main package")
	}
	output := filepath.Join(scratch, "export.wasm")
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output}
	if strings.Contains("\n"+listed, "\n"+sdk.GoImportPath+" ") {
		args = append(args, "-buildmode=c-shared")
	}
	overlay, err := b.goOverlay(ctx, offline, tool, scratch)
	if err != nil {
		return nil, err
	}
	if _, err := b.run(ctx, offline, tool, slices.Concat(args, overlay, []string{target})...); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// goOverlay returns the flags that patch the standard library of the Go that will build the export.
func (b Build) goOverlay(ctx context.Context, s step, tool, scratch string) ([]string, error) {
	settings, err := b.run(ctx, s, tool, append([]string{"env", "-json"}, gopatch.Settings...)...)
	if err != nil {
		return nil, err
	}
	var toolchain gopatch.Toolchain
	if err := json.Unmarshal([]byte(settings), &toolchain); err != nil {
		return nil, fmt.Errorf("reading go's settings: %w", err)
	}
	return toolchain.Flags(scratch)
}

// goSteps finds the user's own Go, whatever go.mod asks for, and passes on the user's settings.
func (b Build) goSteps(ctx context.Context, dir, scratch string) (tool string, offline, download step, err error) {
	forWasm := []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}
	if b.Trust {
		asIs := step{dir: dir, env: forWasm}
		return "go", asIs, asIs, nil
	}
	forBuilds := []string{"GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOEXPERIMENT", "GOWASM"}
	forDownloads := []string{"GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE", "GOVCS"}
	settings, err := asUser(ctx, "/", nil, "go", slices.Concat([]string{"env", "-json"}, forBuilds, forDownloads)...)
	if err != nil {
		return "", offline, download, err
	}
	setting := func(name string) string { return gjson.Get(settings, name).Str }
	passing := func(s step, names []string, more ...string) step {
		for _, name := range names {
			more = append(more, name+"="+setting(name))
		}
		s.env = append(more, s.env...)
		return s
	}
	goRoot, cache, modules := setting("GOROOT"), setting("GOCACHE"), setting("GOMODCACHE")
	checksums := filepath.Join(strings.Split(setting("GOPATH"), ":")[0], "pkg", "sumdb")
	for _, dir := range []string{cache, modules, checksums} {
		if filepath.IsAbs(dir) {
			_ = os.MkdirAll(dir, 0o755) // Confined, go cannot make it. If go needs it, it says so.
		}
	}
	// Debian's GOROOT is made of links into /usr/share, which every step can read.
	s := newStep(dir).at(scratch).reading(goRoot, modules, b.project()).writing(cache)
	s.inherit = append(s.inherit, "GOWORK")
	s = passing(s, forBuilds, append(forWasm, "GOENV=off", "GOTOOLCHAIN=local")...)
	offline, download = passing(s, nil, "GOPROXY=off"), passing(s, forDownloads).downloading().writing(modules, checksums)
	return filepath.Join(goRoot, "bin", "go"), offline, download, withoutTelemetry(scratch)
}

// withoutTelemetry keeps go from starting a process to count its use in a home that is about to be deleted.
func withoutTelemetry(home string) error {
	dir := filepath.Join(home, ".config", "go", "telemetry")
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "mode"), []byte("off"), 0o600))
}
