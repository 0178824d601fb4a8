package js_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/js"
)

func onEngine(program domain.Program, wasm []byte) domain.Program {
	program.Module = domain.ModuleHash(wasm)
	shared.add(&build.Package{Blobs: map[string][]byte{program.Module: wasm}})
	return program
}

// The script meets each of quickjs.go's assumptions: lazy entries of ours and of QuickJS's, every kind of value that
// a native reads or makes, and ropes.
func TestAScriptRunsOnEitherBuildOfTheEngine(t *testing.T) {
	program := compile(t, `export default async ({ request }) => {
		const long = 'a'.repeat(600), rope = 'x' + long, flat = ['x', long].join('')
		return [
			request.json.repository.full_name, Object.getOwnPropertyDescriptor(request.json, 'ref'), String(Math),
			new TextDecoder('utf-8', { fatal: true }).decode(new TextEncoder().encode('é')), URL.parse('/'),
			rope == flat, flat == rope, rope != flat, { toString: () => rope } == flat, rope == flat + 'b', rope == 1,
		]
	}`)
	body := `{"ref":"main","repository":{"full_name":"acme/api","about":"` + strings.Repeat("a", 300) + `"}}`
	for _, wasm := range [][]byte{buildtest.NeedEngine(t), buildtest.OtherEngine(t)} {
		wantResult(t, execute(t, newRun(onEngine(program, wasm), body), noHost),
			`["acme/api",{"value":"main","writable":true,"enumerable":true,"configurable":true},"[object Math]",`+
				`"é",null,true,true,false,true,false,false]`)
	}
}

func TestRefusesAnEngineThatItDoesNotUnderstand(t *testing.T) {
	program, wasm := compile(t, `export default () => 1`), buildtest.NeedEngine(t)
	changed := func(from, to string) []byte { return bytes.ReplaceAll(wasm, []byte(from), []byte(to)) }
	for want, other := range map[string][]byte{
		"it is not a WebAssembly module":  wasm[:len(wasm)/2],
		"it does not export JS_ParseJSON": changed("JS_ParseJSON", "JS_ParseYAML"),
		"JS_InstantiateFunctionListItem2": changed("\x28\x02\x08\x10", "\x28\x02\x0c\x10"),
		"js_eq_slow":                      changed("\x46\x04\x40", "\x47\x04\x40"),
	} {
		refused, ok := errors.AsType[*executor.RefusedError](shared.Check(t.Context(), onEngine(program, other)))
		if !ok || !strings.Contains(refused.Reason, want) || !strings.Contains(refused.Reason, domain.ModuleHash(other)[:12]) {
			t.Errorf("the refusal is %v, and should name the engine and %q", refused, want)
		}
	}
}

func TestEveryFunctionThatTheDriverCallsIsLookedFor(t *testing.T) {
	wasm := buildtest.NeedEngine(t)
	files, err := filepath.Glob("*.go")
	testkit.OK(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		testkit.OK(t, err)
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, match := range regexp.MustCompile(`\("((?:JS|qjs)_\w+)"`).FindAllSubmatch(source, -1) {
			name := append([]byte{byte(len(match[1]))}, match[1]...)
			without := bytes.Replace(wasm, name, append(name[:1:1], bytes.Repeat([]byte("_"), len(match[1]))...), 1)
			if _, err := js.New().Patch(without); err == nil {
				t.Errorf("%s calls %s, and an engine without it is not refused", file, match[1])
			}
		}
	}
}

func FuzzPatch(f *testing.F) {
	f.Add([]byte("\x00asm\x01\x00\x00\x00\x02\x07\x01\x01a\x01b\x00\x00\x07\x05\x01\x01c\x00\x01\x0a\x04\x01\x02\x00\x0b"))
	f.Fuzz(func(t *testing.T, module []byte) {
		if _, err := js.New().Patch(module); err == nil && !bytes.Contains(module, []byte("qjs_init")) {
			t.Error("it is taken for the engine")
		}
	})
}
