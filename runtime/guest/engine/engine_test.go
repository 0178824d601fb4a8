package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

const (
	goProbe   = "guests/probe"
	rustProbe = "guests/probe-rust"
)

// sharedCache saves each test compiling the same guests again.
var sharedCache string

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "hookwell-engine-"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(sharedCache)
		os.Exit(code)
	}))
}

type fixture struct {
	*Engine
	t       testing.TB
	modules *guesttest.Modules
}

func setUp(t testing.TB, config Config) *fixture {
	t.Helper()
	modules := &guesttest.Modules{}
	config.Modules = modules
	if config.CacheDir == "" {
		config.CacheDir = sharedCache
	}
	e, err := New(config)
	testkit.OK(t, err)
	t.Cleanup(func() {
		testkit.OK(t, e.Close())
		if s := e.scheduler; s.bytes != 0 || s.reserveUser != nil || len(s.all.children) != 0 || s.freeTurns != e.config.Turns || e.pool.size() != 0 {
			t.Errorf("not all was given back: %d idle bytes, %+v", e.pool.size(), s)
		}
	})
	return &fixture{e, t, modules}
}

// job publishes a guest and returns a run of it.
func (f *fixture) job(source, params string) executor.Run {
	f.t.Helper()
	program := f.modules.Program(f.t, source)
	testkit.OK(f.t, f.Check(f.t.Context(), program))
	return executor.Run{Package: source, Program: program, Input: guesttest.Params(params)}
}

func (f *fixture) run(job executor.Run, host executor.Host) executor.Outcome {
	outcome, err := f.Execute(f.t.Context(), &job, host)
	if err != nil {
		f.t.Errorf("Execute: %v", err)
	}
	return outcome
}

func (f *fixture) result(job executor.Run, host executor.Host) string {
	f.t.Helper()
	outcome := f.run(job, host)
	if outcome.Failure != "" {
		f.t.Errorf("%s: %s\n%s", outcome.Failure, outcome.Detail, outcome.Logs)
	}
	return string(outcome.Result)
}

func (f *fixture) expect(job executor.Run, host executor.Host, want string) {
	f.t.Helper()
	if got := f.result(job, host); got != want {
		f.t.Errorf("%s with %.80s returned %s, want %s", job.Package, job.Input.Body, got, want)
	}
}

// mockHost keeps storage, and answers a fetch with its URL once before lets it.
func mockHost(before func(ctx context.Context, url string)) executor.Host {
	var storage sync.Map
	return guesttest.HostFunc(func(ctx context.Context, call executor.Call) executor.Reply {
		key, url := gjson.GetBytes(call.Args, "key").Str, gjson.GetBytes(call.Args, "url").Str
		switch {
		case call.Op == executor.OpStorageSet:
			storage.Store(key, call.Body)
		case call.Op == executor.OpStorageGet:
			if value, found := storage.Load(key); found {
				return executor.Reply{Meta: []byte(`{"found":true}`), Body: value.([]byte)}
			}
		case url == "denied":
			return executor.Reply{Error: "that host is not allowed"}
		default:
			before(ctx, url)
			return executor.Reply{Meta: []byte(`{"status":200,"headers":[]}`), Body: []byte(url)}
		}
		return executor.Reply{Meta: []byte(`{}`)}
	})
}

// meeting holds fetches until so many are in flight.
func meeting(size int) executor.Host {
	arrivals, full := make(chan struct{}, size-1), make(chan struct{})
	open := sync.OnceFunc(func() { close(full) })
	return mockHost(func(ctx context.Context, _ string) {
		select {
		case arrivals <- struct{}{}:
		default:
			open()
		}
		select {
		case <-full:
		case <-ctx.Done():
		}
	})
}

func eachGuest(t *testing.T, test func(*testing.T, *fixture, string), sources ...string) {
	for _, source := range sources {
		t.Run(filepath.Base(source), func(t *testing.T) { test(t, setUp(t, Config{}), source) })
	}
}

func TestPush(t *testing.T) {
	eachGuest(t, func(t *testing.T, f *fixture, source string) {
		job := f.job(source, "")
		job.Input = guesttest.Push(t)
		for range 3 {
			f.expect(job, nil, guesttest.PushSummary)
		}
		job.Input.JSON, job.Input.Body = job.Input.Body, []byte("payload=…")
		f.expect(job, nil, guesttest.PushSummary)
		if p := f.programs.values()[0]; len(p.idle) != 1 {
			t.Errorf("%d idle instances, want one that served every run", len(p.idle))
		}
	}, guesttest.PushGo, guesttest.PushPlain, guesttest.PushRust)
}

