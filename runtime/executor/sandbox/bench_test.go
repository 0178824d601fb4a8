package sandbox

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// BenchmarkLink is the cost of crossing to the child and back, with no guest. cpu-ns/op counts both processes.
func BenchmarkLink(b *testing.B) {
	for _, size := range []int{200, 7 << 10, 1 << 20} {
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("bytes=%d/callers=%d", size, callers), func(b *testing.B) {
				load(b, start(b, Config{}), trick("nothing", strings.Repeat("a", size)), callers)
			})
		}
	}
}

// BenchmarkPush is a whole run of each SDK's export. Its cpu-ns/op includes loading the module once.
func BenchmarkPush(b *testing.B) {
	for name, source := range map[string]string{"go": guesttest.PushGo, "rust": guesttest.PushRust} {
		b.Run(name, func(b *testing.B) {
			modules := &guesttest.Modules{}
			run := &executor.Run{Package: "p", Program: modules.Program(b, source), Input: guesttest.Push(b)}
			s := start(b, Config{Modules: modules, CacheDir: b.TempDir()})
			execute(b, s, run, nil, "")
			load(b, s, run, 64)
		})
	}
}

func load(b *testing.B, s *Sandbox, run *executor.Run, callers int) {
	var begun atomic.Int64
	var all sync.WaitGroup
	before := processorTime()
	b.ReportAllocs()
	b.ResetTimer()
	for range callers {
		all.Go(func() {
			for begun.Add(1) <= int64(b.N) {
				if outcome, err := s.Execute(b.Context(), run, nil); err != nil || outcome.Failure != "" {
					b.Error(outcome.Detail, err)
				}
			}
		})
	}
	all.Wait()
	b.StopTimer()
	s.Close() // A child's time is counted once it has ended.
	b.ReportMetric(float64(processorTime()-before)/float64(b.N), "cpu-ns/op")
}

func processorTime() (nanoseconds int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		nanoseconds += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return nanoseconds
}
