package meter_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
	"github.com/hookwell/hookwell/runtime/guest/meter"
)

const tank = 50_000

var errOutOfFuel = errors.New("out of fuel")

// subject is a module, metered or not, whose imports are WASI or do nothing.
type subject struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	// refuels counts up to limit, where the guest is stopped.
	refuels, limit int
}

func load(t testing.TB, config wazero.RuntimeConfig, module []byte) (*subject, error) {
	ctx := t.Context()
	s := &subject{runtime: wazero.NewRuntimeWithConfig(ctx, config), limit: 1 << 30}
	t.Cleanup(func() { _ = s.runtime.Close(context.Background()) })
	var err error
	if s.compiled, err = s.runtime.CompileModule(ctx, module); err != nil {
		return nil, err
	}
	hosts := map[string]wazero.HostModuleBuilder{}
	for _, f := range s.compiled.ImportedFunctions() {
		from, name, _ := f.Import()
		call := func(_ context.Context, _ api.Module, stack []uint64) { clear(stack) }
		if from == meter.Namespace {
			call = s.refuel
		}
		if hosts[from] == nil {
			hosts[from] = s.runtime.NewHostModuleBuilder(from)
		}
		hosts[from].NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(call), f.ParamTypes(), f.ResultTypes()).Export(name)
	}
	if wasi := hosts[wasi_snapshot_preview1.ModuleName]; wasi != nil {
		wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(wasi)
	}
	for _, host := range hosts {
		_, _ = host.Instantiate(ctx) // What fails here fails again, visibly, in run.
	}
	return s, nil
}

func (s *subject) refuel(_ context.Context, guest api.Module, _ []uint64) {
	if s.refuels++; s.refuels > s.limit {
		panic(errOutOfFuel)
	}
	guest.ExportedGlobal(meter.Fuel).(api.MutableGlobal).Set(tank)
}

// run calls "work" or "_start" in a new instance, and describes all that came of it.
func (s *subject) run(ctx context.Context, withMemory bool) (string, error) {
	var seen strings.Builder
	guest, err := s.runtime.InstantiateModule(ctx, s.compiled, wazero.NewModuleConfig().WithName("").WithStdout(&seen).WithStartFunctions(meter.Start))
	if err != nil {
		return "", err
	}
	defer guest.Close(ctx)
	for _, name := range []string{"work", "_start"} {
		if f := guest.ExportedFunction(name); f != nil {
			var results []uint64
			results, err = f.Call(ctx)
			fmt.Fprint(&seen, results)
			break
		}
	}
	if err != nil && !errors.Is(err, errOutOfFuel) {
		trap, _, _ := strings.Cut(err.Error(), "\n")
		seen.WriteString(trap)
		err = nil
	}
	if memory := guest.ExportedMemory("memory"); memory != nil && withMemory {
		content, _ := memory.Read(0, memory.Size())
		fmt.Fprintf(&seen, " %x", sha256.Sum256(content))
	}
	return seen.String(), err
}

func loadBoth(t testing.TB, module []byte) (plain, metered *subject) {
	rewritten, err := meter.Rewrite(module)
	testkit.OK(t, err)
	plain, err = load(t, wazero.NewRuntimeConfig(), module)
	testkit.OK(t, err)
	metered, err = load(t, wazero.NewRuntimeConfig(), rewritten.Binary)
	testkit.OK(t, err)
	return plain, metered
}

func compare(t *testing.T, module []byte) string {
	plain, metered := loadBoth(t, module)
	want, err := plain.run(t.Context(), true)
	testkit.OK(t, err)
	got, err := metered.run(t.Context(), true)
	testkit.OK(t, err)
	if got != want || metered.refuels == 0 {
		t.Errorf("after %d refuels: %s\nunmetered: %s", metered.refuels, got, want)
	}
	return got
}

func TestMeteringChangesNoResultAndNoByteOfMemory(t *testing.T) {
	for _, source := range []string{"guests/work", "guests/flow", "guests/probe-rust", "guests/features.wat"} {
		t.Run(path.Base(source), func(t *testing.T) {
			if got := compare(t, guesttest.Build(t, source)); strings.Contains(got, "wasm error") {
				t.Errorf("the guest did not finish: %s", got)
			}
		})
	}
}

func sized(content ...byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(content))), content...)
}

// moduleOf makes a module that exports its memory, and as "work" a function with one i32 local.
func moduleOf(code []byte, segments ...[]byte) []byte {
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		[]byte{1}, sized(1, 0x60, 0, 0), []byte{3}, sized(1, 0), []byte{5}, sized(1, 0, 1),
		[]byte{7}, sized([]byte("\x02\x04work\x00\x00\x06memory\x02\x00")...),
		[]byte{10}, sized(append([]byte{1}, sized(slices.Concat([]byte{1, 1, 0x7f}, code, []byte{0x0b})...)...)...),
		[]byte{11}, sized(append([]byte{byte(len(segments))}, slices.Concat(segments...)...)...))
}

func TestJoinedDataSegmentsFillMemoryAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var segments [][]byte
		for at := 1000; len(segments) < 6; at += random.IntN(300) - 30 {
			content := bytes.Repeat([]byte{byte(1 + len(segments))}, random.IntN(40))
			segments = append(segments, append([]byte{0, 0x41, byte(at) | 0x80, byte(at >> 7), 0x0b}, sized(content...)...))
		}
		compare(t, moduleOf(nil, segments...))
	}
}

