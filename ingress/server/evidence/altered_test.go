package evidence_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
)

// whileStopped changes the data directory as someone with its keys could.
func whileStopped(s *servertest.Server, change func(*eventstore.Store, *eventstore.Tx) error) {
	s.Stop()
	store, err := eventstore.Open(s.Config.Store)
	testkit.OK(s.T, err)
	testkit.OK(s.T, errors.Join(store.Submit(func(tx *eventstore.Tx) error { return change(store, tx) }), store.Close()))
	s.Resume()
}

func lastEventOf(s *servertest.Server, id string) *domain.Event {
	position, err := domain.ParseDeliveryID(id)
	testkit.OK(s.T, err)
	show(s, id) // which brings history up to date
	d, err := s.Projections.History.Delivery(position)
	testkit.OK(s.T, err)
	return d.Last
}

func mustBreakVaultRule(s *servertest.Server, want string) {
	s.T.Helper()
	report := replay(s)
	if report.OK || len(report.Violations) != 1 || report.Violations[0].Rule != audit.RuleVault ||
		!strings.Contains(report.Violations[0].Message, want) {
		s.T.Errorf("the replay does not find just %q: %+v", want, report.Violations)
	}
}

func TestWhateverIsReplacedInTheVaultIsCaught(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, waitedFor)
	body := fmt.Sprintf(`{"log": "genuine", "result": "genuine", "calls": [{"url": "http://%s"}]}`, allowed(s, sayNothing))
	id := deliver(hook, body, "Idempotency-Key", "genuine")
	ref, run := control.DeliveryRef{ID: id}, lastEventOf(s, id)
	keep := func(kind eventstore.KeptKind, content []byte) {
		whileStopped(s, func(_ *eventstore.Store, tx *eventstore.Tx) error {
			tx.Keep(run, kind, content)
			return nil
		})
	}
	for _, c := range []struct {
		kind     eventstore.KeptKind
		old, new string
	}{
		{eventstore.KeptPayload, `"result": "genuine"`, `"result": "altered"`},
		{eventstore.KeptPayload, `"idempotency-key":"genuine"`, `"idempotency-key":"altered"`},
		{eventstore.KeptPayload, "\x00\x00", "\x00\xff"}, // a length that points past its end
		{eventstore.KeptResult, "genuine", "altered"},
		{eventstore.KeptLogs, "genuine", "altered"},
		{eventstore.KeptFetches, "200", "500"},
		{eventstore.KeptRecording, "", "altered"},
		{eventstore.KeptFailure, "", "altered"}, // the run had none
	} {
		genuine, _, err := s.Store.Vault.Kept(run, c.kind)
		testkit.OK(t, err)
		keep(c.kind, []byte(strings.Replace(string(genuine), c.old, c.new, 1)))
		want := fmt.Sprintf("the stored %s of %s is not what the log records", c.kind, id)
		mustBreakVaultRule(s, want)
		for _, filter := range []control.RerunFilter{{ID: id}, {}} {
			err = api.Rerun.Each(t.Context(), s.Local, filter, func(rerun.Result) error { return nil })
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("with another %s, the rerun gives %v", c.kind, err)
			}
		}
		shown := show(s, id).Runs[0]
		if strings.Contains(string(shown.Result)+shown.Logs+shown.Detail, "altered") {
			t.Errorf("another %s is shown: %+v", c.kind, shown)
		}
		switch c.kind {
		case eventstore.KeptPayload:
			refuses(s, s.Local, api.DeliveryRequest, ref, want)
			refuses(s, s.Local, api.RetryDelivery, ref, want)
		case eventstore.KeptResult:
			if answer := hook.Post("", body, "Idempotency-Key", "genuine"); answer.Status != http.StatusServiceUnavailable {
				t.Errorf("a repeat is answered with %+v", answer)
			}
			fallthrough
		case eventstore.KeptLogs:
			if len(shown.Altered) != 1 || shown.Altered[0] != c.kind.String() {
				t.Errorf("another %s is reported as %v", c.kind, shown.Altered)
			}
		}
		keep(c.kind, genuine)
	}
}

func TestAQueuedBodyThatWasReplacedIsNotRun(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, acked+`, "retry": {"maxAttempts": 5}`)
	hook.Post("", `{"fail": "for now"}`)
	var id string
	testkit.Eventually(t, "the first attempt has failed", func() bool {
		d := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{}).Deliveries[0]
		id = d.ID
		return !d.RetryAt.IsZero()
	})
	run := lastEventOf(s, id).Data.(*domain.RunFinished)
	whileStopped(s, func(store *eventstore.Store, tx *eventstore.Tx) error {
		entry, err := store.Queue.Entry(run.Package, run.Delivery)
		testkit.OK(t, err)
		genuine, err := store.Queue.Body(entry)
		testkit.OK(t, err)
		var sealed []byte
		entry.BodyKey, sealed = eventstore.SealBody([]byte(strings.Replace(string(genuine), `"fail"`, `"pass"`, 1)))
		entry.RetryAt = tx.Now().Add(time.Hour)
		tx.Dequeue(entry)
		tx.Enqueue(entry, sealed)
		return nil
	})
	mustBreakVaultRule(s, "the stored request of "+id)
	s.Advance(2 * time.Hour)
	s.Restart()
	testkit.Eventually(t, "it has been tried again", func() bool { return len(show(s, id).Runs) > 1 })
	if runs := show(s, id).Runs; runs[len(runs)-1].Failure != domain.FailureUnreadable {
		t.Errorf("its runs are %+v", runs)
	}
}
