package sdk_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
	"github.com/hookwell/hookwell/runtime/sdk"
)

func run(t *testing.T, dir string, env []string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", command, err, output)
	}
}

func TestACopyOfTheGoSDKIsWholeAndStandsAlone(t *testing.T) {
	sources, _ := filepath.Glob("go/*.go")
	for _, source := range sources {
		if _, err := fs.Stat(sdk.Files, source); (err == nil) == strings.HasSuffix(source, "_test.go") {
			t.Errorf("%s: Files must have every source and no test", source)
		}
	}
	dir := t.TempDir()
	testkit.OK(t, os.CopyFS(dir, sdk.Files))
	testkit.OK(t, os.WriteFile(filepath.Join(dir, "go", "go.mod"), []byte(sdk.GoMod), 0o600))
	run(t, filepath.Join(dir, "go"), []string{"GOOS=wasip1", "GOARCH=wasm", "GOPROXY=off"}, "go", "vet", "-trimpath", "./...")
}

func TestRustSDK(t *testing.T) {
	guesttest.NeedRust(t)
	run(t, "rust", nil, "cargo", "test", "--quiet", "--offline")
}