func TestSDKs(t *testing.T) {
	eachGuest(t, func(t *testing.T, f *fixture, probe string) {
		echo := f.run(f.job(probe, `{"do":"echo","text":"a\"\u00e9"}`), nil)
		if string(echo.Result) != `{"event":"push","text":"a\"é"}` || string(echo.Logs) != "logged: a\"é\n" || echo.Fuel == 0 {
			t.Errorf("echo: result %s, logs %q, fuel %d, %s", echo.Result, echo.Logs, echo.Fuel, echo.Detail)
		}
		for params, detail := range map[string]string{
			`{"do":"error","text":"no luck"}`:  "no luck",
			`{"do":"fetch","urls":["denied"]}`: "that host is not allowed",
		} {
			if got := f.run(f.job(probe, params), mockHost(nil)); got.Failure != domain.FailureException || got.Detail != detail {
				t.Errorf("%s: %s: %s", params, got.Failure, got.Detail)
			}
		}
		if slept, _ := strconv.Atoi(f.result(f.job(probe, `{"do":"sleep","n":20}`), nil)); slept < 20 {
			t.Errorf("slept %d ms, want 20", slept)
		}
		host := mockHost(nil)
		f.expect(f.job(probe, `{"do":"count","text":"k"}`), host, "1")
		f.expect(f.job(probe, `{"do":"count","text":"k"}`), host, "2")

		urls := `["u"` + strings.Repeat(`,"u"`, 3*maxActiveCalls) + "]"
		f.expect(f.job(probe, `{"do":"fetch","urls":`+urls+`}`), meeting(maxActiveCalls), urls)
	}, goProbe, rustProbe)
}

func TestTimersAndRepliesWakeAGoGuestAlike(t *testing.T) {
	f := setUp(t, Config{})
	f.expect(f.job(goProbe, `{"do":"race","n":3600000,"urls":["u"]}`), meeting(1), `"fetch"`)
	returned := false
	stuck := mockHost(func(ctx context.Context, _ string) { <-ctx.Done(); returned = true })
	f.expect(f.job(goProbe, `{"do":"race","n":5,"urls":["u"]}`), stuck, `"timer"`)
	if !returned {
		t.Error("the host call outlived its run")
	}
}

func TestZoo(t *testing.T) {
	f := setUp(t, Config{})
	impatient := setUp(t, Config{StartTimeout: 200 * time.Millisecond})
	for _, guest := range guesttest.Zoo() {
		if guest.NeedsCaps {
			continue
		}
		on := f
		if strings.Contains(guest.Refusal, "timeout") {
			on = impatient
		}
		t.Run(guest.Name, func(t *testing.T) { guest.Verify(t, on, on.modules) })
	}
	f.expect(f.job("zoo/go", "{}"), nil, "null")
}

func TestCancelAndCloseLeaveNoOutcome(t *testing.T) {
	for _, do := range []string{"spin", "sleep"} {
		f := setUp(t, Config{Turns: 1})
		job := f.job("zoo/go", fmt.Sprintf(`{"do":%q}`, do))
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		var all sync.WaitGroup
		expect := func(ctx context.Context, want error) {
			if _, err := f.Execute(ctx, &job, nil); !errors.Is(err, want) {
				t.Errorf("%s: Execute = %v, want %v", do, err, want)
			}
		}
		for range 4 {
			all.Go(func() { expect(t.Context(), executor.ErrClosed) })
		}
		expect(ctx, context.DeadlineExceeded)
		cancel()
		testkit.OK(t, f.Close())
		all.Wait()
		expect(t.Context(), executor.ErrClosed)
	}
}

func TestAMissingModuleIsNoRefusal(t *testing.T) {
	f := setUp(t, Config{})
	missing := domain.Program{Module: "00"}
	if err := f.Check(t.Context(), missing); err == nil || errors.As(err, new(*executor.RefusedError)) {
		t.Errorf("Check = %v", err)
	}
	if got, err := f.Execute(t.Context(), &executor.Run{Program: missing}, nil); err == nil || got.Failure != "" {
		t.Errorf("Execute = %+v, %v", got, err)
	}
}

func TestADamagedDiskCacheIsPassedOver(t *testing.T) {
	const guest = "guests/table-residue.wat"
	dir := t.TempDir()
	setUp(t, Config{CacheDir: dir}).job(guest, "{}")
	entries, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	if len(entries) != 1 {
		t.Fatalf("the cache has %q", entries)
	}
	testkit.OK(t, os.WriteFile(entries[0], []byte("damaged"), 0o600))
	f := setUp(t, Config{CacheDir: dir})
	f.expect(f.job(guest, "{}"), nil, "true")
}

func TestWhatIsIdleOrOverBudgetIsFreed(t *testing.T) {
	for _, config := range []Config{{IdleTimeout: 50 * time.Millisecond}, {ModuleBudget: 1, IdleTimeout: 24 * time.Second}} {
		f := setUp(t, config)
		job := f.job(goProbe, `{"do":"sleep","n":100}`)
		for range 2 {
			f.result(job, nil)
			f.trim()
			if config.ModuleBudget > 0 && f.programs.size() > 0 {
				t.Error("a program is kept over the budget")
			}
			testkit.Eventually(t, "all is freed", func() bool {
				return f.Engine.modules.size()+f.programs.size()+f.pool.size() == 0
			})
		}
	}
}

func TestTheReactorOfTheManual(t *testing.T) {
	page, err := os.ReadFile(testkit.Path("docs", "contracts.md"))
	testkit.OK(t, err)
	_, source, _ := strings.Cut(string(page), "```wat")
	source, _, _ = strings.Cut(source, "```")
	assemble := exec.Command(testkit.Need(t, "wat2wasm"), "-", "--output=-")
	assemble.Stdin = strings.NewReader(source)
	module, err := assemble.Output()
	testkit.OK(t, err)
	f := setUp(t, Config{})
	for body, want := range map[string]string{`{"a":1}`: `{"a":1}`, "\ufeff[1]\r\n": "[1]", "": "null"} {
		f.expect(executor.Run{Program: domain.Program{Module: f.modules.Put(module)}, Input: guesttest.Params(body)}, nil, want)
	}
}
