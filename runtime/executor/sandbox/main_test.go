package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestMain(m *testing.M) {
	runIfChild(func(with settings, modules executor.Modules) (executor.Runner, error) {
		real, err := newEngine(with, modules)
		return faulty{real}, err
	})
	if os.Getenv(beServer) != "" {
		actAsServer()
	}
	goleak.VerifyTestMain(m)
}

// faulty is the engine, with the faults that no guest can bring about but through a bug in wazero. A
// program whose script begins with "!" names one.
type faulty struct{ executor.Runner }

// PID returns the process id of the shared child.
func (s *Sandbox) PID() int { return s.shared.Load().pid }

func trick(name, body string) *executor.Run {
	return &executor.Run{Package: name, Program: domain.Program{Script: "!" + name}, Input: domain.Input{Body: []byte(body)}, Timeout: time.Minute}
}

func (f faulty) Check(ctx context.Context, program domain.Program) error {
	if !strings.HasPrefix(program.Script, "!") {
		return f.Runner.Check(ctx, program)
	}
	_, err := f.Execute(ctx, &executor.Run{Program: program}, nil)
	return err
}

func (f faulty) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	done, body := executor.Outcome{Result: []byte("null")}, run.Input.Body
	switch run.Program.Script {
	case "!nothing":
	case "!call":
		host.Call(ctx, executor.Call{Op: "wait"})
	case "!reset":
		abandoned, abandon := context.WithCancel(ctx)
		go host.Call(abandoned, executor.Call{Op: "first"})
		host.Call(ctx, executor.Call{Op: "after first"})
		abandon()
		host.Reset()
		host.Call(ctx, executor.Call{Op: "second"})
	case "!write and crash":
		host.Call(ctx, executor.Call{Op: executor.OpStorageSet, Args: []byte(`{"key":"k"}`)})
		fallthrough
	case "!crash":
		panic("a bug in the engine")
	case "!starve":
		fmt.Fprintln(os.Stderr, "fatal error: runtime: out of memory")
		os.Exit(2)
	case "!hang":
		_ = syscall.Close(fdToServer)
		select {}
	case "!hoard":
		for hoard := [][]byte{}; ; time.Sleep(time.Millisecond) {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "!gulp":
		done.Logs = make([]byte, 64<<30)
	case "!result":
		done.Result = body
	case "!raw":
		_, _ = syscall.Write(fdToServer, body)
		<-ctx.Done()
	case "!probe":
		done.Result, _ = json.Marshal(probe(string(body)))
	default:
		return f.Runner.Execute(ctx, run, host)
	}
	return done, nil
}

func start(t testing.TB, config Config) *Sandbox {
	t.Helper()
	if config.Modules == nil {
		config.Modules = &guesttest.Modules{}
	}
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	s, err := Start(config)
	testkit.OK(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func execute(t testing.TB, s *Sandbox, run *executor.Run, host executor.Host, want domain.Failure) executor.Outcome {
	t.Helper()
	outcome, err := s.Execute(t.Context(), run, host)
	if err != nil || outcome.Failure != want {
		t.Errorf("%s: got %q (%s), %v; want %q", run.Package, outcome.Failure, outcome.Detail, err, want)
	}
	return outcome
}

const beServer = "HOOKWELL_TEST_BE_SERVER"

// actAsServer starts a sandbox, prints its pid and what a probe finds in it, and waits for stdin to end.
func actAsServer() {
	s, err := Start(Config{Modules: &guesttest.Modules{}})
	if err != nil {
		panic(err)
	}
	outcome, _ := s.Execute(context.Background(), trick("probe", os.Getenv(beServer)), nil)
	fmt.Printf("%d %s\n", s.PID(), outcome.Result)
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(0)
}
