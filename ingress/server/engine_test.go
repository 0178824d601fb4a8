package server_test

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
)

func TestAStoredScriptRunsOnWhicheverEngineTheServerHas(t *testing.T) {
	other := buildtest.OtherEngine(t)
	s := servertest.Start(t)
	built, err := build.Files(t.Context(), map[string][]byte{
		"package.json": []byte(`{"name": "app", "exports": {"./a": "./a.ts"}, "kody": {"webhooks": [
			{"name": "a", "export": "./a", "responseMode": "sync", "retainDays": 1}]}}`),
		"a.ts": []byte(`export default ({ request }) => request.json.n + 1`),
	}, build.Options{})
	testkit.OK(t, err)
	hook := s.Mint(s.Publish(control.BuiltFrom(built)).KodyID, "a")
	if e, _ := s.Store.Log.Event(2); bytes.Contains(e.Line, []byte(jsengine.SHA256)) || !bytes.Contains(e.Line, []byte(`"runtime":"javascript"`)) {
		t.Errorf("the package is tied to an engine: %s", e.Line)
	}
	engineOf := func() string {
		if got := hook.Post("", `{"n": 41}`); got.Body != "42" {
			t.Fatalf("got %+v", got)
		}
		e, err := s.Store.Log.Event(s.Store.Log.Durable())
		testkit.OK(t, err)
		return e.Data.(*domain.RunFinished).Engine
	}
	before := engineOf()

	// This is all that differs in a Hookwell that is built with another engine.
	s.Restart()
	s.Deliveries.Engine.Hash = domain.ModuleHash(other)
	s.Deliveries.Engine.Load = func(context.Context) ([]byte, error) { return other, nil }
	if after := engineOf(); before != jsengine.SHA256 || after != domain.ModuleHash(other) {
		t.Errorf("the runs name the engines %s and %s", before, after)
	}
	var verdicts []rerun.Verdict
	testkit.OK(t, api.Rerun.Each(t.Context(), s.Local, control.RerunFilter{}, func(r rerun.Result) error {
		verdicts = append(verdicts, r.Verdict)
		return nil
	}))
	if !slices.Equal(verdicts, []rerun.Verdict{rerun.Same, rerun.Same}) {
		t.Errorf("the reruns are %v", verdicts)
	}
}
