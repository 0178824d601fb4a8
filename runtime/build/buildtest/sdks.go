package buildtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

// withModules is a folder of the repository, with a node_modules that is elsewhere and too large to copy.
type withModules struct{ own, installed bundle.Disk }

func (s withModules) of(name string) bundle.Disk {
	if strings.HasPrefix(name, "node_modules/") {
		return s.installed
	}
	return s.own
}

func (s withModules) Find(name string) string          { return s.of(name).Find(name) }
func (s withModules) Read(name string) ([]byte, error) { return s.of(name).Read(name) }

func openDisk(t testing.TB, dir string) bundle.Disk {
	root, err := os.OpenRoot(dir)
	testkit.OK(t, err)
	t.Cleanup(func() { root.Close() })
	return bundle.Disk{Root: root}
}

// WithSDKs bundles a file of testdata/npm/sdks, which may import the packages that are pinned there.
func WithSDKs(t testing.TB, entry string) (*build.Package, domain.Program) {
	t.Helper()
	own, installed := testkit.Path("testdata", "npm", "sdks"), filepath.Dir(SDKModules(t))
	return Bundle(t, withModules{openDisk(t, own), openDisk(t, installed)}, entry)
}

// Bundle makes a package with no manifest, and the one program "./hook", in this process.
func Bundle(t testing.TB, source bundle.Source, entry string) (*build.Package, domain.Program) {
	t.Helper()
	script, err := bundle.Export(t.Context(), source, Libraries(t), entry, "example")
	testkit.OK(t, err)
	program := domain.Program{Module: jsengine.SHA256, Script: domain.ModuleHash(script)}
	blobs := map[string][]byte{program.Module: NeedEngine(t), program.Script: script}
	return &build.Package{Programs: map[string]domain.Program{"./hook": program}, Blobs: blobs}, program
}

// Handler bundles one of the benchmark's handlers, of testdata/handlers/ts.
func Handler(t testing.TB, name string) (*build.Package, domain.Program) {
	t.Helper()
	return Bundle(t, withHandlerModules(t, openDisk(t, handlersDir())), "src/"+name+".ts")
}

// WithHandlerModules bundles a source that may import the packages of the benchmark's handlers.
func WithHandlerModules(t testing.TB, source string) (*build.Package, domain.Program) {
	t.Helper()
	return Bundle(t, withHandlerModules(t, openDisk(t, Write(t, map[string]string{"hook.ts": source}))), "hook.ts")
}

// HandlerModules returns a node_modules with the packages of the benchmark's handlers.
func HandlerModules(t testing.TB) string {
	t.Helper()
	return install(t, handlersDir(), "package.json")
}

func handlersDir() string { return testkit.Path("testdata", "handlers", "ts") }

func withHandlerModules(t testing.TB, own bundle.Disk) bundle.Source {
	return withModules{own, openDisk(t, filepath.Dir(HandlerModules(t)))}
}
