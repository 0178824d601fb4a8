package mcp_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestExecuteAppliesAHandle(t *testing.T) {
	buildtest.NeedEngine(t)
	s, hub := servertest.StartWithGitHub(t)
	s.ConnectGitHub(hub, "me")
	hook := s.NewHook("")
	applied := connect(t, s.Local).Call("execute", object{"params": object{"handle": hook.Handle}, "code": `await kody.webhooks.webhookUrlApply({
	handle,
	destination: {
		type: 'github',
		owner: 'acme',
		repo: 'api',
		events: ['push', 'pull_request'],
		integration: 'github',
	},
})`})
	if hooks := hub.Hooks(); !applied.Get("ok").Bool() || len(hooks) != 1 || hooks[0].Config.URL != hook.URL || len(hooks[0].Events) != 2 {
		t.Errorf("%s left %+v", applied, hooks)
	}
}

func TestExecuteGivesBackWhatTheCodeReturns(t *testing.T) {
	buildtest.NeedEngine(t)
	client := connect(t, servertest.Start(t).Local)
	for code, want := range map[string]string{
		`return { a: 1 }`:             `{"a":1}`,
		`[1, 2]`:                      `{"result":[1,2]}`,
		`globalThis.kept = 1; return`: `{"result":null}`,
		`typeof kept`:                 `{"result":"undefined"}`,
		`export default async () => (await kody.packageList()).packages.length`:                             `{"result":0}`,
		`try { await kody.webhookList({ kodyId: 'x' }) } catch (e) { return /no package/.test(e.message) }`: `{"result":true}`,
	} {
		if got := client.Call("execute", object{"code": code}).Raw; got != want {
			t.Errorf("%s gave %s", code, got)
		}
	}
	if got := client.Try("execute", object{"code": "console.log('seen')\nthrow new Error('thrown')"}).Raw; !strings.Contains(got, "seen") || !strings.Contains(got, "snippet.js:2") {
		t.Errorf("a failure is shown as %s", got)
	}
}

func TestExecuteHasOnlyTheToolsAndIsBounded(t *testing.T) {
	buildtest.NeedEngine(t)
	s, hub := servertest.StartWithGitHub(t)
	client := connect(t, s.Local)
	for code, want := range map[string]string{
		` `:                                 "must hold",
		`return (`:                          "snippet.js:",
		`await fetch('` + hub.API + `')`:    "no fetch",
		`await kody.execute({ code: '1' })`: `no tool "execute"`,
		`await kody.webhookUrlReveal({})`:   "no tool",
		`for (;;) await kody.secretList()`:  "200 calls",
		`'x'.repeat(2 << 20)`:               "result",
		strings.Repeat("[", 250_000):        "nested too deeply",
		strings.Repeat(" ", 300_000) + "1":  "over the limit",
		`import { packageStorage } from 'kody:runtime'; await packageStorage().get('a')`: "no storage",
	} {
		client.Refused(want, "execute", object{"code": code})
	}
	if len(hub.Requests()) > 0 {
		t.Errorf("the code reached %v", hub.Requests())
	}
	hurried := connect(t, servertest.Start(t, func(c *server.Config) { c.RunTimeout = 100 * time.Millisecond }).Local)
	hurried.Refused("timeout", "execute", object{"code": `for (;;) {}`})
}

func TestExecuteLeavesNothingBehind(t *testing.T) {
	buildtest.NeedEngine(t)
	s := servertest.Start(t, func(c *server.Config) { c.Executor = nil })
	client := connect(t, s.Local)
	files := func() (paths []string) {
		testkit.OK(t, fs.WalkDir(os.DirFS(s.Config.Store.Dir), ".", func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		return paths
	}
	client.Call("execute", object{"code": "1"}) // The engine is compiled, once for all.
	before, logged := files(), s.Store.Log.Durable()
	client.Call("execute", object{"code": "2"})
	if after := files(); !slices.Equal(before, after) || s.Store.Log.Durable() != logged {
		t.Errorf("the data directory went from %v to %v", before, after)
	}
	snippet, err := build.Snippet("2", build.Options{})
	testkit.OK(t, err)
	for hash := range snippet.Blobs {
		if _, err := s.Store.Modules.Get(hash); err == nil {
			t.Errorf("the server still has %s", hash)
		}
	}
}
