package server_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// plan leaves a job that has run, a follow-up run that waits, and a failed delivery with a finished step.
func (g *golden) plan(s *servertest.Server) {
	module := guesttest.Build(s.T, "golden/plan.wat")
	hash := domain.ModuleHash(module)
	s.Publish(control.Built{
		Programs: map[string]domain.Program{"./plan": {Module: hash}}, Blobs: map[string][]byte{hash: module},
		Manifest: []byte(`{"name": "@me/plan", "exports": {"./plan": "./plan.wasm"}, "kody": {
			"webhooks": [{"name": "hook", "export": "./plan", "responseMode": "sync"}],
			"jobs": {"first": {"entry": "./plan", "schedule": {"type": "once", "runAt": "2027-01-01T00:00:00Z"}}}}}`),
	})
	testkit.Eventually(s.T, "the job has run", func() bool { return servertest.Do(s, api.ListWaiting, control.WaitingQuery{}).Total == 1 })
	postGolden(s, strings.TrimPrefix(s.Mint("plan", "hook").URL, goldenOrigin), "", "")
}

func TestWhatWaitsIsInABackup(t *testing.T) {
	var days atomic.Int64
	now := func() time.Time { return time.Date(2027, time.January, 1+int(days.Load()), 12, 0, 0, 0, time.UTC) }
	s := servertest.Start(t, func(c *server.Config) { c.Origin, c.Store.Now = goldenOrigin, now })
	new(golden).plan(s)
	failed, waiting := newest(s).ID, servertest.Do(s, api.ListWaiting, control.WaitingQuery{}).Runs[0].ID
	backup, key := takeBackup(t, s)
	s.Stop()
	s.Config.Store.Dir, s.Config.Store.MasterKey = filepath.Join(t.TempDir(), "restored"), key
	_, err := eventstore.Restore(bytes.NewReader(backup), s.Config.Store, false)
	testkit.OK(t, err)
	s.Resume()

	position, _ := domain.ParseDeliveryID(failed)
	entry, err := s.Store.Queue.FailedEntry(eventstore.Failed{Package: newest(s).PackageID, Delivery: position, Until: newest(s).BodyKeptUntil})
	testkit.OK(t, err)
	if steps, err := s.Store.Queue.Steps(entry); err != nil || len(steps) != 1 || string(steps[0].Result) != "{}" {
		t.Errorf("the failed delivery has the steps %v, and %v", steps, err)
	}
	days.Add(151)
	testkit.Eventually(t, "the waiting run has run", func() bool { return len(runsOf(s, waiting)) == 1 })
}
