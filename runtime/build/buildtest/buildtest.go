// Package buildtest gives tests the JavaScript engine, npm packages and built packages. Only tests import it.
package buildtest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

// NeedEngine returns the JavaScript engine, or skips a test that cannot have it.
func NeedEngine(t testing.TB) []byte {
	t.Helper()
	wasm, err := jsengine.Load(t.Context(), "")
	if errors.Is(err, jsengine.ErrMissing) {
		testkit.Lacks(t, "the JavaScript engine: "+err.Error())
	}
	testkit.OK(t, err)
	return wasm
}

// OtherEngine returns an earlier build of the engine, that of quickjs-wasi 3.8.0. The file of 3.11.0 would not do:
// it has the very bytes of 3.11.1's.
func OtherEngine(t testing.TB) []byte {
	t.Helper()
	wasm, err := os.ReadFile(filepath.Join(NodeModules(t), "quickjs-wasi", jsengine.FileName))
	testkit.OK(t, err)
	if domain.ModuleHash(wasm) == jsengine.SHA256 {
		t.Fatal("testdata/npm pins the same build of the engine as package jsengine")
	}
	return wasm
}

// Manifest is that of a package whose one sync webhook, "hook", runs the export "./hook" in target.
func Manifest(target string) string {
	return fmt.Sprintf(`{"name":"@test/example","exports":{"./hook":%q},
		"kody":{"webhooks":[{"name":"hook","export":"./hook","responseMode":"sync"}]}}`, target)
}

// TypeScript builds the package of Manifest from the source of its src/hook.ts.
func TypeScript(t testing.TB, source string) (*build.Package, domain.Program) {
	t.Helper()
	NeedEngine(t)
	files := map[string][]byte{"package.json": []byte(Manifest("./src/hook.ts")), "src/hook.ts": []byte(source)}
	pkg, err := build.Files(t.Context(), files, build.Options{})
	testkit.OK(t, err)
	return pkg, pkg.Programs["./hook"]
}

// Write puts files, by their slash-separated paths, into a new directory, and returns it.
func Write(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		testkit.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.OK(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// Libraries gives a bundle the JavaScript libraries, or skips a test that cannot have them.
func Libraries(t testing.TB) bundle.Libraries {
	t.Helper()
	tarballs, err := jsengine.LoadLibraries(t.Context(), "")
	if errors.Is(err, jsengine.ErrLibrariesMissing) {
		testkit.Lacks(t, "the JavaScript libraries: "+err.Error())
	}
	testkit.OK(t, err)
	return tarballs.Files
}

// NodeModules returns a node_modules with the packages of testdata/npm/package.json.
func NodeModules(t testing.TB) string {
	t.Helper()
	return install(t, testkit.Path("testdata", "npm"), "package.json")
}

// SDKModules returns a node_modules with the many packages of testdata/npm/sdks.
func SDKModules(t testing.TB) string {
	t.Helper()
	return install(t, testkit.Path("testdata", "npm", "sdks"), "package.json", "package-lock.json")
}

// install installs what some files of a folder pin, once, into the user's cache.
func install(t testing.TB, from string, names ...string) string {
	t.Helper()
	npm := testkit.Need(t, "npm")
	pins := make([][]byte, len(names))
	for i, name := range names {
		var err error
		pins[i], err = os.ReadFile(filepath.Join(from, name))
		testkit.OK(t, err)
	}
	cache, err := os.UserCacheDir()
	testkit.OK(t, err)
	dir := filepath.Join(cache, "hookwell", fmt.Sprintf("test-npm-%.8x", sha256.Sum256(slices.Concat(pins...))))
	modules := filepath.Join(dir, "node_modules")
	testkit.OK(t, os.MkdirAll(filepath.Dir(dir), 0o700))
	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock() // The tests of several packages ask at once.
	testkit.OK(t, err)
	defer unlock()
	if _, err := os.Stat(modules); err == nil {
		return modules
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), "install-")
	testkit.OK(t, err)
	defer os.RemoveAll(temp)
	for i, name := range names {
		testkit.OK(t, os.WriteFile(filepath.Join(temp, name), pins[i], 0o600))
	}
	command := exec.Command(npm, "install", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund")
	command.Dir = temp
	if output, err := command.CombinedOutput(); err != nil {
		testkit.Lacks(t, "the npm packages of "+from+": "+string(output))
	}
	testkit.OK(t, os.Rename(temp, dir))
	return modules
}

// WithNpm copies a package of testdata/packages into a new directory, and installs npm packages beside it.
func WithNpm(t testing.TB, name string, packages ...string) string {
	t.Helper()
	modules, dir := NodeModules(t), t.TempDir()
	testkit.OK(t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "packages", name))))
	for _, pkg := range packages {
		testkit.OK(t, os.CopyFS(filepath.Join(dir, "node_modules", pkg), os.DirFS(filepath.Join(modules, pkg))))
	}
	return dir
}

// TypeCheck runs tsc in a directory with a tsconfig.json.
func TypeCheck(t testing.TB, dir string) {
	t.Helper()
	tsc := filepath.Join(NodeModules(t), ".bin", "tsc")
	if output, err := exec.Command(tsc, "--noEmit", "--project", dir).CombinedOutput(); err != nil {
		t.Errorf("tsc in %s: %v\n%s", dir, err, output)
	}
}
