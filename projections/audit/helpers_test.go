package audit_test

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// fixture is a real store with its signer.
type fixture struct {
	t      testing.TB
	dir    string
	store  *logtest.Store
	signer *tree.Signer
	key    tree.Key
}

func openAt(t testing.TB, dir string) *fixture {
	store, err := logtest.Open(dir)
	testkit.OK(t, err)
	t.Cleanup(func() { store.Close() })
	f := &fixture{t: t, dir: dir, store: store, signer: tree.NewSigner(store.Store)}
	f.key, err = tree.ParseKey(f.signer.VerifierKey)
	testkit.OK(t, err)
	return f
}

func filled(t testing.TB, deliveries int) *fixture {
	f := openAt(t, t.TempDir())
	testkit.OK(t, f.store.Fill(logtest.Plan{Deliveries: deliveries, Accounts: 2, End: epoch}))
	return f
}

func (f *fixture) export(from uint64) []byte {
	var export bytes.Buffer
	testkit.OK(f.t, audit.Export(&export, f.signer, from))
	return export.Bytes()
}

func (f *fixture) checkpoint() tree.Checkpoint {
	checkpoint, err := f.signer.Checkpoint()
	testkit.OK(f.t, err)
	return checkpoint
}

// overwrite changes a row behind the store's back, or with a nil value deletes it.
func (f *fixture) overwrite(key kv.Key, value []byte) {
	testkit.OK(f.t, f.store.Submit(func(tx *eventstore.Tx) error {
		if value == nil {
			tx.Rows().Delete(key)
		} else {
			tx.Rows().Set(key, value)
		}
		return nil
	}))
}

func eventRow(position uint64) kv.Key { return kv.Key{'e'}.Number(position) }

func replaying(t testing.TB, at time.Time, run func(audit.Replay) (audit.Report, error)) (audit.Report, error) {
	scratch, err := eventstore.OpenScratch(t.TempDir())
	testkit.OK(t, err)
	defer scratch.Close()
	return run(audit.Replay{Scratch: scratch, At: at})
}

func (f *fixture) replayLive() (audit.Report, error) {
	return replaying(f.t, time.Time{}, func(r audit.Replay) (audit.Report, error) { return r.Live(context.Background(), f.store.Store) })
}

func (f *fixture) replayExport(export []byte, at time.Time) (audit.Report, error) {
	return replaying(f.t, at, func(r audit.Replay) (audit.Report, error) {
		return r.Export(context.Background(), bytes.NewReader(export), f.key)
	})
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
