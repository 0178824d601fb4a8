package js_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
	"github.com/hookwell/hookwell/runtime/guest/js/tune"
)

func compileTestdata(t *testing.T, entry string) domain.Program {
	t.Helper()
	source := bundle.Memory{}
	for _, name := range []string{entry, "random.js"} {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		testkit.OK(t, err)
		source[name] = content
	}
	return compileFrom(t, source, entry)
}

func TestTheTunedBuildIsTheOneThatHookwellGets(t *testing.T) {
	if tune.Build != jsengine.SHA256 {
		t.Error("package tune is for another build of the engine, so this one would run slowly: port its .wat files")
	}
}

func TestJSONIsReadAndWrittenAsQuickJSItselfDoes(t *testing.T) {
	program := compileTestdata(t, "json.js")
	wantResult(t, execute(t, newRun(program, `{"rounds":1500,"list":[]}`), noHost), "[]")

	// The members of these have not been built when they are written.
	var bodies []string
	testkit.OK(t, json.Unmarshal(execute(t, newRun(program, ""), noHost).Result, &bodies))
	for _, body := range append(bodies, string(pushPayload(t))) {
		wantResult(t, execute(t, newRun(program, body), noHost), "[]")
	}
}

func TestPlainDataIsLoggedAsThePreludeItselfDoes(t *testing.T) {
	program := compileTestdata(t, "inspect.js")
	for body, values := range map[string]int{"": 204, string(pushPayload(t)): 1} {
		outcome := execute(t, newRun(program, body), noHost)
		lines := strings.Split(strings.TrimSuffix(string(outcome.Logs), "\n"), "\n")
		if len(lines) != 2*values {
			t.Fatalf("%d lines: %s", len(lines), describe(outcome))
		}
		for pair := range slices.Chunk(lines, 2) {
			if pair[0] != pair[1] {
				t.Errorf("got  %s\nwant %s", pair[0], pair[1])
			}
		}
	}
}

func TestAnUnreadMemberIsWrittenWithAPrototypesToJSON(t *testing.T) {
	outcome := runSource(t, `export default ({ request }) => {
		Array.prototype.toJSON = () => 'an array'
		return JSON.parse(JSON.stringify(request.json)).commits
	}`, string(pushPayload(t)))
	wantResult(t, outcome, `"an array"`)
}

func TestABigIntIsComparedExactlyWithAJoinedString(t *testing.T) {
	outcome := runSource(t, `export default () => {
		const joined = '1' + '0'.repeat(600), n = 10n ** 600n, thrower = { valueOf() { throw 'thrown' } }
		const attempt = (work) => { try { return work() } catch (error) { return error } }
		return [
			n + 1n > joined, joined < n + 1n, n >= joined, n - 1n >= joined, n < { valueOf: () => joined + '0' },
			1n < '0'.repeat(600) + '2', n < joined + 'x', n > joined + '.5', n == joined, joined == n + 1n,
			attempt(() => thrower < joined), attempt(() => joined < thrower),
		]
	}`, "")
	wantResult(t, outcome, `[true,true,true,false,true,true,false,false,true,false,"thrown","thrown"]`)
}

// Small blocks come from chunks that are never given back. Past their limit, memory must be reused across sizes.
func TestMemoryThatWasFreedServesOtherSizes(t *testing.T) {
	outcome := runSource(t, `export default () => [100, 200, 300, 400].map((size) => {
		const text = 'x'.repeat(size)
		return Array.from({ length: 60e6 / size >>> 0 }, () => text.toUpperCase()).length
	})`, "")
	wantResult(t, outcome, `[600000,300000,200000,150000]`)
}

func TestCopiesAndFillsOfEveryShortLength(t *testing.T) {
	outcome := runSource(t, `export default () => {
		const counting = () => Uint8Array.from({ length: 310 }, (_, i) => i)
		for (let length = 0; length < 300; length += length < 40 ? 1 : 37) {
			for (const [to, from] of [[0, 3], [3, 0], [1, 1]]) {
				const want = [...counting()].copyWithin(to, from, from + length).join()
				if (counting().copyWithin(to, from, from + length).join() !== want) return ['copy', length]
			}
			if (counting().fill(200, 1, length).join() !== [...counting()].fill(200, 1, length).join()) return ['fill', length]
			const text = 'a'.repeat(length)
			if (!(text + 'b' > text + 'a') || text + 'é' < text + 'z' || text + 'a' !== 'a' + text) return ['compare', length]
			if (new TextEncoder().encode(text + 'é').length !== length + 2) return ['encode', length]
		}
		return 'right'
	}`, "")
	wantResult(t, outcome, `"right"`)
}

func TestRegularExpressionsFindAndReplaceAsInQuickJSItself(t *testing.T) {
	wantResult(t, execute(t, newRun(compileTestdata(t, "regexps.js"), ""), noHost), "[]")
}

func TestTextIsSearchedAndChangesCaseAsInQuickJSItself(t *testing.T) {
	wantResult(t, execute(t, newRun(compileTestdata(t, "text.js"), ""), noHost), "[]")
}

func TestFunctionsPropertiesAndExpressionsAreAsOnAnUntunedBuild(t *testing.T) {
	program := compileTestdata(t, "properties.js")
	other := execute(t, newRun(onEngine(program, buildtest.OtherEngine(t)), ""), noHost)
	if other.Failure != "" {
		t.Fatal(describe(other))
	}
	wantResult(t, execute(t, newRun(program, ""), noHost), string(other.Result))
}

func TestTextCrossesToTheHostAndBackUnchanged(t *testing.T) {
	outcome := runSource(t, `export default ({ request }) => {
		const long = 'l'.repeat(600)
		const texts = ['a', 'ÿé', 'Ā', '€😀\ufffd', '\ufffd\ufffd', long + '€' + long, ('é€' + long).slice(1), '€'.repeat(600_000)]
		const back = (text) => new TextDecoder().decode(new TextEncoder().encode(text))
		return [texts.every((text) => back(text) === text), back('a\ud83d'), request.body.length, request.json]
	}`, `"é😀"`)
	wantResult(t, outcome, "[true,\"a\ufffd\",5,\"é😀\"]")
}

// Inlining makes native frames larger. The native stack must still outlast QuickJS's, whose end a script can catch.
func TestTheTunedEngineRecursesAsDeeply(t *testing.T) {
	program := compile(t, `export default () => {
		let depth
		const o = { get a() { return (depth++, this.a) } }, p = new Proxy({}, { get: (_, key) => (depth++, p[key]) })
		const plain = () => (depth++, plain()), mapped = () => (depth++, [0].map(mapped))
		class Nested { constructor() { depth++, new Nested() } }
		const replaced = () => (depth++, 'a'.replace(/a/, replaced))
		return [plain, mapped, replaced, () => o.a, () => p.a, () => new Nested()].map((recurse) => {
			try { depth = 0, recurse() } catch (error) { return error instanceof RangeError && depth }
		})
	}`)
	tuned := execute(t, newRun(program, ""), noHost)
	other := execute(t, newRun(onEngine(program, buildtest.OtherEngine(t)), ""), noHost)
	depths, otherDepths := gjson.ParseBytes(tuned.Result).Array(), gjson.ParseBytes(other.Result).Array()
	if len(depths) == 0 || len(depths) != len(otherDepths) {
		t.Fatalf("tuned: %s\nthe other build: %s", describe(tuned), describe(other))
	}
	for i, depth := range depths {
		if depth.Int() == 0 || depth.Int() < otherDepths[i].Int()*9/10 {
			t.Errorf("recursion %d reaches %s, and %s on the other build", i, depth, otherDepths[i])
		}
	}
}
