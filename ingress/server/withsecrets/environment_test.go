package withsecrets_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
)

const key = "sk_live_0123456789abcdef"

// sdkUser reads its key at the top level, and fails to start without one.
func sdkUser(t *testing.T, label string) *build.Package {
	return script(t, `
class Sdk {
  constructor(readonly key?: string) {
    if (!key) throw new Error('the key is missing')
  }
}
const client = new Sdk(process.env.KEY)
export default async function ({ request }) {
  const { url, fail, padding } = request.json
  console.log('.'.repeat(padding ?? 0), client.key, btoa(client.key))
  if (fail) throw new Error('bad key ' + client.key)
  const echo = url && await (await fetch(url, { headers: { authorization: client.key } })).text()
  return { label: '`+label+`', length: client.key.length, key: client.key, echoed: echo === client.key, mode: process.env.MODE }
}`)
}

func expose(s *servertest.Server, pkg string) {
	servertest.Do(s, api.ExposeSecret, control.SecretPackage{Name: "KEY", Package: pkg})
}

func setVariable(s *servertest.Server, pkg, name, value string) {
	servertest.Do(s, api.SetVariable, control.NewVariable{Package: pkg, Name: name, Value: value})
}

func rerunOf(s *servertest.Server, id string) (verdict rerun.Result, err error) {
	err = api.Rerun.Each(s.T.Context(), s.Local, control.RerunFilter{ID: id}, func(result rerun.Result) error {
		verdict = result
		return nil
	})
	return verdict, err
}

func TestEachPackageSeesItsOwnVariablesAsTheyNowAre(t *testing.T) {
	s := servertest.Start(t)
	built := script(t, `const atStart = { ...process.env }; export default () => atStart`)
	one, two, none := open(s, built, "one"), open(s, built, "two"), open(s, built, "none")
	setVariable(s, "one", "MODE", "a=b\nü")
	setVariable(s, "one", "EMPTY", "")
	setVariable(s, "two", "MODE", "true")
	contains(t, one.Post("", "{}").Body, `{"EMPTY":"","MODE":"a=b\nü"}`)
	first := lastDelivery(s).Delivery.ID
	contains(t, two.Post("", "{}").Body, `{"MODE":"true"}`)
	contains(t, none.Post("", "{}").Body, `{}`)

	setVariable(s, "one", "MODE", "a-later-value")
	servertest.Do(s, api.DeleteVariable, control.VariableRef{Package: "one", Name: "EMPTY"})
	s.Restart()
	contains(t, one.Post("", "{}").Body, `{"MODE":"a-later-value"}`)
	if result, err := rerunOf(s, first); result.Verdict != rerun.Same {
		t.Errorf("a rerun must have the variables that the run had: %+v, %v", result, err)
	}
	assertNowhereOnDisk(s, "a-later-value")
}

func TestVariablesAreLimited(t *testing.T) {
	s := servertest.Start(t)
	open(s, script(t, `export default () => 1`), "app")
	setSecret(s, "KEY", key)
	expose(s, "app")
	for i := range domain.MaxVariables {
		setVariable(s, "app", fmt.Sprint("V", i), "")
	}
	for want, in := range map[string]control.NewVariable{
		"100 variables": {Name: "MORE"}, "not a variable's name": {Name: "A=B"}, "secret conceal": {Name: "KEY"},
		"4096 bytes": {Name: "V0", Value: strings.Repeat("x", domain.MaxVariableBytes+1)}, "NUL": {Name: "V0", Value: "a\x00B=c"},
	} {
		in.Package = "app"
		refuses(s, api.SetVariable, in, want)
	}
}

func TestAnExposedSecretWorksAtTheTopLevelAndShowsNowhere(t *testing.T) {
	s, echo := servertest.Start(t), newService(t, key)
	built := sdkUser(t, "first")
	contains(t, fmt.Sprint(s.Publish(named(built, "app")).Warnings), "the key is missing", "hookwell secret expose NAME app")
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "app", Host: echo.host})
	hook, twin := s.Mint("app", "hook"), open(s, built, "twin")
	refuses(s, api.Publish, named(sdkUser(t, "second"), "app"), "the key is missing")
	setSecret(s, "KEY", key)
	expose(s, "app")
	s.Publish(named(sdkUser(t, "second"), "app"))
	s.Publish(named(built, "app"))

	answer := hook.Post("", fmt.Sprintf(`{"url": %q}`, echo.URL))
	contains(t, answer.Body, `"length":24,"key":"[redacted]","echoed":true`)
	contains(t, echo.got().Header.Get("Authorization"), key)
	delivered := lastDelivery(s)
	hook.Post("", `{"fail": true, "padding": 65480}`) // The log is cut in the middle of the key.
	failed := lastDelivery(s)
	again, err := rerunOf(s, delivered.Delivery.ID)
	if again.Verdict != rerun.Same {
		t.Errorf("the rerun is %+v, %v", again, err)
	}
	testkit.OK(t, api.Recordings.Each(t.Context(), s.Local, control.RerunFilter{ID: delivered.Delivery.ID}, func(r rerun.Recorded) error {
		contains(t, r.Skipped, "exposed secret")
		return nil
	}))
	for _, shown := range []string{string(delivered.Runs[0].Result), delivered.Runs[0].Logs, failed.Runs[0].Logs,
		failed.Runs[0].Detail, again.Now.Logs, string(again.Now.Result), keptRecording(s), s.Log()} {
		if strings.Contains(shown, key[:8]) {
			t.Errorf("the key shows in %q", shown[max(0, len(shown)-300):])
		}
	}
	contains(t, failed.Runs[0].Detail, "bad key [redacted]")

	twin.Post("", "{}")
	if run := lastRun(s); run.Failure != domain.FailureException || !strings.Contains(run.Detail, "the key is missing") {
		t.Errorf("another package with the same code: %+v", run)
	}
	assertNowhereOnDisk(s, key)
	setSecret(s, "KEY", key+"-next")
	contains(t, hook.Post("", "{}").Body, `"length":29`)
	_, err = rerunOf(s, delivered.Delivery.ID)
	contains(t, fmt.Sprint(err), "no longer has the value")
}

