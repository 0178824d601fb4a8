package executortest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
)

// enoughToTrust is more right guesses in a row than a runner needs to go by them.
const enoughToTrust = 12

type runnerFunc struct {
	executor.Runner
	execute func(context.Context, *executor.Run, executor.Host) (executor.Outcome, error)
}

func (r runnerFunc) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	return r.execute(ctx, run, host)
}

func (s *suite) with(execute func(context.Context, *executor.Run, executor.Host) (executor.Outcome, error)) *suite {
	changed := *s
	changed.Runner = runnerFunc{execute: execute}
	return &changed
}

// countingWrongGuesses returns the same suite, which counts them.
func (s *suite) countingWrongGuesses() (*suite, *atomic.Int64) {
	var wrong atomic.Int64
	return s.with(func(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
		outcome, err := s.Execute(ctx, run, host)
		if errors.Is(err, executor.ErrWrongGuess) {
			wrong.Add(1)
		}
		return outcome, err
	}), &wrong
}

// setElsewhere writes a key of the test's package, as a run on another worker would.
func (s *suite) setElsewhere(t *testing.T, key string, value int) {
	s.with(func(ctx context.Context, _ *executor.Run, host executor.Host) (executor.Outcome, error) {
		host.Call(ctx, executor.Call{Op: executor.OpStorageSet, Args: fmt.Appendf(nil, `{"key":%q}`, key), Body: fmt.Append(nil, value)})
		return executor.Outcome{Result: []byte("{}")}, nil
	}).do(t, errand{})
}

func (s *suite) testWrongGuesses(t *testing.T) {
	s, wrong := s.countingWrongGuesses()
	url, arrived, release := stall(t)
	close(release)
	for name, keyOf := range map[string]func(int) string{
		"a known key": func(int) string { return "n" },
		"new keys":    func(n int) string { return fmt.Sprint(n) },
	} {
		for n := range enoughToTrust {
			s.do(t, errand{Increment: keyOf(n)})
		}
		s.setElsewhere(t, keyOf(enoughToTrust), 100)
		sent := len(arrived)
		count := s.do(t, errand{Increment: keyOf(enoughToTrust), Fetch: []string{url}}).Count
		if guessed := wrong.Swap(0); count != 101 || guessed != 1 || len(arrived) != sent+1 {
			t.Errorf("%s: the count is %d, after %d wrong guesses and %d fetches", name, count, guessed, len(arrived)-sent)
		}
	}
}

func (s *suite) testAWrongGuessDoesNotRunOn(t *testing.T) {
	for range enoughToTrust {
		s.do(t, errand{Increment: "n"})
	}
	s.setElsewhere(t, "n", 100)
	s, wrong := s.countingWrongGuesses()
	ctx, cancel := context.WithCancel(t.Context())
	done := s.begin(ctx, s.newRun(t, errand{Increment: "n", Spin: true}))
	testkit.Eventually(t, "the run starts again", func() bool { return wrong.Load() == 1 })
	cancel()
	<-done
}

// The runs take two keys in either order, while some of them fail and others write behind the runner's back.
func (s *suite) testGuessesInACrowd(t *testing.T) {
	const runs = 400
	var mu sync.Mutex
	var counts []int
	var all sync.WaitGroup
	for caller := range 16 {
		all.Go(func() {
			for n := range runs / 16 {
				switch turn := caller + n; {
				case turn%7 == 0:
					_, err := s.commit(t.Context(), s.newRun(t, errand{Increment: "a", Then: "b", Fail: "on purpose"}))
					testkit.OK(t, err)
				case turn%11 == 0:
					s.setElsewhere(t, "c", turn)
				case turn%13 == 0:
					s.do(t, errand{Increment: "c", Then: "b"})
					s.do(t, errand{Increment: "b", Then: "c"})
				}
				count := s.do(t, errand{Increment: "a", Then: "c"}).Count
				mu.Lock()
				counts = append(counts, count)
				mu.Unlock()
			}
		})
	}
	all.Wait()
	if slices.Sort(counts); counts[0] != 1 || counts[runs-1] != runs || len(slices.Compact(counts)) != runs {
		t.Errorf("the counts are %v", counts)
	}
}

func (s *suite) testABusyKeyIsGuessedRight(t *testing.T) {
	s, wrong := s.countingWrongGuesses()
	var all sync.WaitGroup
	for range 32 {
		all.Go(func() {
			for range 10 {
				s.do(t, errand{Increment: "n"})
			}
		})
	}
	all.Wait()
	if count := s.do(t, errand{Increment: "n"}).Count; count != 321 || wrong.Load() > 0 {
		t.Errorf("the count is %d, after %d wrong guesses", count, wrong.Load())
	}
}

// callWatcher tells of each call before its Host makes it.
type callWatcher struct {
	executor.Host
	called func()
}

func (w callWatcher) Call(ctx context.Context, call executor.Call) executor.Reply {
	w.called()
	return w.Host.Call(ctx, call)
}

// Two runs add to a total. The first is held up at another key, and the second has guessed what it leaves there.
func (s *suite) testAGuessIsNotOvertaken(t *testing.T) {
	for range enoughToTrust {
		s.do(t, errand{Increment: "held", Then: "total"})
	}
	var all sync.WaitGroup
	held, asked, release := make(chan struct{}), make(chan struct{}), make(chan struct{})
	all.Go(func() {
		s.with(func(ctx context.Context, _ *executor.Run, host executor.Host) (executor.Outcome, error) {
			host.Call(ctx, executor.Call{Op: executor.OpStorageGet, Args: []byte(`{"key":"held"}`)})
			close(held)
			<-release
			return executor.Outcome{Result: []byte("{}")}, nil
		}).do(t, errand{})
	})
	<-held
	counting, wrong := s.countingWrongGuesses()
	ask := sync.OnceFunc(func() { close(asked) })
	all.Go(func() {
		s.with(func(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
			return counting.Execute(ctx, run, callWatcher{host, ask})
		}).do(t, errand{Increment: "held", Then: "total"})
	})
	<-asked
	all.Go(func() { counting.do(t, errand{Increment: "total"}) })
	time.Sleep(200 * time.Millisecond) // A run that waits, as it should, gives no sign.
	close(release)
	all.Wait()
	if count := s.do(t, errand{Increment: "total"}).Count; count != enoughToTrust+3 || wrong.Load() > 0 {
		t.Errorf("the total is %d, after %d wrong guesses", count, wrong.Load())
	}
}
