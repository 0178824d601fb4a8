package server_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
)

// everythingInTypeScript does what the Go probe's "everything" does.
const everythingInTypeScript = `
import { packageStorage } from 'kody:runtime'
export default async function ({ urls }: { urls: string[] }) {
  const count = ((await packageStorage().get<number>('count')) ?? 0) + 1
  await packageStorage().set('count', count)
  const order: string[] = []
  await Promise.all(urls.map(async (url) => order.push(await (await fetch(url)).text())))
  await new Promise((resolve) => setTimeout(resolve, 1))
  return { now: Date.now(), random: [Math.random(), crypto.randomUUID()], count, order, label: 'first' }
}`

func keeping(built *build.Package, target string, days int) control.Built {
	kept := control.BuiltFrom(built)
	kept.Manifest = fmt.Appendf(nil, `{"name": "@test/example", "exports": {"./hook": %q}, "kody": {"webhooks": [
		{"name": "hook", "export": "./hook", "responseMode": "sync", "inputMode": "params", "retainDays": %d}]}}`, target, days)
	return kept
}

// jitteryMock answers each request with new text after a random wait, and counts them.
func jitteryMock(t *testing.T) (*httptest.Server, *atomic.Int64) {
	var requests atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := requests.Add(1)
		time.Sleep(rand.N(5 * time.Millisecond))
		fmt.Fprint(w, r.URL.Path, number)
	}))
	t.Cleanup(mock.Close)
	return mock, &requests
}

// recordThree publishes a package, and has it run three deliveries that fetch from the mock.
func recordThree(s *servertest.Server, built control.Built, mock *httptest.Server) (answers []string) {
	s.Publish(built)
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "example", Host: mock.URL})
	hook := s.Mint("example", "hook")
	for range 3 {
		answer := hook.Post("", fmt.Sprintf(`{"do": "everything", "text": "count", "urls": ["%s/a", "%[1]s/b", "%[1]s/a", "%[1]s/c"]}`, mock.URL))
		if answer.Status != http.StatusOK {
			s.T.Fatalf("%+v: %+v", answer, runsOf(s, newest(s).ID))
		}
		answers = append(answers, answer.Body)
	}
	return answers
}

func rerunsOf(s *servertest.Server, filter control.RerunFilter) (results []rerun.Result, err error) {
	err = api.Rerun.Each(s.T.Context(), s.Local, filter, func(result rerun.Result) error {
		results = append(results, result)
		return nil
	})
	return results, err
}

func TestARerunIsTheSameAfterARestartAndOnACopy(t *testing.T) {
	for language, built := range map[string]func(*testing.T) control.Built{
		"Go": func(t *testing.T) control.Built {
			probe, err := build.Dir(t.Context(), testkit.Path("testdata", "guests", "probe"), build.Options{})
			testkit.OK(t, err)
			return keeping(probe, "./main.go", 7)
		},
		"TypeScript": func(t *testing.T) control.Built {
			script, _ := buildtest.TypeScript(t, everythingInTypeScript)
			return keeping(script, "./src/hook.ts", 7)
		},
	} {
		t.Run(language, func(t *testing.T) {
			pkg := built(t)
			mock, requests := jitteryMock(t)
			// Each start has a sandbox of its own, so that no snapshot outlives it.
			s := servertest.Start(t, func(c *server.Config) { c.Executor = nil })
			answers := recordThree(s, pkg, mock)
			s.Stop()
			copied := t.TempDir()
			testkit.OK(t, os.CopyFS(copied, os.DirFS(s.Config.Store.Dir)))
			s.Resume()
			for _, on := range []*servertest.Server{s, servertest.Start(t, func(c *server.Config) { c.Store.Dir = copied })} {
				events := on.Store.Log.Durable()
				results, err := rerunsOf(on, control.RerunFilter{})
				if testkit.OK(t, err); len(results) != len(answers) || on.Store.Log.Durable() != events {
					t.Fatalf("%d results, and %d new events", len(results), on.Store.Log.Durable()-events)
				}
				for i, result := range results {
					if result.Verdict != rerun.Same || string(result.Now.Result) != answers[i] {
						t.Errorf("%s: %v\nwas %s\nnow %s", result.Verdict, result.Differences, answers[i], result.Now.Result)
					}
				}
			}
			if requests.Load() != 12 {
				t.Errorf("the mock saw %d requests, and the three runs made 12", requests.Load())
			}
		})
	}
}

