package sandbox

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// BenchmarkLink is the cost of crossing to the child and back, with no guest. cpu-ns/op counts both processes.
func BenchmarkLink(b *testing.B) {
	for _, size := range []int{200, 7 << 10, 1 << 20} {
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("bytes=%d/callers=%d", size, callers), func(b *testing.B) {
				s, run := start(b, Config{}), trick("nothing", strings.Repeat("a", size))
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
			})
		}
	}
}

func processorTime() (nanoseconds int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		nanoseconds += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return nanoseconds
}
