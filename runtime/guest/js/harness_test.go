package js_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/engine"
	"github.com/hookwell/hookwell/runtime/guest/js"
)

const head = `{"webhook":{"packageKodyId":"example","name":"hook","receivedAt":"2026-01-02T03:04:05.000Z",` +
	`"deliveryId":"dlv_0123456789abcdef","attempt":1},"request":{"method":"POST","contentType":"application/json",` +
	`"headers":{"accept":"*/*","content-type":"application/json","user-agent":"GitHub-Hookshot/044aadd","x-github-event":"push"}}}`

// shared is one engine for all tests, so that QuickJS is compiled once.
var shared = &sandbox{blobs: map[string][]byte{}}

type sandbox struct {
	*engine.Engine
	mu    sync.Mutex
	blobs map[string][]byte
}

func (s *sandbox) Get(hash string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return (&build.Package{Blobs: s.blobs}).Get(hash)
}

func (s *sandbox) add(pkg *build.Package) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.blobs, pkg.Blobs)
}

func TestMain(m *testing.M) {
	var err error
	if shared.Engine, err = engine.New(engine.Config{Modules: shared, Script: js.New()}); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = shared.Close()
	os.Exit(code)
}

type hostFunc func(context.Context, executor.Call) executor.Reply

func (f hostFunc) Call(ctx context.Context, call executor.Call) executor.Reply { return f(ctx, call) }
func (hostFunc) Reset()                                                        {}

func noHost(_ context.Context, call executor.Call) executor.Reply {
	return executor.Reply{Error: call.Op + " is not granted"}
}

func compile(t testing.TB, source string) domain.Program {
	t.Helper()
	pkg, program := buildtest.TypeScript(t, source)
	shared.add(pkg)
	return program
}

func compileDir(t testing.TB, dir string) (*build.Package, domain.Program) {
	t.Helper()
	buildtest.NeedEngine(t)
	pkg, err := build.Dir(t.Context(), dir, build.Options{})
	testkit.OK(t, err)
	shared.add(pkg)
	return pkg, pkg.Programs[pkg.Manifest.Webhooks[0].Export]
}

func newRun(program domain.Program, body string) *executor.Run {
	input := domain.Input{Head: []byte(head), Body: []byte(body)}
	return &executor.Run{Package: "pkg_1", Program: program, Input: input, Timeout: time.Minute}
}

func execute(t testing.TB, run *executor.Run, host hostFunc) executor.Outcome {
	t.Helper()
	outcome, err := shared.Execute(context.Background(), run, host)
	testkit.OK(t, err)
	return outcome
}

func runSource(t testing.TB, source, body string) executor.Outcome {
	t.Helper()
	return execute(t, newRun(compile(t, source), body), noHost)
}

func describe(o executor.Outcome) string {
	return fmt.Sprintf("result %.2000s, failure %q: %s\nlogs: %.2000s", o.Result, o.Failure, o.Detail, o.Logs)
}

func wantResult(t testing.TB, o executor.Outcome, want string) {
	t.Helper()
	if string(o.Result) != want {
		t.Errorf("want %.2000s, got %s", want, describe(o))
	}
}

func wantFailure(t testing.TB, o executor.Outcome, failure domain.Failure, detail string) {
	t.Helper()
	if o.Failure != failure || !strings.Contains(o.Detail, detail) {
		t.Errorf("want %s with %q, got %s", failure, detail, describe(o))
	}
}