func TestNewCodeRunsOnOldDeliveries(t *testing.T) {
	script, _ := buildtest.TypeScript(t, everythingInTypeScript)
	mock, requests := jitteryMock(t)
	s := servertest.Start(t)
	recordThree(s, keeping(script, "./src/hook.ts", 120), mock)
	s.Advance(100 * 24 * time.Hour) // the results have expired, and the recordings have not
	for _, c := range []struct {
		old, new   string
		verdict    rerun.Verdict
		difference string
	}{
		{"count, order, label: 'first'", "label: 'first', order, count", rerun.Same, ""},
		{"'first'", "'second'", rerun.Different, `result/label: was "first", now "second"`},
		{"await packageStorage().set('count', count)", "", rerun.Different, "left out 1 of the recorded run's host calls"},
		{"return {", "throw new Error('oops'); return {", rerun.Different, "it succeeded, and now it failed with exception"},
		{"fetch(url)", "fetch(url + '/other')", rerun.Diverged, "/other"},
	} {
		changed, _ := buildtest.TypeScript(t, strings.Replace(everythingInTypeScript, c.old, c.new, 1))
		changed.Manifest.Webhooks[0].InputMode = "params"
		candidate, err := rerun.NewCandidate(changed, nil)
		testkit.OK(t, err)
		count := 0
		err = api.Recordings.Each(t.Context(), s.Local, control.RerunFilter{}, func(recorded rerun.Recorded) error {
			result, err := candidate.Rerun(t.Context(), recorded)
			if count++; result.Verdict != c.verdict || !strings.Contains(strings.Join(result.Differences, "\n"), c.difference) {
				t.Errorf("with %q: %s, %q", c.new, result.Verdict, result.Differences)
			}
			return err
		})
		candidate.Close()
		if testkit.OK(t, err); count != 3 || requests.Load() != 12 {
			t.Errorf("%d reruns, and %d requests", count, requests.Load())
		}
	}
}

func TestARerunSaysWhyItCannotBe(t *testing.T) {
	s := servertest.Start(t)
	refusal := func(id, want string) {
		t.Helper()
		if _, err := rerunsOf(s, control.RerunFilter{ID: id}); domain.CodeOf(err) != domain.CodeConflict || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s.NewHook(`"responseMode": "sync"`).Post("", "")
	refusal(newest(s).ID, `set "retainDays"`)
	kept := s.NewHook(`"responseMode": "sync", "retainDays": 1`)
	kept.Post("?do=fail", "", "Idempotency-Key", "k")
	failed := newest(s).ID
	kept.Post("?do=fail", "", "Idempotency-Key", "k")
	refusal(newest(s).ID, "never ran")
	results, err := rerunsOf(s, control.RerunFilter{})
	if testkit.OK(t, err); len(results) != 2 || results[0].Verdict != rerun.Skipped || results[1].Verdict != rerun.Same || results[1].Now.Failure != domain.FailureExit {
		t.Errorf("%+v", results)
	}
	s.Advance(25 * time.Hour)
	refusal(failed, "has expired")
}

func TestARecordingHoldsNoSecretsValue(t *testing.T) {
	const secret = "a-value-that-no-guest-may-see"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "echo ", r.Header.Get("X-Key")) }))
	defer echo.Close()
	script, _ := buildtest.TypeScript(t, `export default async ({ urls }) => (await fetch(urls[0], { headers: { 'x-key': '{{secret:key}}' } })).text()`)
	s := servertest.Start(t)
	s.Publish(keeping(script, "./src/hook.ts", 1))
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "key", Value: secret})
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "key", Host: echo.URL, Packages: []string{"example"}})
	recordThree(s, keeping(script, "./src/hook.ts", 1), echo)
	testkit.OK(t, api.Recordings.Each(t.Context(), s.Local, control.RerunFilter{ID: newest(s).ID}, func(recorded rerun.Recorded) error {
		if !bytes.Contains(recorded.Recording, []byte("echo ")) || bytes.Contains(recorded.Recording, []byte(secret)) {
			t.Errorf("the recording is %q", recorded.Recording)
		}
		return nil
	}))
}
