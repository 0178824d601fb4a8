package withworkers

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// The benchmarks take a count, such as -benchtime 2000x: each starts its own processes.

// perWebhook keeps a benchmark under the rate limit.
const perWebhook = 500

func defaultPatience(c *server.Config) { c.WorkerPatience = 0 }

// webhooksFor returns enough webhooks for b.N deliveries and the warming up.
func webhooksFor(b *testing.B, members string) []string {
	return slices.Repeat([]string{members}, b.N/perWebhook+2)
}

// post sends count deliveries from several callers at once, and returns how long each took.
func post(b *testing.B, hooks []servertest.Hook, callers, count int, body string) []time.Duration {
	times := make([]time.Duration, count)
	var next atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for n := int(next.Add(1) - 1); n < count && !b.Failed(); n = int(next.Add(1) - 1) {
				start := time.Now()
				expect(b, hooks[n%len(hooks)].Post("", body), http.StatusOK, "")
				times[n] = time.Since(start)
			}
		})
	}
	all.Wait()
	return times
}

// BenchmarkWaitingExports is the throughput of exports that wait for a slow service, by number of workers.
// One package cannot have every slot, so it is measured beside as many packages as can fill them all.
func BenchmarkWaitingExports(b *testing.B) {
	const slots, wait = 8, 100 * time.Millisecond
	for _, packages := range []int{1, 3 * slots} {
		for _, workers := range []int{1, 3} {
			b.Run(fmt.Sprintf("packages=%d/workers=%d", packages, workers), func(b *testing.B) {
				if b.N == 1 {
					return // the trial before the real count
				}
				s := startSite(b, defaultPatience)
				for n := range workers {
					s.startWorker(fmt.Sprint(n), slots)
				}
				var hooks []servertest.Hook
				for n := range packages {
					hooks = append(hooks, publish(s.Server, fmt.Sprint("p", n), probe, webhooksFor(b, syncMode)...)...)
				}
				body := fetching(mock(b, func(http.ResponseWriter, *http.Request) { time.Sleep(wait) }))
				post(b, hooks, 6*slots, 6*slots, body)
				b.ResetTimer()
				post(b, hooks, 6*slots, b.N, body)
				b.StopTimer()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
			})
		}
	}
}

// BenchmarkSyncCall is a sync delivery of a GitHub push, with the sandbox beside the server and on a worker.
// With one caller the difference in latency is the hop. With many, server-µs/run bounds what one server
// can feed; it includes the callers, who are in the same process, and nats-µs/run includes NATS's start.
func BenchmarkSyncCall(b *testing.B) {
	for _, callers := range []int{1, 64} {
		for _, where := range []string{"local", "fleet"} {
			b.Run(fmt.Sprintf("callers=%d/%s", callers, where), func(b *testing.B) {
				if b.N == 1 {
					return // the trial before the real count
				}
				var s *site
				if where == "local" {
					s = &site{Server: servertest.Start(b, func(c *server.Config) { c.Executor = nil })}
				} else {
					s = startSite(b, defaultPatience)
					s.startWorker("only", 2*fleet.DefaultSlots)
				}
				hooks, body := publish(s.Server, "push", guesttest.PushGo, webhooksFor(b, `"responseMode": "sync"`)...), string(guesttest.Push(b).Body)
				post(b, hooks, callers, 100, body)
				before := processorTime(b)
				b.ResetTimer()
				times := post(b, hooks, callers, b.N, body)
				b.StopTimer()
				slices.Sort(times)
				b.ReportMetric(float64(times[b.N/2].Microseconds()), "p50-µs")
				b.ReportMetric(float64(times[b.N*99/100].Microseconds()), "p99-µs")
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
				b.ReportMetric(float64((processorTime(b)-before).Microseconds())/float64(b.N), "server-µs/run")
				if s.nats != nil {
					s.nats.Kill()
					used := s.nats.Wait().UserTime() + s.nats.Wait().SystemTime()
					b.ReportMetric(float64(used.Microseconds())/float64(b.N), "nats-µs/run")
				}
			})
		}
	}
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testkit.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
