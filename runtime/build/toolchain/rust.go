package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

const cargoManifest = "Cargo.toml"

// Rust builds a crate: a cdylib as a reactor, else its binary as a plain command.
func (b Build) Rust(ctx context.Context, manifest string) ([]byte, error) {
	if !b.Trust && !confine.CanConfineTools() {
		return nil, errors.New("building Rust runs the package's code, and this system cannot confine it: " +
			"that takes Linux 5.19 or later, with Landlock. " + trustHint)
	}
	c, err := b.newCargo(ctx, manifest)
	if err != nil {
		return nil, err
	}
	metadata, err := c.run(ctx, c.step.reading(b.project()), "metadata", "--no-deps", "--format-version=1")
	if err != nil {
		return nil, err
	}
	target, kind := "--target=wasm32-wasip1", "--bins"
	for _, crate := range gjson.Get(metadata, "packages").Array() {
		isLibrary := strings.Contains(crate.Get("targets.#.kind").Raw, `"cdylib"`)
		if isLibrary && sameFile(crate.Get("manifest_path").Str, manifest) {
			target, kind = "--target=wasm32-unknown-unknown", "--lib"
		}
	}
	build, output := c.step, gjson.Get(metadata, "target_directory").Str
	args := []string{"--release", "--quiet", "--message-format=json-render-diagnostics", target, kind}
	if !b.Trust {
		if build, err = c.prepare(ctx, metadata, target); err != nil {
			return nil, err
		}
		if output = c.keptOutput(); output == "" {
			if output, err = os.MkdirTemp("", "hookwell-build-"); err != nil {
				return nil, err
			}
			defer os.RemoveAll(output)
		}
		build = build.writing(output)
		args = slices.Concat(args, c.packageConfig(), []string{"--frozen", "--target-dir", output})
	}
	messages, err := c.run(ctx, build, "build", args...)
	if err != nil {
		return nil, err
	}
	var modules []string
	for line := range strings.Lines(messages) {
		for _, file := range gjson.Get(line, "filenames").Array() {
			if strings.HasSuffix(file.Str, ".wasm") && sameFile(gjson.Get(line, "manifest_path").Str, manifest) {
				modules = append(modules, file.Str)
			}
		}
	}
	if len(modules) != 1 {
		const need = `the crate needs crate-type = ["cdylib"] under [lib], or one binary`
		return nil, fmt.Errorf("cargo built %d modules: %s", len(modules), need)
	}
	return readOutput(output, modules[0])
}

// readOutput reads a file that a build has made. The build may have put a link or a pipe in its place.
func readOutput(dir, path string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(strings.TrimPrefix(path, dir+"/"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, executor.MaxModuleBytes+1))
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// prepare gets the dependencies, and returns the step that builds.
func (c *cargo) prepare(ctx context.Context, metadata, target string) (step, error) {
	sources, err := c.sources(metadata)
	if err != nil {
		return step{}, err
	}
	s := c.step.reading(sources...)
	s.List = []string{c.project()} // Cargo looks for a workspace's members, and for their targets.
	lock := filepath.Join(gjson.Get(metadata, "workspace_root").Str, "Cargo.lock")
	targets := []string{target, "--target=" + c.host}
	build := s.reading(c.packageConfigFiles()...).reading(lock)
	if isUnlinked(lock) && within(c.project(), lock) {
		check := slices.Concat(targets, c.packageConfig(), []string{"--frozen"})
		if _, missing := c.run(ctx, build, "fetch", check...); missing == nil {
			return build, nil
		}
	}
	return build, c.download(ctx, s, lock, targets)
}

// download is the only step that can write the lock file and cargo's caches.
func (c *cargo) download(ctx context.Context, s step, lock string, targets []string) error {
	project, err := os.OpenRoot(c.project())
	if err != nil {
		return err
	}
	defer project.Close()
	// A rule needs its file to be there, and cargo takes an empty one for none.
	name, _ := filepath.Rel(c.project(), lock) // Both are absolute.
	if file, err := project.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644); err == nil {
		file.Close()
	}
	if info, err := project.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file, and cannot be made. %s", lock, trustHint)
	}
	if _, err = c.run(ctx, s.downloading().writing(c.caches...).writing(lock), "fetch", targets...); err != nil {
		if info, _ := project.Lstat(name); info != nil && info.Size() == 0 {
			_ = project.Remove(name) // If it stays, it does no harm.
		}
		return downloadFailed(err, "cargo fetch")
	}
	return nil
}

// keptOutput is target/hookwell beside the crate's manifest, so what a build leaves reaches only later builds of the
// same sources, and goes when they do. It is "" if it cannot be made.
func (c *cargo) keptOutput() string {
	const name = "target/hookwell"
	dir := filepath.Join(filepath.Dir(c.manifest), name)
	if crate, err := os.OpenRoot(filepath.Dir(c.manifest)); err == nil {
		defer crate.Close()
		if crate.MkdirAll(name, 0o700) == nil && isUnlinked(dir) {
			if file, err := crate.OpenFile(name+"/.gitignore", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
				_, _ = file.WriteString("*\n") // It only keeps the output out of git.
				file.Close()
			}
			return dir
		}
	}
	return ""
}
