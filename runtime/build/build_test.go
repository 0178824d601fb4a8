package build_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

const emptyModule = "\x00asm\x01\x00\x00\x00"

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, and should say %q", err, part)
		}
	}
}

func TestWithoutEngineOnlyTypeScriptFails(t *testing.T) {
	goTool := testkit.Need(t, "go")
	cache, err := os.UserCacheDir()
	testkit.OK(t, err)
	if os.Getenv("GOCACHE") == "" {
		t.Setenv("GOCACHE", filepath.Join(cache, "go-build"))
	}
	bin := t.TempDir()
	testkit.OK(t, os.Symlink(goTool, filepath.Join(bin, "go")))
	t.Setenv("PATH", bin)
	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("GOPATH", t.TempDir())

	dir := buildtest.Write(t, map[string]string{
		"hook.ts":   "export default () => 1",
		"hook.wasm": emptyModule,
		"go.mod":    "module example\n\ngo 1.24\n",
		"main.go":   "package main\n\nfunc main() {}\n",
	})
	buildTarget := func(target string) (*build.Package, error) {
		testkit.OK(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(buildtest.Manifest(target)), 0o600))
		return build.Dir(t.Context(), dir, build.Options{})
	}
	_, err = buildTarget("./hook.ts")
	if !errors.Is(err, jsengine.ErrMissing) {
		t.Errorf("the error is %v", err)
	}
	wantError(t, err, "install npm", "quickjs-wasi@", "--js-engine FILE")
	for _, target := range []string{"./hook.wasm", "./", "./main.go"} {
		pkg, err := buildTarget(target)
		testkit.OK(t, err)
		program := pkg.Programs["./hook"]
		if !bytes.HasPrefix(pkg.Blobs[program.Module], []byte(emptyModule)) || program.Script != "" {
			t.Errorf("%s gave %+v", target, program)
		}
	}
}

func TestEngineFileIsChecked(t *testing.T) {
	dir := buildtest.Write(t, map[string]string{
		"package.json": buildtest.Manifest("./hook.ts"),
		"hook.ts":      "export default () => 1",
		"good.wasm":    string(buildtest.NeedEngine(t)),
		"other.wasm":   emptyModule,
	})
	pkg, err := build.Dir(t.Context(), dir, build.Options{JSEngine: filepath.Join(dir, "good.wasm")})
	testkit.OK(t, err)
	if got := pkg.Programs["./hook"].Module; got != jsengine.SHA256 {
		t.Errorf("the module is %s", got)
	}
	_, err = build.Dir(t.Context(), dir, build.Options{JSEngine: filepath.Join(dir, "other.wasm")})
	wantError(t, err, "other.wasm", jsengine.SHA256)
}

func TestDirNamesWhatIsWrong(t *testing.T) {
	for target, want := range map[string]string{
		"./missing.wasm": "cannot find missing.wasm",
		"./missing.ts":   `cannot find "./missing.ts"`,
		"./text.wasm":    "not a binary WebAssembly module",
		"./library":      "must be a main package",
		"./broken":       "main.go:3",
		"./syntax.ts":    "syntax.ts:2:7",
	} {
		dir := buildtest.Write(t, map[string]string{
			"package.json":   buildtest.Manifest(target),
			"go.mod":         "module example\n\ngo 1.24\n",
			"text.wasm":      "(module)",
			"library/lib.go": "package library\n",
			"broken/main.go": "package main\n\nfunc main() { nothing() }\n",
			"syntax.ts":      "\nconst = 1",
		})
		_, err := build.Dir(t.Context(), dir, build.Options{})
		wantError(t, err, `export "./hook"`, want)
	}
	_, err := build.Dir(t.Context(), t.TempDir(), build.Options{})
	wantError(t, err, "no package.json", "hookwell init")
}

func TestFilesTakesOnlyTypeScriptInsideThePackage(t *testing.T) {
	for name, want := range map[string]string{
		"main.go":        "hookwell publish DIR",
		"../main.go":     "stay inside the package",
		"/main.go":       "stay inside the package",
		"./package.json": "given twice",
	} {
		files := map[string][]byte{"package.json": []byte(buildtest.Manifest("./main.go")), name: nil}
		_, err := build.Files(t.Context(), files, build.Options{})
		wantError(t, err, want)
	}
}

func TestCodeThatBreaksTheBundlerIsOnlyRefused(t *testing.T) {
	nested := strings.Repeat("[", 250_000)
	_, err := build.Snippet(nested, build.Options{})
	wantError(t, err, "nested too deeply")
	files := map[string][]byte{"package.json": []byte(buildtest.Manifest("./hook.ts")), "hook.ts": []byte(strings.Repeat(nested, 32))}
	_, err = build.Files(t.Context(), files, build.Options{})
	wantError(t, err, "nested too deeply")
}
