package js_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
)

func TestSentryBridge(t *testing.T) {
	_, program := compileDir(t, testkit.Path("testdata", "packages", "sentry-bridge"))
	wantResult(t, execute(t, newRun(program, `{"action":"created","data":{"issue":{"id":"1"}}}`), noHost), `{"ok":true}`)
}

func TestPreludeTypeChecks(t *testing.T) { buildtest.TypeCheck(t, "prelude") }

func TestChoosesTheHandler(t *testing.T) {
	for _, source := range []string{
		`export default () => 1; export const hook = () => 2`,
		`export const limit = 2; export function only() { return 1 }`,
		`export const other = () => 2; export const Hook = async () => 1`,
		`module.exports = () => 1`,
		`exports.handler = () => 1`,
		`exports.__esModule = true; exports.default = () => 1; exports.other = () => 2`,
		`const one = await new Promise((resolve) => setTimeout(resolve, 5000, 1)); export default () => one`,
	} {
		wantResult(t, runSource(t, source, ""), "1")
	}
}

func TestRefusesAtPublish(t *testing.T) {
	for source, want := range map[string]string{
		`export const a = () => 1, b = () => 2`:                   "src/hook.ts exports several functions (a, b)",
		`export default { fetch() {} }`:                           "exports no function: make the handler its default export",
		"type A = 1\nthrow new Error('early')":                    "src/hook.ts:2",
		`await fetch("https://example.com"); export default Date`: "make them in the handler",
		`await new Promise(() => {}); export default Date`:        "top level awaits a promise that can never settle",
	} {
		var refused *executor.RefusedError
		if err := shared.Check(t.Context(), compile(t, source)); !errors.As(err, &refused) || !strings.Contains(refused.Reason, want) {
			t.Errorf("%s: the error is %v, and should say %q", source, err, want)
		}
	}
}

func TestNoRunSeesAnEarlierOne(t *testing.T) {
	program := compile(t, `let count = 0
		export default () => { const seen = [++count, (globalThis as any).left, [].left]
			globalThis.left = Array.prototype.left = 1; setTimeout(() => { throw 1 }); return seen }`)
	for range 5 {
		wantResult(t, execute(t, newRun(program, ""), noHost), "[1,null,null]")
	}
}

func TestRandomnessDiffersBetweenRuns(t *testing.T) {
	for _, source := range []string{
		`export default () => Math.random()`,
		`const { random } = Math; random(); export default () => random()`,
		`export default () => crypto.randomUUID()`,
		`const key = crypto.getRandomValues(new Uint8Array(16)); export default () => key.join()`,
	} {
		program, seen := compile(t, source), map[string]bool{}
		for range 5 {
			seen[string(execute(t, newRun(program, ""), noHost).Result)] = true
		}
		if len(seen) != 5 {
			t.Errorf("%s gave %v", source, seen)
		}
	}
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		body    string
		failure domain.Failure
		detail  string
	}{
		{`while (true) {}`, domain.FailureTimeout, "still running"},
		{`for (;;) try { while (true) {} } catch {}`, domain.FailureTimeout, "still running"},
		{`for (;;) await null`, domain.FailureTimeout, "still running"},
		{`/(a+)+$/.test("a".repeat(99) + "b")`, domain.FailureTimeout, "still running"},
		{`for (const data = new Uint8Array(1 << 24); ; ) crypto.subtle.digest("SHA-512", data)`, domain.FailureTimeout, "still running"},
		{`const s = crypto.subtle, salt = new Uint8Array(1), key = await s.importKey("raw", salt, "PBKDF2", false, ["deriveBits"])
			await s.deriveBits({ name: "PBKDF2", hash: "SHA-512", salt, iterations: 2e9 }, key, 8)`, domain.FailureTimeout, "still running"},
		{`await crypto.subtle.generateKey({ name: "RSA-PSS", hash: "SHA-256", modulusLength: 8192, publicExponent: Uint8Array.of(3) },
			false, ["sign"])`, domain.FailureTimeout, "still running"},
		{`await new Promise(() => setInterval(() => {}, 10))`, domain.FailureTimeout, "still running"},
		{`await new Promise(() => {})`, domain.FailureNeverSettled, "can never settle"},
		{`const f = (): number => f() + 1; f()`, domain.FailureStackOverflow, "src/hook.ts:1"},
		{`const a = { toString: () => "" + a }; "" + a`, domain.FailureStackOverflow, ""},
		{`JSON.parse("[".repeat(1e6))`, domain.FailureStackOverflow, ""},
		{`for (const all = []; ; ) all.push(new Uint8Array(1 << 20))`, domain.FailureOutOfMemory, ""},
		{`for (let list = null; ; ) list = { list, text: "x".repeat(200) }`, domain.FailureOutOfMemory, ""},
		{`for (let text = "x"; ; ) text += text`, domain.FailureOutOfMemory, ""},
		{`return "x".repeat(2 << 20)`, domain.FailureResultTooLarge, "over the limit"},
		{`return { n: 1n }`, domain.FailureInvalidResult, "BigInt"},
		{`const a: any = {}; return (a.a = a)`, domain.FailureInvalidResult, "circular"},
		{`throw { code: 7 }`, domain.FailureException, "{ code: 7 }"},
		{`throw new Proxy({}, { getPrototypeOf() { throw 1 } })`, domain.FailureException, "cannot be shown"},
		{`await new Promise(() => setTimeout(() => { throw new Error("late") }))`, domain.FailureException, "Error: late"},
		{`await new Promise(() => queueMicrotask(() => { throw new Error("job") }))`, domain.FailureException, "Error: job"},
		{`new TextDecoder().decode(new Uint8Array(17 << 20))`, domain.FailureException, "over the limit of 16 MiB"},
		{`new URL("https:\\/\t/" + "@".repeat(2000) + "a")`, domain.FailureException, "1024 bytes of host"},
		{`new URL("https://a").pathname = "?" + "/".repeat(3000)`, domain.FailureException, "2048 slashes"},
		{`for (;;) URL.canParse("https://" + "@".repeat(1000) + "a")`, domain.FailureTimeout, "still running"},
		{`new URL("https://" + "é".repeat(1e5))`, domain.FailureException, "a URL may have 32 KiB"},
	} {
		t.Run(test.body, func(t *testing.T) {
			run := newRun(compile(t, "export default async () => { "+test.body+" }"), "")
			if test.failure == domain.FailureTimeout {
				run.Timeout = 50 * time.Millisecond
			}
			wantFailure(t, execute(t, run, noHost), test.failure, test.detail)
		})
	}
}

