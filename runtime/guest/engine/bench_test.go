package engine

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func pushRun(b *testing.B, source string) func() {
	f := setUp(b, Config{})
	job := f.job(source, "")
	job.Input = guesttest.Push(b)
	return func() {
		if outcome := f.run(job, nil); string(outcome.Result) != guesttest.PushSummary {
			b.Errorf("%+v", outcome)
		}
	}
}

// BenchmarkPush is a whole run, reset included, that reads three fields of a 7 KB push.
func BenchmarkPush(b *testing.B) {
	for _, source := range []string{guesttest.PushGo, guesttest.PushRust, guesttest.PushPlain} {
		b.Run(path.Base(source), func(b *testing.B) {
			run := pushRun(b, source)
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}

// BenchmarkAgainstNewInstance alternates the Go SDK's export with the usual way on wazero: the plain export
// in a new instance, under WithCloseOnContextDone.
func BenchmarkAgainstNewInstance(b *testing.B) {
	ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
	defer cancel()
	usual := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	defer usual.Close(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, usual)
	compiled, err := usual.CompileModule(ctx, guesttest.Build(b, guesttest.PushPlain))
	testkit.OK(b, err)
	run, argument := pushRun(b, guesttest.PushGo), guesttest.Push(b).Argument()

	var theirs, ours time.Duration
	for b.Loop() {
		var stdout strings.Builder
		began := time.Now()
		_, err := usual.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName("").WithStdin(bytes.NewReader(argument)).WithStdout(&stdout))
		between := time.Now()
		run()
		theirs, ours = theirs+between.Sub(began), ours+time.Since(between)
		if err != nil || strings.TrimSpace(stdout.String()) != guesttest.PushSummary {
			b.Fatal(err, stdout.String())
		}
	}
	b.ReportMetric(float64(theirs.Microseconds())/float64(b.N), "µs/new-instance")
	b.ReportMetric(float64(ours.Microseconds())/float64(b.N), "µs/run")
	b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
}

// BenchmarkStorage is a run that gets and sets a key.
func BenchmarkStorage(b *testing.B) {
	f := setUp(b, Config{})
	job, host := f.job(goProbe, `{"do":"count","text":"k"}`), mockHost(nil)
	for b.Loop() {
		f.result(job, host)
	}
}

// BenchmarkAmongSpinners is how long a call takes while 50 guests spin.
func BenchmarkAmongSpinners(b *testing.B) {
	for _, packages := range []int{1, 50} {
		b.Run(fmt.Sprint(packages, "-packages"), func(b *testing.B) {
			f := setUp(b, Config{})
			job := f.job(goProbe, `{"do":"echo"}`)
			f.spin(50, packages)
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				f.result(job, nil)
				took = append(took, time.Since(began))
			}
			b.ReportMetric(slices.Max(took).Seconds()*1000, "ms/slowest")
		})
	}
}

// BenchmarkCrowd hands over a thousand runs at once, as a busy server does.
func BenchmarkCrowd(b *testing.B) {
	run := pushRun(b, guesttest.PushGo)
	b.SetParallelism(1000 / runtime.GOMAXPROCS(0))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			run()
		}
	})
}

// BenchmarkLargeBody is BenchmarkPush with a megabyte before the fields, for which the guest's memory must grow.
func BenchmarkLargeBody(b *testing.B) {
	for _, source := range []string{guesttest.PushGo, guesttest.PushRust} {
		b.Run(path.Base(source), func(b *testing.B) {
			f := setUp(b, Config{})
			job := f.job(source, "")
			job.Input = guesttest.Push(b)
			push := job.Input.Body
			job.Input.Body = fmt.Appendf(nil, `{"before":[%s0],%s`, bytes.Repeat(append(push, ','), 140), push[1:])
			for b.Loop() {
				f.expect(job, nil, guesttest.PushSummary)
			}
		})
	}
}
