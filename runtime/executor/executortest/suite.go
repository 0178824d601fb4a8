// Package executortest is the one suite that every executor.Runner must pass, with real guests, real
// host calls and a real store. Only tests import it.
package executortest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
	"github.com/hookwell/hookwell/runtime/hostcall"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// Subject is an executor under test.
type Subject struct {
	executor.Runner
	// Kill ends, as kill -9 would, whatever is running the guests. The executor must then recover.
	Kill func()
	// Close shuts the executor down.
	Close func() error
}

// Run runs the suite on the one executor that start returns, and closes it.
func Run(t *testing.T, start func(modules executor.Modules) Subject) {
	modules := &guesttest.Modules{}
	s := &suite{modules: modules, errand: modules.Program(t, "guests/errand")}
	var err error
	s.store, err = eventstore.Open(eventstore.Options{Dir: t.TempDir()})
	testkit.OK(t, err)
	defer s.store.Close()
	s.calls = hostcall.New(s.store)
	defer s.calls.Close()
	s.Subject = start(modules)
	t.Cleanup(func() { _ = s.Close() })

	t.Run("Check", s.testCheck)
	t.Run("Outcome", s.testOutcome)
	t.Run("LargestSizes", s.testLargestSizes)
	t.Run("Failures", s.testFailures)
	t.Run("FaultsOfTheHost", s.testFaultsOfTheHost)
	t.Run("Zoo", s.testZoo)
	t.Run("RunsShareNothing", s.testRunsShareNothing)
	t.Run("FetchesInFlightTogether", s.testFetchesInFlightTogether)
	t.Run("SecretsStayInTheServer", s.testSecretsStayInTheServer)
	t.Run("Environment", s.testEnvironment)
	t.Run("ConcurrentIncrements", s.testConcurrentIncrements)
	t.Run("WaitingForALockIsNotTheRunsTime", s.testWaitingForALock)
	t.Run("FailedRunsLeaveNoWrite", s.testFailedRunsLeaveNoWrite)
	t.Run("WrongGuesses", s.testWrongGuesses)
	t.Run("AWrongGuessDoesNotRunOn", s.testAWrongGuessDoesNotRunOn)
	t.Run("GuessesInACrowd", s.testGuessesInACrowd)
	t.Run("AGuessIsNotOvertaken", s.testAGuessIsNotOvertaken)
	t.Run("ABusyKeyIsGuessedRight", s.testABusyKeyIsGuessedRight)
	t.Run("Replay", s.testReplay)
	t.Run("Cancel", s.testCancel)
	t.Run("Kill", s.testKill)
	t.Run("Close", s.testClose)
}

type suite struct {
	Subject
	modules *guesttest.Modules
	errand  domain.Program
	store   *eventstore.Store
	calls   *hostcall.Calls
}

// errand and report are the params and the result of testdata/guests/errand.
type errand struct {
	Log, Increment, Then, Fail, Padding string
	Fetch                               []string
	Spin                                bool
	Repeat                              int

	timeout time.Duration
}

type report struct {
	Count, BodyBytes, Runs int
	Fetched                []string
	Text                   string
	Random                 int64
}

const secret = "only-the-server-knows"

type grants struct{}

func (grants) Name() string    { return "errand" }
func (grants) Hosts() []string { return []string{"127.0.0.1"} }
func (g grants) Secret(name string) ([]byte, uint64, domain.Approvals, bool) {
	approval := domain.Approval{Host: g.Hosts()[0], Places: []domain.Place{domain.InURL}}
	return []byte(secret), 1, domain.Approvals{approval}, name == "TOKEN"
}

// newRun makes a run of a package that is the test's own.
func (s *suite) newRun(t *testing.T, e errand) *executor.Run {
	params, _ := json.Marshal(e)
	return &executor.Run{
		Package: t.Name(), Program: s.errand, Input: guesttest.Params(string(params)),
		Timeout: cmp.Or(e.timeout, executor.DefaultTimeout),
	}
}

// commit runs as the dispatcher does.
func (s *suite) commit(ctx context.Context, run *executor.Run) (executor.Outcome, error) {
	outcome, writes, err := s.calls.Run(ctx, s.Runner, run, grants{}, &fetch.Effects{})
	defer writes.Release()
	if err != nil {
		return outcome, err
	}
	return outcome, s.store.Submit(func(tx *eventstore.Tx) error { writes.Stage(tx); return nil })
}

// do expects success. It may be called on any goroutine.
func (s *suite) do(t *testing.T, e errand) (r report) {
	t.Helper()
	outcome, err := s.commit(t.Context(), s.newRun(t, e))
	if err != nil || json.Unmarshal(outcome.Result, &r) != nil {
		t.Errorf("the run failed: %v %s %s", err, outcome.Failure, outcome.Detail)
	}
	return r
}

// begin starts a run whose error is wanted later.
func (s *suite) begin(ctx context.Context, run *executor.Run) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := s.commit(ctx, run)
		result <- err
	}()
	return result
}

func mock(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// stall is a mock that answers nothing until release is closed, and tells of each request.
func stall(t *testing.T) (url string, arrived, release chan struct{}) {
	arrived, release = make(chan struct{}, 1024), make(chan struct{})
	return mock(t, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}), arrived, release
}

func awaitArrivals(t *testing.T, arrived chan struct{}, count int) {
	t.Helper()
	testkit.Eventually(t, "the fetches arrive", func() bool { return len(arrived) >= count })
}
