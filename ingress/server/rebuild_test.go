package server_test

import (
	"bytes"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func tamper(t *testing.T, store *eventstore.Store, change func(kv.Batch)) {
	testkit.OK(t, store.Submit(func(tx *eventstore.Tx) error {
		change(tx.Rows())
		return nil
	}))
}

func TestRebuildMendsARunningServer(t *testing.T) {
	s := servertest.Start(t)
	busyDay(s)
	hook := s.NewHook("")
	want := projectedRows(t, s)
	mints := kv.CatalogTable.Key().Text("row", "mint")
	tamper(t, s.Store, func(rows kv.Batch) {
		rows.DeleteRange(mints, mints.End())
		rows.DeleteRange(kv.LedgerTable.Key(), kv.LedgerTable.Key().End())
		rows.Set(kv.HistoryTable.Key().Text("stray"), nil)
	})
	s.Restart()
	if got := hook.Post("", ""); got.Status != http.StatusNotFound {
		t.Fatalf("the damage does not show: %+v", got)
	}
	for _, p := range servertest.Do(s, api.Rebuild, control.RebuildOptions{}).Projections {
		if (p.Mended > 0) != (p.Name != "ratestate") {
			t.Errorf("%+v", p)
		}
	}
	if got := projectedRows(t, s); !maps.Equal(got, want) {
		t.Errorf("want:\n%q\ngot:\n%q", want, got)
	}
	if got := hook.Post("", ""); got.Status != http.StatusAccepted {
		t.Errorf("ingress or the writer still goes by the damaged catalog: %+v", got)
	}
}

func TestRebuildDoesNotHideAChangedEvent(t *testing.T) {
	s := servertest.Start(t)
	testkit.OK(t, s.Projections.CatchUp(t.Context()))
	first, err := s.Store.Log.Event(1)
	testkit.OK(t, err)
	tamper(t, s.Store, func(rows kv.Batch) {
		rows.Set(kv.LogTable.Key().Number(1), bytes.Replace(first.Line, []byte(`"me"`), []byte(`"he"`), 1))
	})
	if _, err := api.Rebuild.Call(t.Context(), s.Local, control.RebuildOptions{}); err == nil || !strings.Contains(err.Error(), "event 1 is not the one") {
		t.Errorf("got %v", err)
	}
}

// otherVersion writes a projection's rows as another Hookwell would.
type otherVersion struct{ eventstore.Projection }

func (o otherVersion) Version() uint64 { return o.Projection.Version() + 1 }

func TestAProjectionOfAnotherVersionIsRebuiltAtStart(t *testing.T) {
	s := servertest.Start(t)
	busyDay(s)
	want := projectedRows(t, s)
	testkit.OK(t, s.Store.WriteProjection(otherVersion{s.Projections.Catalog}, s.Store.Log.Durable(), func(rows kv.Batch) error {
		rows.Set(kv.CatalogTable.Key().Text("row", "package", "pkg_1"), []byte("of another form"))
		return nil
	}))
	s.Restart()
	if got := projectedRows(t, s); !maps.Equal(got, want) {
		t.Errorf("want:\n%q\ngot:\n%q", want, got)
	}
}
