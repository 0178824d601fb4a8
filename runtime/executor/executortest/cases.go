package executortest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

func (s *suite) testCheck(t *testing.T) {
	testkit.OK(t, s.Check(t.Context(), s.errand))
	err := s.Check(t.Context(), domain.Program{Module: s.modules.Put([]byte("not WebAssembly"))})
	if refused, ok := errors.AsType[*executor.RefusedError](err); !ok || refused.Reason == "" {
		t.Errorf("got %v, want a refusal", err)
	}
}

func (s *suite) testOutcome(t *testing.T) {
	outcome, err := s.Execute(t.Context(), s.newRun(t, errand{Log: "héllo", Repeat: 2}), nil)
	testkit.OK(t, err)
	if !bytes.Contains(outcome.Result, []byte(`"héllohéllo"`)) || string(outcome.Logs) != "héllo" ||
		outcome.Fuel == 0 || outcome.Duration <= 0 || outcome.Recording != nil {
		t.Errorf("got %+v", outcome)
	}
}

func (s *suite) testLargestSizes(t *testing.T) {
	const mebibyte, rest = 1 << 20, 300
	url := mock(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, fetch.MaxBodyBytes)) })
	var runs sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		runs.Go(func() {
			r := s.do(t, errand{Padding: strings.Repeat(letter, mebibyte-rest), Log: letter, Repeat: mebibyte - 2*rest, Fetch: []string{url}})
			if r.BodyBytes < mebibyte-rest || r.Text != strings.Repeat(letter, mebibyte-2*rest) ||
				!strings.HasSuffix(strings.Join(r.Fetched, ""), fmt.Sprintf("(%d)", fetch.MaxBodyBytes)) {
				t.Errorf("a body of %d bytes, a text of %d, and %q", r.BodyBytes, len(r.Text), r.Fetched)
			}
		})
	}
	runs.Wait()
}

func (s *suite) testFailures(t *testing.T) {
	for want, run := range map[domain.Failure]*executor.Run{
		domain.FailureException:      s.newRun(t, errand{Fail: "on purpose"}),
		domain.FailureTimeout:        s.newRun(t, errand{Spin: true, timeout: 100 * time.Millisecond}),
		domain.FailureResultTooLarge: s.newRun(t, errand{Log: "a", Repeat: executor.MaxResultBytes}),
	} {
		if outcome, err := s.commit(t.Context(), run); err != nil || outcome.Failure != want || outcome.Detail == "" || outcome.Result != nil {
			t.Errorf("got %q (%s), %v; want %s", outcome.Failure, outcome.Detail, err, want)
		}
	}
}

func (s *suite) testFaultsOfTheHost(t *testing.T) {
	module, run := guesttest.Build(t, "guests/table-residue.wat"), s.newRun(t, errand{})
	run.Program.Module = domain.ModuleHash(module)
	outcome, err := executor.Unchecked(s.commit(t.Context(), run))
	if err == nil || !strings.Contains(err.Error(), run.Program.Module) || outcome.Failure != "" {
		t.Errorf("without its module, got %+v, %v", outcome, err)
	}
	s.modules.Put(module)
	if outcome, err = s.commit(t.Context(), run); string(outcome.Result) != "true" {
		t.Errorf("with its module back, got %+v, %v", outcome, err)
	}

	run.Program.Module = s.modules.Put([]byte("no longer WebAssembly"))
	if outcome, err = s.commit(t.Context(), run); err == nil || outcome.Failure != "" {
		t.Errorf("with a module that does not compile, got %+v, %v", outcome, err)
	}
	if outcome, err = executor.Unchecked(outcome, err); err != nil || outcome.Failure != domain.FailureInvalidModule {
		t.Errorf("as a program that was never checked, got %+v, %v", outcome, err)
	}
}

func (s *suite) testWaitingForALock(t *testing.T) {
	const timeout = 500 * time.Millisecond
	url, arrived, release := stall(t)
	holder := s.begin(t.Context(), s.newRun(t, errand{Increment: "n", Fetch: []string{url}}))
	awaitArrivals(t, arrived, 1)
	time.AfterFunc(3*timeout, func() { close(release) })
	if count := s.do(t, errand{Increment: "n", timeout: timeout}).Count; count != 2 {
		t.Errorf("the count is %d", count)
	}
	testkit.OK(t, <-holder)
}

func (s *suite) testRunsShareNothing(t *testing.T) {
	drawn := map[int64]bool{}
	for range 20 {
		r := s.do(t, errand{})
		if r.Runs != 1 || drawn[r.Random] {
			t.Fatalf("a run saw an earlier one: %+v", r)
		}
		drawn[r.Random] = true
	}
}

func (s *suite) testFetchesInFlightTogether(t *testing.T) {
	url, arrived, release := stall(t)
	done := s.begin(t.Context(), s.newRun(t, errand{Fetch: slices.Repeat([]string{url}, fetch.MaxInFlight)}))
	awaitArrivals(t, arrived, fetch.MaxInFlight)
	close(release)
	testkit.OK(t, <-done)

	echo := mock(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.RawQuery) })
	var urls, want []string
	for n := 10; n < 50; n++ {
		urls, want = append(urls, fmt.Sprint(echo, "?", n)), append(want, fmt.Sprint(n, " (2)"))
	}
	if got := s.do(t, errand{Fetch: urls}).Fetched; !slices.Equal(got, want) {
		t.Errorf("the replies are mixed up: %q", got)
	}
}

