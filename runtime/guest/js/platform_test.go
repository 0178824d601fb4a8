package js_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/bundle"
)

// caught runs each expression of one export, and returns what each throws.
func caught(t *testing.T, imports string, expressions []string) []string {
	source := imports + "\nexport default async () => { for (const work of [() => " + strings.Join(expressions, ", () => ") +
		"]) try { await work(); console.log('nothing') } catch (error) { console.log(error.message) } }"
	outcome := runSource(t, source, "")
	wantResult(t, outcome, "null")
	return strings.Split(strings.TrimSpace(string(outcome.Logs)), "\n")
}

func TestWhatIsNotSupportedNamesItself(t *testing.T) {
	const expose = "`hookwell secret expose K example`"
	cases := [][2]string{
		{`packageStorage().sql`, "packageStorage().sql is not supported"},
		{`packageStorage().set('a', 1, { ttl: 5 })`, `"ttl"`},
		{`packageStorage().list({ reverse: true })`, `"reverse"`},
		{`packageContext.owner`, "packageContext.owner"},
		{`(1).toLocaleString('th')`, "The locale th"},
		{`(1).toLocaleString('ar-EG')`, "The locale ar-EG"},
		{`new Date().toLocaleString('en-u-ca-hebrew')`, `calendar "hebrew"`},
		{`new Date().toLocaleString('en', { dayPeriod: 'long' })`, "dayPeriod"},
		{`new Intl.DateTimeFormat().formatRange(1, 2)`, "formatRange"},
		{`fs.readFileSync('a')`, "fs.readFileSync"},
		{`fs.promises.writeFile('a', '')`, "fs.promises.writeFile"},
		{`new WebSocket('ws://localhost')`, "WebSocket is not supported"},
		{`new Socket()`, "net.Socket"},
		{`spawn('ls')`, "child_process.spawn"},
		{`https.get({ host: 'localhost', cert: 'a' })`, `"cert"`},
		{`process.exit()`, "process.exit"},
		{`zlib.brotliCompressSync('a')`, "Brotli"},
		{`zlib.gunzipSync(Buffer.concat(Array(17).fill(zlib.gzipSync(Buffer.alloc(1 << 20)))))`, "over the limit of 16 MiB"},
		{`node.createHash('whirlpool')`, "whirlpool"},
		{`node.createCipheriv('chacha20', '', '')`, "chacha20"},
		{`node.scryptSync('a', 'b', 1, { N: 1 << 20 })`, "N × r × p"},
		{`fetch('http://localhost', { integrity: 'sha256-a' })`, "integrity"},
		{`node.createHmac('sha256', 'AWS4{{secret:K}}')`, expose},
		{`node.createSign('sha256').sign('{{secret:K}}')`, expose},
		{`node.pbkdf2Sync('{{secret:K}}', '', 1, 1, 'sha1')`, expose},
		{`crypto.subtle.importKey('raw', Buffer.from('{{secret:K}}'), { name: 'HMAC', hash: 'SHA-1' }, false, ['sign'])`, expose},
		{`crypto.subtle.importKey('pkcs8', Buffer.from('{{secret:K}}'), 'Ed25519', false, ['sign'])`, expose},
		{`Buffer.from('{{secret:K}}', 'base64')`, "hookwell secret expose K"},
	}
	var expressions []string
	for _, test := range cases {
		expressions = append(expressions, test[0])
	}
	messages := caught(t, `import { packageStorage, packageContext } from 'kody:runtime'
		import fs from 'fs'; import { Socket } from 'node:net'; import { spawn } from 'child_process'
		import https from 'https'; import zlib from 'zlib'; import * as node from 'node:crypto'`, expressions)
	for i, test := range cases {
		if i >= len(messages) || !strings.Contains(messages[i], test[1]) {
			t.Fatalf("%s should say %q, and the messages from there on are %q", test[0], test[1], messages[min(i, len(messages)):])
		}
	}
}

func TestAPartThatAScriptDoesNotNameIsThereAnyway(t *testing.T) {
	wantResult(t, runSource(t, `const [a, b] = [['In', 'tl'].join(''), ['Bl', 'ob'].join('')]
		export default () => [new globalThis[a].NumberFormat('de').format(1.5), new globalThis[b](['é']).size]`, ""), `["1,5",2]`)
}

func TestABodyIsPassedOnWithNoStreamLibrary(t *testing.T) {
	wantResult(t, runSource(t, `export default async () => {
		const [first, other] = [new Response('é', { status: 201 }), new Response('b')]
		const copy = other.body && other.clone()
		for await (const chunk of other.body) first.headers.set('read', chunk + await copy.text() + other.bodyUsed)
		return new Response(first.body, first)
	}`, ""), `{"status":201,"headers":{"content-type":"text/plain;charset=UTF-8","read":"98btrue"},"body":"é"}`)
	wantFailure(t, runSource(t, `export default () => new Response(new Uint8Array([255]))`, ""), domain.FailureInvalidResult, "UTF-8")
}

