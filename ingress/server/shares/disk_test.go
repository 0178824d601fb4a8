package shares

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// limitTo leaves the account so many bytes beyond what it has.
func (a account) limitTo(more int64) (quota int64) {
	quota = a.disk().Used + more
	servertest.Do(a.Server, api.SetQuota, control.NewQuota{Name: greedy, Bytes: quota})
	return quota
}

func (a account) deliveries(outcome domain.Outcome) (details []control.DeliveryDetail) {
	filter := control.DeliveryFilter{Outcomes: []domain.Outcome{outcome}, Limit: control.MaxPageSize}
	for _, d := range do(a, api.ListDeliveries, filter).Deliveries {
		details = append(details, do(a, api.ShowDelivery, control.DeliveryRef{ID: d.ID}))
	}
	return details
}

func TestLargeResultsEvictOnlyTheAccountsOwnOldest(t *testing.T) {
	const largeResult = `{"Log": "0123456789", "Repeat": 100000, "Increment": "runs"}`
	s := servertest.Start(t)
	a, me := addGreedy(s), operator(s)
	ack, sync := a.errands("fat")
	_, neighbour := me.errands("good")
	quota := a.limitTo(8 << 20)
	mine := me.expect(http.StatusOK, neighbour, "{}", "Idempotency-Key", "mine")
	a.expect(http.StatusOK, sync, largeResult, "Idempotency-Key", "first")
	for range 30 {
		a.expect(http.StatusAccepted, ack, largeResult)
	}
	a.drain()
	testkit.Eventually(t, "the account is within its quota", func() bool { return a.disk().Used < quota })
	delivered := a.deliveries(domain.Delivered)
	newest := slices.MaxFunc(delivered, func(a, b control.DeliveryDetail) int {
		return a.Runs[0].FinishedAt.Compare(b.Runs[0].FinishedAt)
	})
	if len(delivered) != 31 || newest.Runs[0].Result == nil {
		t.Errorf("%d were delivered, or the newest has lost its result", len(delivered))
	}
	if got := a.expect(http.StatusGone, sync, largeResult, "Idempotency-Key", "first"); !strings.Contains(got.Body, "result_gone") {
		t.Errorf("a repeat got %s", got.Body)
	}
	if got := a.expect(http.StatusOK, sync, `{"Increment": "runs"}`); !strings.Contains(got.Body, `"Count":32`) {
		t.Errorf("the repeat ran again: %s", got.Body)
	}
	if got := me.expect(http.StatusOK, neighbour, "{}", "Idempotency-Key", "mine"); got.Body != mine.Body {
		t.Errorf("the other account's repeat got %s", got.Body)
	}
}

func TestAtTheQuotaSendersAreRefusedAndNoBodyIsDropped(t *testing.T) {
	s := servertest.Start(t)
	a, me := addGreedy(s), operator(s)
	ack, _ := a.errands("broken")
	_, neighbour := me.errands("good")
	a.limitTo(1 << 20)
	failing := fmt.Sprintf(`{"Fail": "no", "Padding": %q}`, strings.Repeat("x", 300<<10))
	for range 4 {
		a.expect(http.StatusAccepted, ack, failing)
	}
	a.drain()
	s.Restart()
	a.client.URL, a.client.Token = s.Local.URL, s.Local.Token
	for range 150 {
		if got := a.expect(http.StatusServiceUnavailable, ack, "{}"); !strings.Contains(got.Body, "over_quota") {
			t.Fatalf("the sender got %s", got.Body)
		}
	}
	me.expect(http.StatusOK, neighbour, "{}")
	refused := a.deliveries(domain.Rejected)
	if len(refused) != 100 || !strings.Contains(refused[0].Delivery.Detail, "hookwell user quota") || !a.disk().Full {
		t.Fatalf("%d refusals were recorded, and the account has %+v", len(refused), a.disk())
	}
	failed := a.deliveries(domain.Failed)
	for _, d := range failed {
		do(a, api.RetryDelivery, control.DeliveryRef{ID: d.Delivery.ID})
	}
	a.drain()
	for _, d := range failed {
		do(a, api.DismissDelivery, control.DeliveryRef{ID: d.Delivery.ID})
	}
	if disk := a.disk(); len(failed) != 4 || disk.Parts.Bodies != 0 {
		t.Errorf("%d failed, and after they were dismissed the account has %+v", len(failed), disk)
	}
	a.expect(http.StatusAccepted, ack, "{}")
	testkit.OK(t, api.ReplayLog.Each(t.Context(), s.Local, control.ReplayOptions{}, func(p control.ReplayProgress) error {
		if p.Report != nil && !p.Report.OK {
			t.Errorf("the replay found %+v", p.Report)
		}
		return nil
	}))
}

func TestStorageCannotTakeAnAccountPastItsQuota(t *testing.T) {
	s := servertest.Start(t)
	a := addGreedy(s)
	_, sync := a.errands("hoard")
	a.limitTo(1500) // The delivery is accepted, and its two keys do not fit.
	a.expect(http.StatusBadGateway, sync, fmt.Sprintf(`{"Increment": "a%[1]s", "Then": "b%[1]s"}`, strings.Repeat("x", 500)))
	if run := a.deliveries(domain.Failed)[0].Runs[0]; run.Failure != domain.FailureOverQuota || a.disk().Parts.Storage != 0 {
		t.Errorf("the run ended as %+v, and the account has %+v", run, a.disk())
	}
}

func TestRemovalErasesWhatWasKept(t *testing.T) {
	const address = "12 Elm Street"
	s := servertest.Start(t)
	a := addGreedy(s)
	for _, name := range []string{"first", "second"} {
		ack, _ := a.errands(name)
		a.expect(http.StatusAccepted, ack, `{"Log": "`+address+`", "Repeat": 1, "Increment": "key"}`)
		a.expect(http.StatusAccepted, ack, `{"Log": "`+address+`", "Fail": "`+address+`"}`)
	}
	a.drain()
	showing := func() (packages string) {
		for _, d := range append(a.deliveries(domain.Delivered), a.deliveries(domain.Failed)...) {
			if run := d.Runs[0]; strings.Contains(run.Logs+run.Detail+string(run.Result), address) {
				packages += d.Delivery.PackageID + " "
			}
		}
		return packages
	}
	if got := showing(); len(strings.Fields(got)) != 4 {
		t.Fatalf("the address is shown by %s", got)
	}
	second := do(a, api.ShowPackage, control.PackageRef{Package: "second"}).PackageID
	do(a, api.RemovePackage, control.PackageRemoval{Package: "first", Force: true})
	if got := showing(); got != second+" "+second+" " || modulesOf(s) == "" {
		t.Errorf("the address is shown by %s, or the module that both packages had is gone", got)
	}
	servertest.Do(s, api.RemoveUser, control.UserRemoval{Name: greedy, Force: true})
	testkit.Eventually(t, "no module and no failed body is left", func() bool {
		return modulesOf(s) == "" && s.Deliveries.Waiting().Failed == 0
	})
	for position := range s.Store.Log.Durable() {
		e, err := s.Store.Log.Event(position + 1)
		testkit.OK(t, err)
		if _, isRun := e.Data.(*domain.RunFinished); isRun {
			if logs, found, err := s.Store.Vault.Kept(e, eventstore.KeptLogs); found || err != nil {
				t.Errorf("event %d still has the logs %q (%v)", e.Position, logs, err)
			}
		}
	}
}
