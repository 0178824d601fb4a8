package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/executortest"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
	"github.com/hookwell/hookwell/runtime/hostcall/hostcalltest"
)

func TestExecutor(t *testing.T) {
	var s *Sandbox
	kills := uint64(0)
	executortest.Run(t, func(modules executor.Modules) executortest.Subject {
		// A lower cap is reached sooner by the modules that exhaust the compiler.
		s = start(t, Config{Modules: modules, CacheDir: t.TempDir(), CheckBytes: 512 << 20})
		return executortest.Subject{Runner: s, Close: s.Close, Kill: func() {
			kills++
			testkit.OK(t, syscall.Kill(s.PID(), syscall.SIGKILL))
		}}
	})
	if s.Restarts() != kills {
		t.Errorf("%d restarts after %d kills: a guest took the child down", s.Restarts(), kills)
	}
}

func TestCheckHoldsItsCaps(t *testing.T) {
	for name, c := range map[string]struct {
		config Config
		want   string
	}{
		"crash": {Config{}, "crashed the compiler"},
		"hang":  {Config{CheckTimeout: 200 * time.Millisecond}, "more than 200ms"},
		"hoard": {Config{CheckBytes: 256 << 20}, "more than 256 MiB"},
		"gulp":  {Config{}, "more than 2048 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.config)
			err := s.Check(t.Context(), trick(name, "").Program)
			if _, ok := errors.AsType[*executor.RefusedError](err); !ok || !strings.Contains(err.Error(), c.want) || s.Restarts() != 0 {
				t.Errorf("got %v, after %d restarts", err, s.Restarts())
			}
		})
	}
}

// emptyCommand is a module that exports a memory of so many pages and a _start that does nothing.
func emptyCommand(pages byte) []byte {
	return []byte("\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x05\x03\x01\x00" + string(rune(pages)) +
		"\x07\x13\x02\x06_start\x00\x00\x06memory\x02\x00" + "\x0a\x04\x01\x02\x00\x0b")
}

func TestTheCacheMendsItself(t *testing.T) {
	if !confine.CanShareDir() {
		t.Skip("the kernel has no Landlock, so there is no cache")
	}
	modules, dir := &guesttest.Modules{}, t.TempDir()
	run := &executor.Run{Package: "p", Program: domain.Program{Module: modules.Put(emptyCommand(1))}, Input: guesttest.Params("{}")}
	restartAndRun := func() (path string, entry os.FileInfo) {
		t.Helper()
		s := start(t, Config{Modules: modules, CacheDir: dir})
		defer s.Close()
		execute(t, s, run, nil, "")
		paths, _ := filepath.Glob(filepath.Join(dir, "code", "*", "*"))
		if len(paths) != 1 || s.cache.lacks(run.Program.Module) || s.Restarts() != 0 {
			t.Fatalf("the cache has %q, after %d restarts", paths, s.Restarts())
		}
		entry, err := os.Stat(paths[0])
		testkit.OK(t, err)
		return paths[0], entry
	}
	path, cold := restartAndRun()
	if _, warm := restartAndRun(); !os.SameFile(cold, warm) {
		t.Error("a sound entry was compiled again")
	}
	testkit.OK(t, os.Truncate(path, cold.Size()/2))
	if _, mended := restartAndRun(); mended.Size() != cold.Size() {
		t.Error("a damaged entry was kept")
	}
	testkit.OK(t, os.RemoveAll(dir))
	restartAndRun()

	s := start(t, Config{Modules: modules, CacheDir: dir})
	s.cache.maxBytes = cold.Size() + 400
	testkit.OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	newer := domain.Program{Module: modules.Put(emptyCommand(2))}
	testkit.OK(t, s.Check(t.Context(), newer))
	if !s.cache.lacks(run.Program.Module) || s.cache.lacks(newer.Module) {
		t.Error("a full cache did not drop its oldest entry")
	}
}

func TestStartSaysWhyTheChildCannotRun(t *testing.T) {
	if _, err := Start(Config{MemoryBudget: 1}); err == nil || !strings.Contains(err.Error(), "memory budget must be") {
		t.Errorf("got %v", err)
	}
}

func TestAScriptRunsConfined(t *testing.T) {
	pkg, program := buildtest.TypeScript(t, `
		import { packageStorage } from 'kody:runtime'
		export default async function ({ n }) {
			await packageStorage().set('k', n + 1)
			await new Promise((wake) => setTimeout(wake, 1))
			return [await packageStorage().get('k'), crypto.randomUUID().length, new Date(0).getHours()]
		}`)
	s := start(t, Config{Modules: pkg, CacheDir: t.TempDir()})
	run := &executor.Run{Package: "p", Program: program, Input: guesttest.Params(`{"n":1}`)}
	if outcome, _, err := hostcalltest.New(t).Run(t.Context(), s, run, nil); string(outcome.Result) != "[2,36,0]" {
		t.Errorf("got %s (%s), %v", outcome.Result, outcome.Detail, err)
	}
}
