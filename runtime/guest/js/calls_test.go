package js_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/engine"
	"github.com/hookwell/hookwell/runtime/guest/js"
	"github.com/hookwell/hookwell/runtime/hostcall/hostcalltest"
)

const chatToken = "chat-token-0123456789"

// outside is real storage and fetch, with one mock that a package may call and send chatToken to.
type outside struct {
	calls *hostcalltest.Calls
	url   string
}

func newOutside(t *testing.T, mock http.HandlerFunc) outside {
	server, calls := httptest.NewServer(mock), hostcalltest.New(t)
	t.Cleanup(server.Close)
	return outside{calls, server.URL}
}

func (outside) Name() string      { return "example" }
func (o outside) Hosts() []string { return []string{strings.TrimPrefix(o.url, "http://")} }
func (o outside) Secret(name string) ([]byte, uint64, domain.Approvals, bool) {
	approval := domain.Approval{Host: o.Hosts()[0], Places: []domain.Place{domain.InHeaders}}
	return []byte(chatToken), 1, domain.Approvals{approval}, name == "chatToken"
}

func (o outside) run(t *testing.T, run *executor.Run) executor.Outcome {
	t.Helper()
	run.Input.Head = fmt.Appendf(nil, `{"webhook":{},"request":{"query":{"chat":%q}}}`, o.url)
	outcome, _, err := o.calls.Run(t.Context(), shared, run, o)
	testkit.OK(t, err)
	return outcome
}

func TestStripeEventWithNpmPackages(t *testing.T) {
	_, program := compileDir(t, buildtest.WithNpm(t, "stripe-notify", "zod", "date-fns", "lodash-es"))
	posted := make(chan string, 2)
	world := newOutside(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- r.Header.Get("Authorization") + " " + string(body)
		fmt.Fprintf(w, `{"echo":%q}`, r.Header.Get("Authorization"))
	})
	const event = `{"id":"evt_1","type":"invoice.paid","created":1767323045,"data":{"object":{"customer_email":"a@example.com",
		"hosted_invoice_url":"https://invoice.example.com/i/1","lines":{"data":[{"amount":1200},{"amount":34}]}}}}`
	for count := 1; count <= 2; count++ {
		outcome := world.run(t, newRun(program, event))
		result := string(outcome.Result)
		if !strings.HasPrefix(result, fmt.Sprintf(`{"count":%d,"chat":{"echo":"Bearer `, count)) || strings.Contains(result, chatToken) {
			t.Fatal(describe(outcome))
		}
		want := fmt.Sprintf(`Bearer %s {"text":"Invoice Paid #%d: 1234 from a@example.com on 2 January 2026"}`, chatToken, count)
		if got := <-posted; got != want {
			t.Errorf("the chat API got %s", got)
		}
	}
	invalid := world.run(t, newRun(program, strings.Replace(event, "a@example.com", "nobody", 1)))
	wantFailure(t, invalid, domain.FailureException, "customer_email")
	wantFailure(t, invalid, domain.FailureException, "src/invoice-paid.ts:20:")
}

func TestStorage(t *testing.T) {
	program := compile(t, `import { packageStorage, packageContext } from 'kody:runtime'
		const storage = packageStorage(), { kodyId } = packageContext
		export default async ({ request }) => {
			if (request.body === 'read') return storage.list()
			storage.set('a/1', { é: [1] }); storage.set('a/2', null); storage.set('b', 2)
			const seen = [await storage.get('a/1'), await storage.get('none'), await storage.list({ prefix: 'a/', limit: 1 }),
				await storage.delete('b'), await storage.delete('b'), await storage.set('k'.repeat(600), 1).catch((e) => e.name),
				kodyId, packageContext.packageId]
			storage.set('unawaited/1', 1); storage.set('unawaited/2', 1)
			return seen
		}`)
	world := newOutside(t, nil)
	wantResult(t, world.run(t, newRun(program, "")), `[{"é":[1]},null,{"keys":["a/1"],"more":true},true,false,"Error","example","pkg_1"]`)
	wantResult(t, world.run(t, newRun(program, "read")), `{"keys":["a/1","a/2","unawaited/1","unawaited/2"],"more":false}`)
}

func TestFetch(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	world := newOutside(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/together":
			together.Done()
			together.Wait()
		case "/never":
			<-r.Context().Done()
		case "/moved":
			http.Redirect(w, r, "/echo", http.StatusFound)
		default:
			w.Header().Set("X-Method", r.Method)
			_, _ = io.Copy(w, r.Body)
		}
	})
	program := compile(t, `export default async ({ request: { query: { chat } } }) => {
		const echo = await fetch(chat + '/echo', { method: 'put', body: new Uint8Array([0, 255]) })
		const moved = await fetch(chat + '/moved')
		return [
			echo.headers.get('x-method'), [...(await echo.bytes())], echo.redirected, echo.statusText, moved.redirected, new URL(moved.url).pathname,
			(await fetch(chat + '/moved', { redirect: 'manual' })).status,
			await Promise.all([1, 2, 3].map(async () => (await fetch(chat + '/together')).ok)),
			await fetch(chat + '/never', { signal: AbortSignal.timeout(10) }).catch((e) => e.name),
			await fetch(chat, { method: 'POST', body: new Uint8Array(9 << 20) }).catch((e) => e.message),
		]
	}`)
	wantResult(t, world.run(t, newRun(program, "")),
		`["PUT",[0,255],false,"OK",true,"/echo",302,[true,true,true],"TimeoutError","the request is over the limit of 8 MiB"]`)
}

