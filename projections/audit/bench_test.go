package audit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

// BenchmarkAudit reports events a second, and the most memory that Go held, on logs of about a hundred
// thousand and a million events.
func BenchmarkAudit(b *testing.B) {
	for _, deliveries := range []int{51_000, 510_000} {
		b.Run(fmt.Sprintf("deliveries=%d", deliveries), func(b *testing.B) {
			dir, path := b.TempDir(), filepath.Join(b.TempDir(), "log.jsonl")
			key, events := prepare(b, dir, path, deliveries)
			withExport := func(read func(io.Reader) error) error {
				file, err := os.Open(path)
				testkit.OK(b, err)
				defer file.Close()
				return read(file)
			}
			replay := func(run func(audit.Replay) (audit.Report, error)) error {
				report, err := replaying(b, time.Time{}, run)
				if err == nil && !report.OK {
					return fmt.Errorf("%+v", report)
				}
				return err
			}
			measure(b, "verify", events, func() error {
				return withExport(func(export io.Reader) error {
					_, err := audit.Verify(export, key)
					return err
				})
			})
			measure(b, "replay-export", events, func() error {
				return withExport(func(export io.Reader) error {
					return replay(func(r audit.Replay) (audit.Report, error) { return r.Export(context.Background(), export, key) })
				})
			})
			measure(b, "replay-live", events, func() error {
				store, err := eventstore.OpenReadOnly(dir)
				testkit.OK(b, err)
				defer store.Close()
				return replay(func(r audit.Replay) (audit.Report, error) { return r.Live(context.Background(), store.Store) })
			})
		})
	}
}

// prepare leaves a closed data directory and its export.
func prepare(b *testing.B, dir, path string, deliveries int) (tree.Key, uint64) {
	store, err := logtest.Open(dir)
	testkit.OK(b, err)
	testkit.OK(b, store.Fill(logtest.Plan{Deliveries: deliveries, End: epoch}))
	file, err := os.Create(path)
	testkit.OK(b, err)
	signer := tree.NewSigner(store.Store)
	key, err := tree.ParseKey(signer.VerifierKey)
	testkit.OK(b, errors.Join(err, audit.Export(file, signer, 1), file.Close(), store.Close()))
	return key, store.Log.Durable()
}

func measure(b *testing.B, name string, events uint64, run func() error) {
	b.Run(name, func(b *testing.B) {
		debug.FreeOSMemory()
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(audit.ReplayMemory))
		done, peak := make(chan struct{}), make(chan uint64)
		go func() {
			samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
			for most := uint64(0); ; {
				select {
				case <-done:
					peak <- most
					return
				case <-time.After(10 * time.Millisecond):
					metrics.Read(samples)
					most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
				}
			}
		}()
		for b.Loop() {
			testkit.OK(b, run())
		}
		close(done)
		b.ReportMetric(float64(events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
		b.ReportMetric(float64(<-peak)/1e6, "peak-MB")
	})
}
