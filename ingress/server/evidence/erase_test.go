package evidence_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// storedRows counts the bodies and the kept rows.
func storedRows(s *servertest.Server) (count int) {
	for _, table := range []kv.Table{kv.BodyTable, kv.KeptTable} {
		testkit.OK(s.T, s.Store.Rows.Scan(table.Key(), table.Key().End(), func(kv.Key, []byte) bool {
			count++
			return true
		}))
	}
	return count
}

func TestErasureDestroysAllOfADeliveryAndNoProof(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, waitedFor)
	body := fmt.Sprintf(`{"log": "Ada", "result": "Ada", "calls": [{"url": "http://%s"}]}`, allowed(s, sayNothing))
	other := deliver(hook, `{"log": "Bo", "result": "Bo"}`)
	ofOther := storedRows(s)
	id := deliver(hook, body, "Idempotency-Key", "order-1")
	ref := control.DeliveryRef{ID: id}
	servertest.Do(s, api.RetryDelivery, ref)
	hook.History()
	run, before := lastEventOf(s, id), servertest.Do(s, api.DeliveryReceipt, opening(id, domain.PartBody, body))

	refuses(s, agentOf(s), api.EraseDelivery, ref, "an agent cannot")
	servertest.Do(s, api.EraseDelivery, ref)
	for range 2 {
		if left := storedRows(s); left != ofOther {
			t.Errorf("%d rows are left, and the other delivery has %d", left, ofOther)
		}
		if d := show(s, id); d.Delivery.ErasedAt.IsZero() || d.Delivery.Outcome != domain.Delivered || len(d.Runs) != 2 {
			t.Errorf("the erased delivery is %+v", d.Delivery)
		}
		if run := show(s, other).Runs[0]; string(run.Result) != `"Bo"` || run.Logs != "Bo\n" {
			t.Errorf("the other delivery's run is %+v", run)
		}
		mustReplay(s)
		testkit.OK(t, s.Store.Erase())
		s.Restart()
	}
	refuses(s, s.Local, api.DeliveryRequest, ref, "has been erased")
	refuses(s, s.Local, api.RetryDelivery, ref, "has been erased")
	refuses(s, s.Local, api.EraseDelivery, ref, "already been erased")
	if answer := hook.Post("", body, "Idempotency-Key", "order-1"); answer.Status != http.StatusGone {
		t.Errorf("a repeat gets %+v", answer)
	}
	_, err := verify(s, before)
	testkit.OK(t, err)
	if proved := prove(s, id, domain.PartResult, `"Ada"`); proved.Events[len(proved.Events)-1].Type() != "DeliveryErased" {
		t.Error("a new receipt does not prove the erasure")
	}

	whileStopped(s, func(_ *eventstore.Store, tx *eventstore.Tx) error {
		tx.Keep(run, eventstore.KeptResult, []byte(`"Ada"`))
		return nil
	})
	mustBreakVaultRule(s, id+" was erased")
}

func TestErasureByAFilterTakesDeliveriesWhereverTheyAre(t *testing.T) {
	s := servertest.Start(t)
	hook, reached := openErrand(s, acked+`, "concurrency": 1`), make(chan bool, 1)
	stuck := allowed(s, func(_ http.ResponseWriter, r *http.Request) {
		reached <- true
		<-r.Context().Done()
	})
	deliver(hook, `{"result": "Ada"}`, "Idempotency-Key", "first")
	deliver(hook, `{"result": "Ada"}`, "Idempotency-Key", "first")
	deliver(hook, `{"fail": "Ada"}`)
	deliver(hook, `{"fail": "Ada"}`)
	servertest.Do(s, api.DismissDelivery, control.DeliveryRef{ID: hook.History()[0].ID})
	hook.Post("", fmt.Sprintf(`{"calls": [{"url": "http://%s"}]}`, stuck))
	<-reached
	hook.Post("", `{"log": "behind it"}`)

	refuses(s, s.Local, api.EraseDeliveries, control.EraseFilter{}, "selects every delivery")
	ofShop := control.DeliveryFilter{Package: "shop"}
	for _, c := range []struct {
		filter control.EraseFilter
		want   string
	}{
		{control.EraseFilter{DeliveryFilter: ofShop, DryRun: true}, "5 0"},
		{control.EraseFilter{DeliveryFilter: control.DeliveryFilter{SenderID: "first"}}, "1 0"},
		{control.EraseFilter{DeliveryFilter: ofShop}, "4 1"},
		{control.EraseFilter{All: true}, "0 5"},
	} {
		if out := servertest.Do(s, api.EraseDeliveries, c.filter); fmt.Sprint(out.Erased, out.SkippedCount) != c.want {
			t.Errorf("%+v: %+v", c.filter, out)
		}
	}
	var outcomes []string
	for _, d := range hook.History() {
		outcomes = append(outcomes, string(d.Outcome))
	}
	if got := strings.Join(outcomes, " "); got != "dismissed dismissed dismissed failed duplicate delivered" {
		t.Error(got)
	}
	waiting := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Waiting: true}).Deliveries
	if left := storedRows(s); left > 0 || len(waiting) > 0 || s.Deliveries.Waiting().Failed > 0 || s.Deliveries.Backlog() > 0 {
		t.Errorf("%d rows are left, and %d failures wait", left, len(waiting))
	}
	testkit.OK(t, s.Store.Erase())
	if used := servertest.Do(s, api.ListUsers, control.None{}).Users[0].Disk.Parts; used.Bodies != 0 || used.Kept != 0 || used.Delivered != 0 {
		t.Errorf("what was erased still counts: %+v", used)
	}
	mustReplay(s)
}
