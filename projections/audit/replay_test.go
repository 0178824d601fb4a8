package audit_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/ledger"
	"github.com/hookwell/hookwell/projections/logtest"
)

func TestAMadeUpLogKeepsEveryRule(t *testing.T) {
	for seed, span := range []time.Duration{time.Second, time.Hour, 400 * 24 * time.Hour} {
		f := openAt(t, t.TempDir())
		testkit.OK(t, f.store.Fill(logtest.Plan{Seed: uint64(seed), Deliveries: 6000, Packages: 1, Span: span, End: epoch}))
		f.checkpoint()
		live, err := f.replayLive()
		testkit.OK(t, err)
		exported, err := f.replayExport(f.export(1), time.Time{})
		testkit.OK(t, err)
		if !live.OK || !exported.OK || live.Events != f.store.Log.Durable() || exported.Deliveries != live.Deliveries || live.Queued != 0 || live.ClockStepCount != 0 {
			t.Errorf("over %v:\nlive %+v\nexported %+v", span, live, exported)
		}
		for _, p := range live.Projections {
			if !p.Compared || p.Rows == 0 {
				t.Errorf("over %v: %+v", span, p)
			}
		}
	}
}

func TestAChangedRowOfAnyProjectionIsFound(t *testing.T) {
	f := filled(t, 300)
	for name, table := range map[string]kv.Table{
		"catalog": kv.CatalogTable, "history": kv.HistoryTable, "ledger": kv.LedgerTable, "ratestate": kv.RateTable, "tree": kv.TreeTable,
	} {
		var key kv.Key
		var value []byte
		testkit.OK(t, f.store.Rows.Scan(table.Key(), table.Key().End(), func(k kv.Key, v []byte) bool {
			key, value = bytes.Clone(k), append([]byte{}, v...)
			return false
		}))
		expect := func(how string) {
			report, err := f.replayLive()
			testkit.OK(t, err)
			for _, p := range report.Projections {
				if report.OK || (p.Differences == 1 && strings.Contains(p.First, how)) != (p.Name == name) {
					t.Errorf("with a row of %s that %s: %+v", name, how, p)
				}
			}
		}
		f.overwrite(key, nil)
		expect("is missing")
		f.overwrite(key, append(bytes.Clone(value), 0))
		expect("has another value")
		f.overwrite(key, value)
		f.overwrite(table.Key().Bytes(0xff), []byte{})
		expect("does not follow")
		f.overwrite(table.Key().Bytes(0xff), nil)
	}
}

func TestProjectionsThatLagAreComparedWhereTheyAre(t *testing.T) {
	f := filled(t, 300)
	size := f.store.Log.Durable()
	testkit.OK(t, f.store.DropProjection(ledger.New(f.store.Rows)))
	testkit.OK(t, f.store.Submit(func(tx *eventstore.Tx) error {
		tx.Append("acc_1", "local", &domain.AccountCreated{Name: "late"})
		return nil
	}))
	report, err := f.replayLive()
	if testkit.OK(t, err); !report.OK || report.Events != size+1 || report.Projections[0].Position != size {
		t.Errorf("%+v", report)
	}
}

func TestReplayFindsAnEditThatTheTreeWasRebuiltOver(t *testing.T) {
	f := filled(t, 100)
	f.checkpoint()
	events, err := f.store.Log.Events(1, 1000)
	testkit.OK(t, err)
	edited := *events[4]
	edited.Line = bytes.Replace(edited.Line, []byte("local"), []byte("other"), 1)
	events[4] = &edited
	f.overwrite(eventRow(edited.Position), edited.Line)
	testkit.OK(t, f.store.DropProjection(tree.New(f.store.Store)))
	testkit.OK(t, f.store.Project(tree.New(f.store.Store), events))
	_, err = f.replayLive()
	wantError(t, err, "that were last signed")
}
