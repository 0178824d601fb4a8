package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// keptBodies is enough that a search for a text that none has runs out of time among real bodies.
const keptBodies = 12_000

// timeInspection adds failures whose bodies of 8 KiB are really kept, and keys in storage, which a generated log has
// not. Then it times the pages that read them.
func timeInspection(b *testing.B, s *servertest.Server, v *visitor) {
	const senders = 24
	hooks := make([]string, senders)
	for i := range hooks {
		hooks[i] = fmt.Sprintf(`"name": "hook-%d", "rateLimitPerMinute": 600`, i)
	}
	s.Publish(servertest.Probe(b, "kept", hooks...))
	var sending sync.WaitGroup
	var hook servertest.Hook
	for i := range senders {
		hook = s.Mint("kept", fmt.Sprint("hook-", i))
		own := hook
		sending.Go(func() {
			for n := range keptBodies / senders {
				body := fmt.Sprintf(`{"order": "order-%d-%d", "lines": [%s0]}`, i, n, strings.Repeat(`{"sku": "A-100", "count": 2},`, 280))
				own.Post("?do=fail", body, "Idempotency-Key", fmt.Sprintf("evt_%d_%d", i, n))
				key := control.StorageRef{Package: "kept", Key: fmt.Sprintf("order/%d/%d", i, n)}
				servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: key, Value: []byte("{}")})
			}
		})
	}
	sending.Wait()
	for s.Deliveries.Backlog() > 0 {
		time.Sleep(time.Second)
	}
	cause := servertest.Do(s, api.ListFailures, control.DeliveryFilter{}).Groups[0].Cause
	for _, p := range [][2]string{
		{"activity-with-failures", "/account/activity"},
		{"failures", "/account/failures"},
		{"failures-of-a-cause", "/account/activity?cause=" + cause},
		{"delivery-with-body", deliveryPage(hook)},
		{"storage", "/@me/kept/storage?prefix=order/7"},
		{"search-common", "/account/activity?q=sku"},
		{"search-sender-id", "/account/activity?q=evt_3_7"},
		{"search-no-match", "/account/activity?q=nowhere"},
	} {
		timeEach(b, p[0], func(b *testing.B) {
			v.t = b
			v.get(p[1]).is(http.StatusOK)
		})
	}
	timeEach(b, "search-reach", func(b *testing.B) {
		b.ReportMetric(float64(servertest.Do(s, api.SearchDeliveries, control.SearchQuery{Text: "nowhere"}).Bodies), "bodies")
	})
}
