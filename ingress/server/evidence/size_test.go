package evidence_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// tableBytes returns what some tables of a stopped server take on the disk, once they have been compacted.
func tableBytes(s *servertest.Server, tables ...kv.Table) (total uint64) {
	db, err := pebble.Open(filepath.Join(s.Config.Store.Dir, "log"), &pebble.Options{Logger: quiet{s.T}})
	testkit.OK(s.T, err)
	testkit.OK(s.T, errors.Join(db.Flush(), db.Compact(s.T.Context(), []byte{0}, []byte{0xff}, false)))
	for _, table := range tables {
		size, err := db.EstimateDiskUsage(table.Key(), table.Key().End())
		testkit.OK(s.T, err)
		total += size
	}
	testkit.OK(s.T, db.Close())
	return total
}

type quiet struct{ testing.TB }

func (quiet) Infof(string, ...any) {}

func TestADeliveryTakesAtMost600BytesOfLog(t *testing.T) {
	const deliveries = 500
	for name, body := range map[string]string{
		"with a result":                   `{"result": %q, "unused": %q}`,
		"with a log, a write and a fetch": `{"result": %q, "log": "x", "store": {%[1]q: 1}, "calls": [{"url": %q, "secret": "TOKEN"}]}`,
	} {
		s := servertest.Start(t)
		hook := openErrand(s, acked+signed)
		host := allowed(s, sayNothing)
		setSecret(s, "signing", "the-signing-secret")
		setSecret(s, "TOKEN", "the-service-token")
		servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "TOKEN", Host: host})
		var senders errgroup.Group
		senders.SetLimit(4)
		for range deliveries {
			senders.Go(func() error {
				body := fmt.Sprintf(body, rand.Text(), "http://"+host)
				hook.Post("", body, fromGitHub("the-signing-secret", rand.Text(), body)...)
				return nil
			})
		}
		testkit.OK(t, senders.Wait())
		for _, d := range hook.History() {
			if d.Outcome != domain.Delivered {
				t.Fatalf("%+v", d)
			}
		}
		s.Stop()
		each := tableBytes(s, kv.LogTable, kv.TreeTable) / deliveries
		t.Logf("%s: %d bytes, and %d of indexes", name, each, tableBytes(s, kv.HistoryTable, kv.LedgerTable)/deliveries)
		if each > 600 || each < 100 {
			t.Errorf("a signed delivery with an id, %s, takes %d bytes", name, each)
		}
	}
}