func TestAFetchThatNothingAwaitsIsSent(t *testing.T) {
	var mu sync.Mutex
	var got []string
	world := newOutside(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		time.Sleep(20 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		got = append(got, string(body))
	})
	outcome := world.run(t, newRun(compile(t, `import { packageStorage } from 'kody:runtime'
		export default async ({ request: { query: { chat } } }) => {
			const post = (body) => fetch(chat, new Request(chat, { method: 'POST', body }))
			post('first').then(() => packageStorage().set('a', 1)).then(() => post(new Blob(['second'])))
			return 1
		}`), ""))
	wantResult(t, outcome, "1")
	if mu.Lock(); !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("the mock got %q", got)
	}
}

// In a replay no wait is real, and a call that the recording lacks is never answered.
func TestARunStopsWaitingForAFetchThatNothingAwaits(t *testing.T) {
	run := newRun(compile(t, `export default () => 1`), "")
	run.Record = true
	run.Replay = execute(t, run, noHost).Recording
	run.Program = compile(t, `export default () => { fetch('http://localhost/'); return 1 }`)
	outcome := execute(t, run, noHost)
	if wantResult(t, outcome, "1"); !strings.Contains(string(outcome.Logs), "no answer after 10 s, and was cancelled") {
		t.Error(describe(outcome))
	}
}

func TestKeysAndSignaturesAreFreshInEachRunAndTheSameInARerun(t *testing.T) {
	run := newRun(compile(t, `import node from 'node:crypto'
		export default () => {
			const pairs = [['rsa', { modulusLength: 1024 }], ['ec', { namedCurve: 'P-384' }], ['ed25519'], ['x25519']]
				.map((args) => node.generateKeyPairSync(...args))
			const [rsa, ec] = pairs.map((pair) => pair.privateKey), data = Buffer.from('a')
			return [
				...pairs.map((pair) => pair.privateKey.export({ format: 'jwk' }).d), node.randomInt(2 ** 40),
				...[node.sign('sha256', data, { key: rsa, padding: 6 }), node.sign('sha256', data, ec), node.publicEncrypt(rsa, data)]
					.map((bytes) => bytes.toString('hex')),
			]
		}`), "")
	run.Record = true
	first, second := execute(t, run, noHost), execute(t, run, noHost)
	others := strings.Split(string(second.Result), ",")
	for _, value := range strings.Split(string(first.Result), ",") {
		if slices.Contains(others, value) {
			t.Fatalf("two runs share %s: %s", value, describe(first))
		}
	}
	run.Replay = first.Recording
	wantResult(t, execute(t, run, noHost), string(first.Result))
}

// The script is as the first release's bundler wrote it, and uses what kody:runtime had then.
func TestAScriptOfTheFirstReleaseRuns(t *testing.T) {
	script, err := os.ReadFile("testdata/first-release.js")
	testkit.OK(t, err)
	program := domain.Program{Script: domain.ModuleHash(script)}
	shared.add(&build.Package{Blobs: map[string][]byte{program.Script: script}})
	world := newOutside(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "é") })
	for _, wasm := range [][]byte{buildtest.NeedEngine(t), buildtest.OtherEngine(t)} {
		wantResult(t, world.run(t, newRun(onEngine(program, wasm), "")), `["old","function",[195,169],32]`)
	}
}

func TestTracesNameTheLineInALargeBundle(t *testing.T) {
	filler := strings.Repeat("n = n + n * n - n / n + n * n - n / n + n * n - n / n + n * n\n", 24_000)
	outcome := runSource(t, "let n = 1\n"+filler+"export default () => {\n  throw new Error(`${n}`)\n}", "")
	wantFailure(t, outcome, domain.FailureException, "src/hook.ts:24003:")
}

func TestAPackageThatALibraryCanDoWithoutIsMissedOnlyWhenLoaded(t *testing.T) {
	const a = "node_modules/a/"
	program := compileFrom(t, bundle.Memory{
		"hook.js": []byte(`import { plugins } from 'a'
			export default () => Promise.all(plugins.map(async (load) => { try { await load() } catch (error) { return error.code } }))`),
		a + "package.json": []byte(`{"peerDependenciesMeta":{"@b/c.js":{"optional":true}}}`),
		a + "index.js":     []byte(`export const plugins = [() => require('d'), () => require('d'), () => import('./tracing.js')]`),
		a + "tracing.js":   []byte(`import { trace } from '@b/c.js'; export default trace`),
	}, "hook.js")
	wantResult(t, execute(t, newRun(program, ""), noHost), `["MODULE_NOT_FOUND","MODULE_NOT_FOUND","MODULE_NOT_FOUND"]`)
}
