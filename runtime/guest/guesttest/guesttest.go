// Package guesttest builds the guests of testdata from source, for tests. Only tests import it.
package guesttest

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

// built maps a path to the function that builds it, once for the test binary.
var built sync.Map

// Build returns the module of a source, given by its path under testdata: a .wat file, a .hex file, or the
// directory of a Go or Rust package with one export. The test is skipped without the tool that it takes.
func Build(t testing.TB, source string) []byte {
	t.Helper()
	path := testkit.Path("testdata", filepath.FromSlash(source))
	if _, err := os.Stat(filepath.Join(path, "Cargo.toml")); err == nil {
		NeedRust(t)
	}
	compile := func() ([]byte, error) { return buildPackage(path) }
	switch filepath.Ext(path) {
	case ".wat":
		testkit.Need(t, "wat2wasm")
		compile = func() ([]byte, error) { return assemble(path) }
	case ".hex":
		compile = func() ([]byte, error) { return decodeHex(path) }
	}
	once, _ := built.LoadOrStore(path, sync.OnceValues(compile))
	module, err := once.(func() ([]byte, error))()
	if err != nil {
		t.Fatalf("building %s: %v", source, err)
	}
	return module
}

// NeedRust skips a test unless Rust can build for wasm32-unknown-unknown.
func NeedRust(t testing.TB) {
	t.Helper()
	testkit.Need(t, "cargo")
	if !HasRustTarget() {
		testkit.Lacks(t, "Rust's wasm32-unknown-unknown target")
	}
}

// HasRustTarget reports whether rustc has the libraries of wasm32-unknown-unknown.
func HasRustTarget() bool {
	libraries, _ := exec.Command("rustc", "--print=target-libdir", "--target=wasm32-unknown-unknown").Output()
	_, err := os.Stat(strings.TrimSpace(string(libraries)))
	return err == nil
}

func buildPackage(dir string) ([]byte, error) {
	pkg, err := build.Dir(context.Background(), dir, build.Options{Trust: !confine.CanConfineTools()})
	if err != nil {
		return nil, err
	}
	for _, program := range pkg.Programs {
		return pkg.Get(program.Module)
	}
	return nil, errors.New("the package has no export")
}

// assemble does not validate, since some guests are invalid on purpose.
func assemble(path string) ([]byte, error) {
	var diagnostics strings.Builder
	cmd := exec.Command("wat2wasm", "--enable-tail-call", "--enable-threads", "--enable-multi-memory", "--no-check", "--debug-names", "--output=-", path)
	cmd.Stderr = &diagnostics
	module, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, diagnostics.String())
	}
	return module, nil
}

// decodeHex reads a module that no assembler would write: bytes in hex, and comments from # to the end of a line.
func decodeHex(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var digits []string
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		digits = append(digits, strings.Fields(line)...)
	}
	return hex.DecodeString(strings.Join(digits, ""))
}

// Modules is an executor.Modules in memory. Its zero value is empty.
type Modules struct{ byHash sync.Map }

// Put stores a module or a script, and returns its hash.
func (m *Modules) Put(content []byte) string {
	hash := domain.ModuleHash(content)
	m.byHash.Store(hash, content)
	return hash
}

// Get returns what Put stored.
func (m *Modules) Get(hash string) ([]byte, error) {
	content, found := m.byHash.Load(hash)
	if !found {
		return nil, fmt.Errorf("there is no module %s", hash)
	}
	return content.([]byte), nil
}

// Program builds a source as Build does, and stores it.
func (m *Modules) Program(t testing.TB, source string) domain.Program {
	t.Helper()
	return domain.Program{Module: m.Put(Build(t, source))}
}

// HostFunc is an executor.Host that has nothing to reset.
type HostFunc func(context.Context, executor.Call) executor.Reply

// Call calls f.
func (f HostFunc) Call(ctx context.Context, call executor.Call) executor.Reply { return f(ctx, call) }

// Reset does nothing.
func (HostFunc) Reset() {}

const head = `{"webhook":{"name":"push","attempt":1},"request":{"method":"POST","headers":{"x-github-event":"push"}}}`

// Params is the input of a webhook in params mode.
func Params(object string) domain.Input {
	return domain.Input{Head: []byte(head), Body: []byte(object), Params: true}
}

// Push is the input for testdata/payloads/push.json.
func Push(t testing.TB) domain.Input {
	t.Helper()
	body, err := os.ReadFile(testkit.Path("testdata", "payloads", "push.json"))
	testkit.OK(t, err)
	return domain.Input{Head: []byte(head), Body: body}
}

// PushSummary is what the push-* packages return for Push.
const PushSummary = `{"ref":"refs/heads/main","repository":"example/widgets","commit":"9b2e47d1c8a35f60e4d7b9a2c1f08e6d5a4b3c27"}`

// The push-* packages, for Build.
const (
	PushGo    = "packages/push-go"
	PushRust  = "packages/push-rust"
	PushPlain = "packages/push-plain"
)
