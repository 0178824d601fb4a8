package js_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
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

// BenchmarkPlatform is whole runs, each of which does one thing that an SDK would ask of the platform.
func BenchmarkPlatform(b *testing.B) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.OK(b, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.OK(b, err)
	for _, test := range [][2]string{
		{"RS256-subtle", `export default async ({ request }) => {
			const rs256 = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }
			const der = Uint8Array.fromBase64(request.body.replace(/-----.*-----/g, ''))
			const key = await crypto.subtle.importKey('pkcs8', der, rs256, false, ['sign'])
			return (await crypto.subtle.sign(rs256, key, new Uint8Array(200))).byteLength
		}`},
		{"RS256-node", `import { createSign } from 'node:crypto'
			export default ({ request }) => createSign('RSA-SHA256').update('text').sign(request.body, 'base64url')`},
		{"currency", `export default () => (1234.5).toLocaleString('de-DE', { style: 'currency', currency: 'USD' })`},
		{"zoned-date", `export default () =>
			new Date().toLocaleString('en-US', { timeZone: 'Europe/Berlin', dateStyle: 'full', timeStyle: 'full' })`},
	} {
		b.Run(test[0], func(b *testing.B) {
			run := newRun(compile(b, test[1]), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
			execute(b, run, noHost)
			for b.Loop() {
				if outcome := execute(b, run, noHost); outcome.Failure != "" {
					b.Fatal(describe(outcome))
				}
			}
		})
	}
}

// BenchmarkStart is what a program's start costs, at publish and again before its first run.
func BenchmarkStart(b *testing.B) {
	for name, program := range map[string]domain.Program{
		"plain":       compile(b, `export default () => -1`),
		"names-fetch": compile(b, `export default () => fetch`),
		"zod":         handlerRun(b, "validate", "push").Program,
		"stripe":      handlerRun(b, "stripe", "push").Program,
	} {
		b.Run(name, func(b *testing.B) {
			run := newRun(program, "")
			run.StartOnly = true
			execute(b, run, noHost)
			defer reportProcessorTime(b, processorTime())
			for i := 0; b.Loop(); i++ {
				run.Environment = fmt.Sprintf("N=%d\x00", i) // Each environment has a start of its own.
				execute(b, run, noHost)
			}
		})
	}
}

// BenchmarkPatch is paid once by each sandbox process, even when the engine's native code is in the cache.
func BenchmarkPatch(b *testing.B) {
	wasm := buildtest.NeedEngine(b)
	defer reportProcessorTime(b, processorTime())
	for b.Loop() {
		_, err := js.New().Patch(wasm)
		testkit.OK(b, err)
	}
}
