package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/runtime/sdk"
)

// compileGo builds a main package: as a reactor if it uses the SDK, else as a plain command.
func compileGo(ctx context.Context, dir, target string) ([]byte, error) {
	env := []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}
	listed, err := runTool(ctx, dir, env, "go", "list", "-buildvcs=false", "-deps", "-f", "{{.ImportPath}} {{.Name}}", target)
	if err != nil {
		return nil, err
	}
	// The package itself is listed after everything that it imports.
	if !strings.HasSuffix(listed, " main\n") {
		return nil, errors.New("a Go export must be a main package")
	}
	temp, err := os.MkdirTemp("", "hookwell-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	output := filepath.Join(temp, "export.wasm")
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output}
	if strings.Contains("\n"+listed, "\n"+sdk.GoImportPath+" ") {
		args = append(args, "-buildmode=c-shared")
	}
	if _, err := runTool(ctx, dir, env, "go", append(args, target)...); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// compileRust builds a crate: a cdylib as a reactor, else its binary as a plain command.
func compileRust(ctx context.Context, cargoToml string) ([]byte, error) {
	dir := filepath.Dir(cargoToml)
	metadata, err := runTool(ctx, dir, nil, "cargo", "metadata", "--no-deps", "--format-version=1")
	if err != nil {
		return nil, err
	}
	target := []string{"--target=wasm32-wasip1", "--bins"}
	for _, crate := range gjson.Get(metadata, "packages").Array() {
		if sameFile(crate.Get("manifest_path").Str, cargoToml) && strings.Contains(crate.Get("targets.#.kind").Raw, `"cdylib"`) {
			target = []string{"--target=wasm32-unknown-unknown", "--lib"}
		}
	}
	args := slices.Concat([]string{"build", "--release", "--quiet", "--message-format=json-render-diagnostics"}, target)
	messages, err := runTool(ctx, dir, nil, "cargo", args...)
	if err != nil {
		return nil, err
	}
	var modules []string
	for line := range strings.Lines(messages) {
		for _, file := range gjson.Get(line, "filenames").Array() {
			if strings.HasSuffix(file.Str, ".wasm") && sameFile(gjson.Get(line, "manifest_path").Str, cargoToml) {
				modules = append(modules, file.Str)
			}
		}
	}
	if len(modules) != 1 {
		return nil, fmt.Errorf(`cargo built %d modules: the crate needs crate-type = ["cdylib"] under [lib], or one binary`, len(modules))
	}
	return os.ReadFile(modules[0])
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// runTool returns a compiler's standard output, or an error that holds its diagnostics.
func runTool(ctx context.Context, dir string, env []string, tool string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, tool, args...)
	var diagnostics bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &diagnostics, time.Second
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not on the PATH: install it, or build elsewhere and name the .wasm file in exports", tool)
	case err != nil:
		return "", fmt.Errorf("%s %s: %w\n%s", tool, args[0], err, bytes.TrimSpace(diagnostics.Bytes()))
	}
	return string(output), nil
}
