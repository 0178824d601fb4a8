package js_test

import (
	"bytes"
	"context"
	"os"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/js"
)

func pushPayload(t testing.TB) []byte {
	payload, err := os.ReadFile(testkit.Path("testdata", "payloads", "push.json"))
	testkit.OK(t, err)
	return payload
}

// largePush has as many commits as fit in the largest body.
func largePush(t testing.TB) []byte {
	payload := pushPayload(t)
	first := gjson.GetBytes(payload, "commits.0")
	more := bytes.Repeat([]byte(first.Raw+","), (1<<20-len(payload))/(len(first.Raw)+1))
	return bytes.Join([][]byte{payload[:first.Index], more, payload[first.Index:]}, nil)
}

// BenchmarkPush reads three fields of a GitHub push, with the reset included. "new-instance" is the usual way on
// wazero, and does less: it has no web APIs to set up.
func BenchmarkPush(b *testing.B) {
	_, threeFields := compileDir(b, testkit.Path("testdata", "packages", "push-ts"))
	unread := compile(b, `export default async () => ({ ok: true })`)
	everything := compile(b, `export default async ({ request }) => JSON.stringify(request.json).length`)
	parsed := compile(b, `export default async ({ request }) => JSON.stringify(JSON.parse(request.body)).length`)
	small, large := string(pushPayload(b)), string(largePush(b))
	for _, test := range []struct {
		name string
		run  *executor.Run
	}{
		{"snapshot", newRun(threeFields, small)},
		{"snapshot-1MiB", newRun(threeFields, large)},
		{"body-unread", newRun(unread, small)},
		{"body-unread-1MiB", newRun(unread, large)},
		{"every-field", newRun(everything, small)},
		{"every-field-by-JSON.parse", newRun(parsed, small)},
		{"every-field-1MiB", newRun(everything, large)},
	} {
		b.Run(test.name, func(b *testing.B) {
			b.ReportAllocs()
			outcome := execute(b, test.run, noHost)
			for b.Loop() {
				if outcome, _ = shared.Execute(context.Background(), test.run, nil); outcome.Result == nil {
					b.Fatal(describe(outcome))
				}
			}
			b.ReportMetric(float64(outcome.Fuel), "fuel/op")
		})
	}
	b.Run("new-instance", func(b *testing.B) { benchmarkNewInstance(b, []byte(small)) })
}

func benchmarkNewInstance(b *testing.B, payload []byte) {
	ctx := b.Context()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	defer runtime.Close(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	env := runtime.NewHostModuleBuilder("env")
	for _, imp := range js.New().Imports() {
		env.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(context.Context, []uint64) {}), imp.Params, imp.Results).Export(imp.Name)
	}
	_, err := env.Instantiate(ctx)
	testkit.OK(b, err)
	compiled, err := runtime.CompileModule(ctx, buildtest.NeedEngine(b))
	testkit.OK(b, err)
	const script = `const push = JSON.parse(body); JSON.stringify([push.ref, push.repository.full_name, push.head_commit.id])`
	for b.Loop() {
		module, err := runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize"))
		testkit.OK(b, err)
		call := func(name string, args ...uint64) uint64 {
			results, err := module.ExportedFunction(name).Call(ctx, args...)
			if err != nil {
				b.Fatal(err)
			}
			return uint64(uint32(results[0]))
		}
		put := func(text string) uint64 {
			address := call("calloc", 1, uint64(len(text)+1))
			module.Memory().WriteString(uint32(address), text)
			return address
		}
		call("qjs_init")
		call("qjs_set_prop_string", call("qjs_get_global"), put("body"), call("qjs_new_string", put(string(payload)), uint64(len(payload))))
		result, _ := module.Memory().Read(uint32(call("qjs_get_string", call("qjs_eval", put(script), uint64(len(script)), put("push.js"), 0))), 7)
		if string(result) != `["refs/` {
			b.Fatalf("the result starts with %q", result)
		}
		testkit.OK(b, module.Close(ctx))
	}
}