// A guest must not get much done between two checks, however it arranges its code.
func TestLongCodeCostsMore(t *testing.T) {
	padding := bytes.Repeat([]byte{0x01}, 1<<20)
	count := []byte{0x41, 0, 0x41, 0, 0x28, 2, 0, 0x41, 1, 0x6a, 0x36, 2, 0} // adds one to address 0
	below100 := []byte{0x41, 0, 0x28, 2, 0, 0x41, 0xe4, 0, 0x48}
	recurse := slices.Concat(count, below100, []byte{0x04, 0x40, 0x10, 0, 0x0b}, padding)
	refuels := func(code []byte) int {
		_, metered := loadBoth(t, moduleOf(code))
		_, err := metered.run(t.Context(), false)
		testkit.OK(t, err)
		return metered.refuels
	}
	// A hundred passes over a mebibyte are eight tanks, and the way out of a recursion is two more.
	if got := refuels(slices.Concat([]byte{0x03, 0x40}, count, padding, below100, []byte{0x0d, 0, 0x0b})); got < 8 {
		t.Errorf("a long loop refuelled %d times", got)
	}
	for name, exit := range map[string][]byte{"end": nil, "return": {0x0f}, "br": {0x0c, 0}, "br_table": {0x41, 0, 0x0e, 0, 0}} {
		if got := refuels(slices.Concat(recurse, exit)); got < 10 {
			t.Errorf("a long recursion that leaves by %s refuelled %d times", name, got)
		}
	}
}

// FuzzRewrite checks that the rewriter never panics, that what it lets through always stops, and that
// metering changes no result.
func FuzzRewrite(f *testing.F) {
	f.Add(moduleOf([]byte{0x03, 0x40, 0x0c, 0, 0x0b}))
	f.Add(moduleOf([]byte{0x41, 1, 0x41, 2, 0x41, 0x80, 0x80, 1, 0xfc, 11, 0}, []byte{0, 0x41, 9, 0x0b, 1, 7}, []byte{0, 0x41, 12, 0x0b, 1, 8}))
	for _, guest := range guesttest.Zoo() {
		if path.Ext(guest.Source) == ".hex" {
			f.Add(guest.Module(f))
		}
	}
	if _, err := exec.LookPath("wat2wasm"); err == nil {
		f.Add(guesttest.Build(f, "guests/features.wat"))
		f.Add(guesttest.Build(f, "guests/table-residue.wat"))
	}
	f.Fuzz(checkAnyModule)
}

// FuzzCode is FuzzRewrite for the inside of a function, which changes to a whole module seldom leave well framed.
func FuzzCode(f *testing.F) {
	f.Add([]byte{0x03, 0x40, 0x20, 0, 0x41, 1, 0x6a, 0x22, 0, 0x20, 0, 0x36, 2, 0, 0x20, 0, 0x41, 9, 0x48, 0x0d, 0, 0x0b})
	f.Add([]byte{0x02, 0, 0x41, 0, 0x41, 7, 0xfd, 17, 0xfd, 0xa1, 1, 0xfd, 11, 4, 0, 0x41, 0, 0x0e, 1, 0, 1, 0x0b})
	f.Add([]byte{0x41, 1, 0x41, 2, 0x3f, 0, 0xfc, 11, 0, 0xd2, 0, 0xd1, 0x04, 0x40, 0x10, 0, 0x05, 0x0f, 0x0b})
	f.Fuzz(func(t *testing.T, code []byte) { checkAnyModule(t, moduleOf(code)) })
}

func checkAnyModule(t *testing.T, module []byte) {
	rewritten, err := meter.Rewrite(module)
	if err != nil {
		return
	}
	config := wazero.NewRuntimeConfigInterpreter().WithMemoryLimitPages(16)
	metered, err := load(t, config, rewritten.Binary)
	if err != nil {
		return
	}
	metered.limit = 3
	got, err := metered.run(t.Context(), true)
	// A table that may grow is clamped, which is a change of result, and the unmetered one might take gigabytes.
	if err != nil || strings.Contains(got, "stack overflow") || rewritten.Slots > 10_000 {
		return
	}
	plain, err := load(t, config, withoutCustomSections(module))
	if err != nil {
		return // Metering drops some faults, such as a start function with the wrong type.
	}
	if want, err := plain.run(t.Context(), true); err == nil && got != want {
		t.Errorf("metered: %s\nunmetered: %s", got, want)
	}
}

// withoutCustomSections spares wazero the counts in them, which it believes. The module must be well formed.
func withoutCustomSections(module []byte) []byte {
	out := slices.Clone(module[:8])
	for rest := module[8:]; len(rest) > 0; {
		size, n := binary.Uvarint(rest[1:])
		section := rest[:1+n+int(size)]
		if rest = rest[len(section):]; section[0] != 0 {
			out = append(out, section...)
		}
	}
	return out
}

// BenchmarkOverhead alternates runs with and without metering.
func BenchmarkOverhead(b *testing.B) {
	for _, source := range []string{"guests/work", "guests/probe-rust"} {
		b.Run(path.Base(source), func(b *testing.B) {
			plain, metered := loadBoth(b, guesttest.Build(b, source))
			var ratios []float64
			for b.Loop() {
				var took [2]float64
				for i, s := range []*subject{plain, metered} {
					began := time.Now()
					_, err := s.run(b.Context(), false)
					testkit.OK(b, err)
					took[i] = time.Since(began).Seconds()
				}
				ratios = append(ratios, took[1]/took[0])
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "times-slower")
		})
	}
}

func BenchmarkRewrite(b *testing.B) {
	module := guesttest.Build(b, "guests/work")
	b.SetBytes(int64(len(module)))
	for b.Loop() {
		_, err := meter.Rewrite(module)
		testkit.OK(b, err)
	}
}