func TestTracesNameTheTypeScriptLine(t *testing.T) {
	outcome := runSource(t, `interface Unused {
			gone: true
		}
		function inner(what: string): never {
			throw new RangeError(what)
		}
		export default async function outer() {
			try { inner('logged') } catch (error) { console.error(error) }
			Promise.reject(new Error('forgotten'))
			Promise.reject(new Error('caught')).catch(() => {})
			await null
			inner('thrown')
		}`, "")
	wantFailure(t, outcome, domain.FailureException, "RangeError: thrown\n    at inner (src/hook.ts:5:25)\n    at outer (src/hook.ts:12:")
	logs := string(outcome.Logs)
	for _, want := range []string{"error: RangeError: logged\n    at inner (src/hook.ts:5:", "nothing handled it: Error: forgotten\n    at outer (src/hook.ts:9:"} {
		if !strings.Contains(logs, want) {
			t.Errorf("the logs lack %q:\n%s", want, logs)
		}
	}
	for _, unwanted := range []string{"caught", "thrown", "bundle.js", "hookwell:"} {
		if strings.Contains(logs, unwanted) {
			t.Errorf("the logs have %q:\n%s", unwanted, logs)
		}
	}
}

func TestConsole(t *testing.T) {
	outcome := runSource(t, `export default () => {
		const loop: any = { 'a-b': [1, 'two', null], map: new Map([[1, new Set([2n])]]) }
		loop.loop = loop
		console.log('é', loop, undefined)
		console.warn('%s has %d%%', 'it', 5, new Headers({ A: 'b' }))
		for (let i = 0; i < 1e4; i++) console.log('flood', i)
	}`, "")
	want := `é { "a-b": [ 1, "two", null ], map: Map { 1 => Set [ 2n ] }, loop: [Circular] } undefined` + "\n" +
		`warn: it has 5% Headers { "a" => "b" }` + "\nflood 0\n"
	if !strings.HasPrefix(string(outcome.Logs), want) || len(outcome.Logs) > executor.MaxLogBytes {
		t.Error(describe(outcome))
	}
	wantResult(t, outcome, "null")
}

func TestResponseIsAnHTTPResult(t *testing.T) {
	wantResult(t, runSource(t, `export default () => Response.json({ a: 1 }, { status: 201 })`, ""),
		`{"status":201,"headers":{"content-type":"application/json"},"body":"{\"a\":1}"}`)
}
