package gopatch

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

var fuzzTime = flag.Duration("fuzz-overlay", 0, "how long to fuzz the patched encoding/json against the plain one")

func installed(t *testing.T) (toolchain Toolchain) {
	settings, err := exec.Command("go", append([]string{"env", "-json"}, Settings...)...).Output()
	testkit.OK(t, err)
	testkit.OK(t, json.Unmarshal(settings, &toolchain))
	return toolchain
}

// The tests of the overlay's own files are in testdata, and are laid over the library in the same way.
func TestThePatchedPackagesPassTheirOwnTests(t *testing.T) {
	toolchain, dir := installed(t), t.TempDir()
	files, err := toolchain.files()
	testkit.OK(t, err)
	if files == nil || !toolchain.takesOverlay() {
		t.Fatalf("the overlay does not fit this Go: %+v", toolchain)
	}
	for _, name := range []string{"encoding/json", "html/template"} {
		content, err := os.ReadFile(filepath.Join("testdata", filepath.Dir(name)+"_test.go"))
		testkit.OK(t, err)
		files[name+"/hookwell_test.go"] = string(content)
	}
	originals, err := exec.Command("go", "list", "-f", `{{join .GoFiles " "}}`, "encoding/json").Output()
	testkit.OK(t, err)
	for name := range strings.FieldsSeq(string(originals)) {
		content, err := os.ReadFile(filepath.Join(toolchain.GOROOT, "src", "encoding", "json", name))
		testkit.OK(t, err)
		files["encoding/plainjson/"+name] = string(content)
	}
	// Only WebAssembly builds this file, and to add it would have the runtime and all above it compiled again.
	delete(files, "runtime/hookwell_wasip1.go")
	flags, err := toolchain.write(dir, files)
	testkit.OK(t, err)
	args := slices.Concat([]string{"test", "-short", "-vet=off"}, flags,
		[]string{"encoding/json", "text/template", "html/template"})
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	if *fuzzTime > 0 {
		fuzz(t, dir, flags)
	}
}

// fuzz runs the test binary itself, since go refuses to fuzz a package of the standard library.
func fuzz(t *testing.T, dir string, flags []string) {
	binary := filepath.Join(dir, "json.test")
	for _, command := range [][]string{
		slices.Concat([]string{"go", "test", "-c", "-vet=off", "-o", binary}, flags, []string{"encoding/json"}),
		{binary, "-test.run=^$", "-test.fuzz=FuzzTheOverlay", "-test.fuzztime=" + fuzzTime.String(), "-test.fuzzcachedir=" + dir},
	} {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		t.Logf("%s", output)
		testkit.OK(t, err)
	}
}

func TestAnotherGoGetsNoOverlay(t *testing.T) {
	changed := t.TempDir()
	for _, in := range insertions {
		path := filepath.Join(changed, "src", in.file)
		testkit.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.OK(t, os.WriteFile(path, []byte("package other\n"), 0o600))
	}
	for name, change := range map[string]func(*Toolchain){
		"the same":        nil,
		"another release": func(t *Toolchain) { t.GOVERSION = "go1.24.4" },
		"downloaded":      func(t *Toolchain) { t.GOMODCACHE = filepath.Dir(t.GOROOT) },
		"an experiment":   func(t *Toolchain) { t.GOEXPERIMENT = "jsonv2" },
		"its own overlay": func(t *Toolchain) { t.GOFLAGS = "-overlay=own.json" },
		"other sources":   func(t *Toolchain) { t.GOROOT = changed },
	} {
		toolchain := installed(t)
		if change != nil {
			change(&toolchain)
		}
		if flags, err := toolchain.Flags(t.TempDir()); err != nil || (len(flags) > 0) != (change == nil) {
			t.Errorf("%s: %q, %v", name, flags, err)
		}
	}
}
