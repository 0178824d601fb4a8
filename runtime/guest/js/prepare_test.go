package js_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func withLibraries(t *testing.T, source string) domain.Program {
	pkg, program := buildtest.WithHandlerModules(t, source)
	shared.add(pkg)
	return program
}

// Fuel is counted and not timed. Unprepared, these take 10, 6 and 43 million.
func TestALibrarysFirstUseIsNotPaidByEveryRun(t *testing.T) {
	for name, payload := range map[string]string{"validate": "push", "template": "order", "timed/handlebars": "push"} {
		if outcome := execute(t, handlerRun(t, name, payload), noHost); outcome.Failure != "" || outcome.Fuel > 2_500_000 {
			t.Errorf("%s took %d fuel: %s", name, outcome.Fuel, describe(outcome))
		}
	}
}

func TestPreparingCallsNothingThatAParseWouldAndLeavesNothingOfARun(t *testing.T) {
	program := withLibraries(t, `import { z } from 'zod'
		import Mustache from 'mustache'
		let calls = 0, runs = 0
		const count = (value) => (calls++, value)
		const Node = z.object({ name: z.string(), get children() { return z.array(Node).optional() } })
		const Event = z.discriminatedUnion('kind', [
			z.object({ id: z.string().default(() => count('none')), kind: z.literal('a').optional(), tree: Node }),
			z.strictObject({ kind: z.literal('b'), n: z.number().catch(() => count(0)).refine(count, { error: count }) }),
		]).transform(count)
		const Unused = z.object({}, { error: count }).catchall(z.any().transform(count)), List = z.array(Unused, { error: count })
		const broken = '{{#unclosed}}', greeting = 'Hello, {{name}}'
		export default ({ request }) => {
			const before = calls, parsed = Event.safeParse(request.json), Local = z.object({ kind: z.string() })
			let refusal
			try { Mustache.render(broken, {}) } catch (error) { refusal = error.message }
			return [before, ++runs, parsed.data ?? parsed.error.issues[0].path, Local.parse(request.json).kind,
				Mustache.render(greeting, request.json.tree), refusal]
		}`)
	const unclosed = `"Unclosed section \"unclosed\" at 13"]`
	for range 2 {
		run := newRun(program, `{"kind":"a","tree":{"name":"x","children":[{"name":"y"}]}}`)
		run.Record = true
		want := `[0,1,{"id":"none","kind":"a","tree":{"name":"x","children":[{"name":"y"}]}},"a","Hello, x",` + unclosed
		first := execute(t, run, noHost)
		wantResult(t, first, want)
		run.Replay = first.Recording
		again := execute(t, run, noHost)
		if wantResult(t, again, want); again.Fuel != first.Fuel {
			t.Errorf("the rerun took %d fuel, and the run %d", again.Fuel, first.Fuel)
		}
		wantResult(t, execute(t, newRun(program, `{"kind":"a","tree":{"name":"z","children":[{}]}}`), noHost),
			`[0,1,["tree","children",0,"name"],"a","Hello, z",`+unclosed)
	}
}

func TestPreparingEndsWhenItsFuelIsUsed(t *testing.T) {
	outcome := runSource(t, `let done = 0
		const again = () => { done++, __hookwell.prepare(again) }
		__hookwell.prepare(again)
		__hookwell.prepare(() => { throw new Error('ignored') })
		export default () => (__hookwell.prepare(() => (done = 0)), done > 0)`, "")
	wantResult(t, outcome, "true")
}

// Programs that mention the same parts share the beginning of their starts.
func TestNoStartHasAnothersEnvironmentOrRandomness(t *testing.T) {
	program := compile(t, `const drawn = Math.random(), began = Date.now(), env = JSON.stringify(process.env)
		export default () => [env, drawn, began, typeof Atomics, typeof CustomEvent]`)
	seen := map[string]bool{}
	for _, name := range []string{"FIRST", "SECOND", "THIRD"} {
		run := newRun(program, "")
		run.Package, run.Environment, run.Record = name, name+"=1\x00", true
		first := execute(t, run, noHost)
		result := gjson.ParseBytes(first.Result).Array()
		if len(result) == 0 || result[0].Str != `{"`+name+`":"1"}` || seen[result[1].Raw] {
			t.Fatalf("%s: %s", name, describe(first))
		}
		seen[result[1].Raw], run.Replay = true, first.Recording
		wantResult(t, execute(t, run, noHost), string(first.Result))
	}
}

func TestPreparedLibrariesGiveWhatTheyDoOnNode(t *testing.T) {
	source, err := os.ReadFile("testdata/prepared.js")
	testkit.OK(t, err)
	dir := buildtest.Write(t, map[string]string{"prepared.mjs": string(source)})
	testkit.OK(t, os.Symlink(buildtest.HandlerModules(t), filepath.Join(dir, "node_modules")))
	outcome := execute(t, newRun(withLibraries(t, string(source)), ""), noHost)
	wantAsNode(t, outcome, onNode(t, filepath.Join(dir, "prepared.mjs"), "{}"))
}