func TestRefusedCallNamesTheCaller(t *testing.T) {
	outcome := runSource(t, "export default async function post() {\n await fetch('https://example.com')\n}", "")
	wantFailure(t, outcome, domain.FailureException, "TypeError: fetch is not granted\n    at post (src/hook.ts:2:")
}

func TestRerunOnAnotherEngineGivesTheSameResult(t *testing.T) {
	world := newOutside(t, func(w http.ResponseWriter, r *http.Request) {
		wait, _ := time.ParseDuration(r.URL.Query().Get("wait"))
		time.Sleep(wait)
		fmt.Fprint(w, time.Now().UnixNano())
	})
	run := newRun(compile(t, `import { packageStorage } from 'kody:runtime'
		const early = [Math.random(), Date.now()]
		export default async ({ request }) => {
			const order = [early, request.json.ref, Date.now(), Math.random(), crypto.randomUUID()]
			const ticks = setInterval(() => order.push(performance.now()), 3)
			await packageStorage().set('a', Math.random())
			await Promise.all([20, 1, 10].map(async (ms) => order.push(ms, await (await fetch(request.query.chat + '?wait=' + ms + 'ms')).text())))
			clearInterval(ticks)
			return [order, await packageStorage().get('a'), new Date()]
		}`), string(pushPayload(t)))
	run.Record = true
	first := world.run(t, run)
	if first.Failure != "" {
		t.Fatal(describe(first))
	}
	restarted, err := engine.New(engine.Config{Modules: shared, Script: js.New()})
	testkit.OK(t, err)
	defer restarted.Close()
	run.Record, run.Replay = false, first.Recording
	again, err := restarted.Execute(t.Context(), run, hostFunc(func(_ context.Context, call executor.Call) executor.Reply {
		t.Errorf("the rerun called %s", call.Op)
		return executor.Reply{}
	}))
	testkit.OK(t, err)
	wantResult(t, again, string(first.Result))
}

func runSnippet(t *testing.T, code string) executor.Outcome {
	t.Helper()
	pkg, err := build.Snippet(code, build.Options{})
	testkit.OK(t, err)
	shared.add(pkg)
	run := newRun(pkg.Programs[build.SnippetExport], `{"handle":"whh_1"}`)
	run.Input.Params = true
	return execute(t, run, func(_ context.Context, call executor.Call) executor.Reply {
		if strings.Contains(string(call.Args), "unknown") {
			return executor.Reply{Error: "there is no such tool"}
		}
		return executor.Reply{Body: fmt.Appendf(nil, `[%q,%s,%s]`, call.Op, call.Args, call.Body)}
	})
}

func TestSnippets(t *testing.T) {
	buildtest.NeedEngine(t)
	const listed = `["tool",{"name":"webhookList"},{}]`
	for code, want := range map[string]string{
		"await kody.webhooks.webhookUrlApply({\n\thandle,\n\tdestination: {\n\t\ttype: 'github',\n\t},\n})": `["tool",{"name":"webhookUrlApply"},{"handle":"whh_1","destination":{"type":"github"}}]`,
		"kody.webhookList()": listed,
		"const all = await kody.webhookList()\nall // done":                                  listed,
		"if (handle) return await kody.webhookList(); 2":                                     listed,
		"export default await kody.webhookList()":                                            listed,
		"import { kody } from 'kody:runtime'\nexport default async () => kody.webhookList()": listed,
		"async () => await kody.webhookList()":                                               listed,
		"export default (variables) => variables.handle":                                     `"whh_1"`,
		"const handle = 'mine'; [1].map(() => { return handle })":                            `["mine"]`,
		"await kody.unknown().catch((error) => error.message)":                               `"there is no such tool"`,
		"": "null",
	} {
		wantResult(t, runSnippet(t, code), want)
	}
	for _, code := range []string{"1\nhandle.a.b", "1\nreturn handle.a.b", "1\nexport default handle.a.b"} {
		wantFailure(t, runSnippet(t, code), domain.FailureException, "snippet.js:2:")
	}
	if _, err := build.Snippet("1\nreturn (;", build.Options{}); err == nil || !strings.Contains(err.Error(), "snippet.js:2:9") {
		t.Errorf("the error is %v", err)
	}
}