func (s *suite) testSecretsStayInTheServer(t *testing.T) {
	url := mock(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.RawQuery == secret, " ", r.URL.RawQuery)
	})
	got := s.do(t, errand{Fetch: []string{url + "?{{secret:TOKEN}}", strings.Replace(url, "127.0.0.1", "localhost", 1)}}).Fetched
	if len(got) != 2 || got[0] != "true [redacted] (15)" || !strings.Contains(got[1], "hookwell package allow errand localhost") {
		t.Errorf("got %q", got)
	}
}

func (s *suite) testEnvironment(t *testing.T) {
	run := s.newRun(t, errand{})
	run.Environment = "GREETING=hello\x00"
	outcome, err := s.Execute(t.Context(), run, nil)
	if testkit.OK(t, err); string(outcome.Logs) != "hello" {
		t.Errorf("the guest logged %q", outcome.Logs)
	}
}

func (s *suite) testConcurrentIncrements(t *testing.T) {
	url, arrived, release := stall(t)
	close(release)
	counts := make([]int, 64)
	var runs sync.WaitGroup
	for i := range counts {
		runs.Go(func() { counts[i] = s.do(t, errand{Increment: "n", Fetch: []string{url}}).Count })
	}
	runs.Wait()
	if slices.Sort(counts); counts[0] != 1 || counts[63] != 64 || len(slices.Compact(counts)) != 64 || len(arrived) != 64 {
		t.Errorf("counts %v, after %d fetches", counts, len(arrived))
	}
}

func (s *suite) testFailedRunsLeaveNoWrite(t *testing.T) {
	for _, e := range []errand{{Increment: "n", Fail: "no"}, {Increment: "n", Spin: true, timeout: 200 * time.Millisecond}} {
		if outcome, err := s.commit(t.Context(), s.newRun(t, e)); err != nil || outcome.Failure == "" {
			t.Errorf("got %+v, %v", outcome, err)
		}
	}
	s.expectUntouched(t)
}

func (s *suite) expectUntouched(t *testing.T) {
	t.Helper()
	if count := s.do(t, errand{Increment: "n"}).Count; count != 1 {
		t.Errorf("the first increment that succeeded gave %d", count)
	}
}

func (s *suite) testReplay(t *testing.T) {
	run := s.newRun(t, errand{Increment: "n", Fetch: []string{mock(t, http.NotFound)}})
	run.Record = true
	first, err := s.commit(t.Context(), run)
	testkit.OK(t, err)
	run.Record, run.Replay = false, first.Recording
	second, err := s.Execute(t.Context(), run, guesttest.HostFunc(func(context.Context, executor.Call) executor.Reply {
		t.Error("a replay called the host")
		return executor.Reply{}
	}))
	if err != nil || first.Failure != "" || !bytes.Equal(first.Result, second.Result) {
		t.Errorf("first %s %s, then %s %s, %v", first.Result, first.Detail, second.Result, second.Detail, err)
	}
}

func (s *suite) testCancel(t *testing.T) {
	url, arrived, _ := stall(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := s.begin(ctx, s.newRun(t, errand{Increment: "n", Fetch: []string{url}}))
	awaitArrivals(t, arrived, 1)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.expectUntouched(t)
}

// Each run has written, and holds its lock, when it is killed. Its fetch is in flight, and must not be sent again.
func (s *suite) testKill(t *testing.T) {
	const runs = 8
	url, arrived, release := stall(t)
	var all sync.WaitGroup
	for n := range runs {
		all.Go(func() {
			if count := s.do(t, errand{Increment: fmt.Sprint(n), Fetch: []string{url}}).Count; count != 1 {
				t.Errorf("the killed attempt's write was kept: the count is %d", count)
			}
		})
	}
	awaitArrivals(t, arrived, runs)
	s.Kill()
	close(release)
	if all.Wait(); len(arrived) != runs {
		t.Errorf("%d runs sent %d fetches", runs, len(arrived))
	}
}

func (s *suite) testClose(t *testing.T) {
	url, arrived, _ := stall(t)
	run := s.newRun(t, errand{Fetch: []string{url}})
	done := s.begin(t.Context(), run)
	awaitArrivals(t, arrived, 1)
	testkit.OK(t, s.Close())
	for _, err := range []error{<-done, <-s.begin(t.Context(), run), s.Check(t.Context(), s.errand)} {
		if !errors.Is(err, executor.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}

func (s *suite) testZoo(t *testing.T) {
	for _, guest := range guesttest.Zoo() {
		t.Run(guest.Name, func(t *testing.T) {
			if strings.Contains(guest.Refusal, "timeout") {
				t.Parallel() // These take the whole time that a start is allowed.
			}
			guest.Verify(t, s.Runner, s.modules)
		})
	}
}