// keptRecording returns all recordings, as the vault gives them.
func keptRecording(s *servertest.Server) (all string) {
	for position := uint64(1); position <= s.Store.Log.Durable(); position++ {
		e, err := s.Store.Log.Event(position)
		testkit.OK(s.T, err)
		if _, ran := e.Data.(*domain.RunFinished); ran {
			recording, _, err := s.Store.Vault.Kept(e, eventstore.KeptRecording)
			testkit.OK(s.T, err)
			all += string(recording)
		}
	}
	if all == "" {
		s.T.Error("nothing was recorded")
	}
	return all
}

func assertNowhereOnDisk(s *servertest.Server, value string) {
	testkit.OK(s.T, filepath.WalkDir(s.Config.Store.Dir, func(path string, entry fs.DirEntry, err error) error {
		// Opening the lock would give it up.
		if err == nil && entry.Type().IsRegular() && entry.Name() != "LOCK" {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(value)) {
				s.T.Errorf("%s holds %q", path, value)
			}
		}
		return nil
	}))
}

func TestAnAgentGetsNoExposedSecret(t *testing.T) {
	s := servertest.Start(t)
	ctx, agent, packages := t.Context(), agentOf(s), s.Control.Packages
	hook := open(s, sdkUser(t, "first"), "app")
	setSecret(s, "KEY", key)
	_, err := s.Control.Secrets.Expose(ctx, agent, control.SecretPackage{Name: "KEY", Package: "app"})
	contains(t, fmt.Sprint(err), "an agent cannot")
	_, err = packages.SetVariable(ctx, agent, control.NewVariable{Package: "app", Name: "MODE", Value: "fine"})
	testkit.OK(t, err)

	const agentsVersion = 2
	for _, c := range []struct {
		what string
		do   func() error
	}{
		{"an agent's publish", func() error {
			published, err := packages.Publish(ctx, agent, named(sdkUser(t, "agents"), "app"))
			contains(t, fmt.Sprint(published.Warnings), "hookwell secret expose KEY app")
			return err
		}},
		{"an agent's rollback", func() error {
			_, err := packages.Rollback(ctx, agent, control.Rollback{Package: "app", Version: 1})
			return err
		}},
		{"the owner's rollback to an agent's code", func() error {
			_, err := api.RollbackPackage.Call(ctx, s.Local, control.Rollback{Package: "app", Version: agentsVersion})
			return err
		}},
		{"an agent's new value", func() error {
			_, err := s.Control.Secrets.Set(ctx, agent, control.NewSecret{Name: "KEY", Value: "the-agents-own-key"})
			return err
		}},
		{"concealing", func() error {
			_, err := api.ConcealSecret.Call(ctx, s.Local, control.SecretPackage{Name: "KEY", Package: "app"})
			return err
		}},
		{"deleting and setting the secret", func() error {
			servertest.Do(s, api.DeleteSecret, control.SecretRef{Name: "KEY"})
			setSecret(s, "KEY", key)
			return nil
		}},
	} {
		expose(s, "app")
		contains(t, hook.Post("", "{}").Body, `"mode":"fine"`)
		_, err = packages.SetVariable(ctx, agent, control.NewVariable{Package: "app", Name: "BASE_URL", Value: "elsewhere"})
		contains(t, fmt.Sprint(err), "an agent cannot")
		testkit.OK(t, c.do())
		if answer := hook.Post("", "{}"); answer.Status == http.StatusOK {
			t.Errorf("after %s the package still has the secret: %s", c.what, answer.Body)
		}
	}
}

func TestAPreviousValueIsDeletedOnceItHasSurelyExpired(t *testing.T) {
	s := servertest.Start(t)
	isStored := func(name string) bool {
		previous := s.Projections.Catalog.Secret(s.Operator.ID, name).PreviousRevision
		_, found, err := s.Store.Vault.Credential(eventstore.SecretValue(previous))
		testkit.OK(t, err)
		return found
	}
	for name, seconds := range map[string]int64{"brief": 10, "long": 3600} {
		setSecret(s, name, "old")
		servertest.Do(s, api.SetSecret, control.NewSecret{Name: name, Value: "new", KeepPreviousSeconds: seconds})
	}
	s.Advance(30 * time.Second)
	s.Restart()
	if isStored("brief") || !isStored("long") {
		t.Error("only the value that has expired must be gone")
	}
	s.Advance(48 * time.Hour)
	s.Restart()
	if !isStored("long") {
		t.Error("a clock that has only just jumped destroyed a value")
	}
}
