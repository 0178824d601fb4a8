package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
)

func newest(s *servertest.Server) *history.Delivery {
	return servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Limit: 1}).Deliveries[0]
}

func TestRetriesBackOffAndSurviveARestart(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"retry": {"maxAttempts": 3}`)
	hook.Post("?do=fail-until-attempt&with=3", "", "Idempotency-Key", "k")
	id := newest(s).ID
	testkit.Eventually(t, "the first attempt has failed", func() bool { return len(runsOf(s, id)) > 0 })
	s.Restart()
	hook.Post("", "", "Idempotency-Key", "k")
	if rows := hook.History(); rows[0].Outcome != domain.Duplicate || rows[1].Outcome != domain.Delivered || rows[1].Error != nil {
		t.Fatalf("got %+v and %+v", rows[1], rows[0])
	}
	runs := runsOf(s, id)
	if len(runs) != 3 || runs[1].FinishedAt.Sub(runs[0].FinishedAt) < time.Second || runs[2].FinishedAt.Sub(runs[1].FinishedAt) < 2*time.Second {
		t.Fatalf("got %+v", runs)
	}

	hopeless := s.NewHook(`"retry": {"maxAttempts": 2}`)
	hopeless.Post("?do=fail", "")
	if row := hopeless.History()[0]; row.Outcome != domain.Failed || row.Attempt != 2 || s.Deliveries.Backlog() != 0 {
		t.Fatalf("got %+v", row)
	}
}

func TestAnOwnerRetriesAFailureWhoseBodyWasKept(t *testing.T) {
	s := servertest.Start(t)
	fail := func(hook servertest.Hook, id string) control.DeliveryRef {
		hook.Post("?do=fail-until-attempt&with=2", "", "X-Id", id)
		return control.DeliveryRef{ID: hook.History()[0].ID}
	}
	refused := func(ref control.DeliveryRef, want string) {
		t.Helper()
		if _, err := api.RetryDelivery.Call(t.Context(), s.Local, ref); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(fail(s.NewHook(`"keepFailedDays": 0`), ""), "was not kept")

	hook := s.NewHook(`"keepFailedDays": 1, "replay": {"deliveryIdHeader": "X-Id"}`)
	first := fail(hook, "1")
	s.Restart()
	servertest.Do(s, api.RetryDelivery, first)
	if row := hook.History()[0]; row.Outcome != domain.Delivered || row.Attempt != 2 {
		t.Fatalf("got %+v", row)
	}
	refused(first, `set "retainDays"`)
	if hook.Post("", "", "X-Id", "1"); newest(s).Outcome != domain.Duplicate {
		t.Error("the retried delivery does not hold its id")
	}

	redelivered := fail(hook, "2")
	hook.Post("", "", "X-Id", "2")
	refused(redelivered, "delivered it again")
	fail(hook, "3")
	fail(hook, "4")
	if bulk := servertest.Do(s, api.RetryDeliveries, control.DeliveryFilter{Package: hook.Package}); bulk.Retried != 2 || bulk.SkippedCount != 1 {
		t.Errorf("got %+v", bulk)
	}

	old := fail(hook, "5")
	s.Advance(24 * time.Hour)
	refused(old, "has expired")
}

func TestRetainDaysLetsAnyDeliveryRunAgain(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"retainDays": 1, "keepFailedDays": 0`)
	hook.Post("?do=fail-until-attempt&with=2", "", "Idempotency-Key", "k")
	ref := control.DeliveryRef{ID: hook.History()[0].ID}
	for attempt := 2; attempt <= 3; attempt++ {
		servertest.Do(s, api.RetryDelivery, ref)
		if row := hook.History()[0]; row.Outcome != domain.Delivered || row.Attempt != attempt {
			t.Fatalf("got %+v", row)
		}
	}
	mustReplay(s)
}
