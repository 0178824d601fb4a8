package web_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/logtest"
)

// BenchmarkPages gets each page and each list of the API over HTTP, from an account with a million deliveries, or HOOKWELL_DELIVERIES,
// to 60 webhooks, and with a package of a thousand more. Beside the mean it reports the slowest request.
func BenchmarkPages(b *testing.B) {
	deliveries, err := strconv.Atoi(cmp.Or(os.Getenv("HOOKWELL_DELIVERIES"), "1000000"))
	testkit.OK(b, err)
	s := servertest.Start(b, func(c *server.Config) {
		testkit.OK(b, logtest.FillDir(c.Store.Dir, logtest.Plan{Deliveries: deliveries, Packages: 20}))
	})
	s.Publish(largestPackage(b, "thousand"))
	v, middle := signedIn(s, "me"), time.Now().Add(-15*24*time.Hour).UTC()
	old := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Until: middle, Outcomes: []domain.Outcome{domain.Failed}}).Deliveries[0]
	for _, p := range [][2]string{
		{"activity", "/account/activity"},
		{"activity-30-days", "/account/activity?period=30d"},
		{"activity-all-time", "/account/activity?period=all"},
		{"activity-six-webhooks", "/account/activity?period=30d&hook=package-1/github&hook=package-1/ping&hook=package-2/orders" +
			"&hook=package-3/ping&hook=package-4/github&hook=package-5"},
		{"activity-filtered", "/account/activity?package=package-1&webhook=github&outcome=failed"},
		{"activity-no-match", "/account/activity?outcome=queued"},
		{"activity-by-time", fmt.Sprintf("/account/activity?since=%s&until=%s", middle.Add(-time.Hour).Format(time.RFC3339), middle.Format(time.RFC3339))},
		{"activity-deep", "/account/activity?cursor=" + old.ID},
		{"delivery", "/account/activity/" + old.ID},
		{"webhooks", "/account/webhooks"},
		{"webhooks-last", "/account/webhooks?page=1000"},
		{"packages", "/account/packages"},
		{"settings", "/@me/package-1/settings"},
		{"settings-thousand", "/@me/thousand/settings?webhook=hook-999"},
		{"audit", "/account/audit"},
		{"audit-reveals", "/account/audit?type=URLRevealed"},
		{"audit-no-match", "/account/audit?type=HostDenied"},
		{"secrets", "/account/secrets"},
		{"tokens", "/account/tokens"},
		{"integrations", "/account/integrations"},
		{"users", "/account/users"},
		{"password", "/account/password"},
	} {
		timeEach(b, p[0], func(b *testing.B) {
			v.t = b
			v.get(p[1]).is(http.StatusOK)
		})
	}
	// MCP's lists are these same operations.
	timeList(b, s, "deliveries", api.ListDeliveries, control.DeliveryFilter{})
	timeList(b, s, "deliveries-filtered", api.ListDeliveries, control.DeliveryFilter{Package: "package-1", Webhook: "github", Until: middle})
	timeList(b, s, "deliveries-largest-page", api.ListDeliveries, control.DeliveryFilter{Until: middle, Limit: control.MaxPageSize})
	timeList(b, s, "webhooks", api.ListWebhooks, control.PackageRef{})
	timeList(b, s, "events", api.ListEvents, control.EventFilter{})
	timeList(b, s, "events-no-match", api.ListEvents, control.EventFilter{Types: []string{"HostDenied"}})
	timeList(b, s, "actions-no-match", api.ListEvents, control.EventFilter{Types: []string{"HostDenied"}, Actions: true})
	timeInspection(b, s, v)
}

func timeList[In, Out any](b *testing.B, s *servertest.Server, name string, operation api.Operation[In, Out], in In) {
	timeEach(b, "list-"+name, func(b *testing.B) {
		_, err := operation.Call(b.Context(), s.Local, in)
		testkit.OK(b, err)
	})
}

func timeEach(b *testing.B, name string, request func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		var slowest time.Duration
		cpuBefore := processorTime(b)
		for b.Loop() {
			start := time.Now()
			request(b)
			slowest = max(slowest, time.Since(start))
		}
		b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		b.ReportMetric((processorTime(b)-cpuBefore).Seconds()*1000/float64(b.N), "cpu-ms/op")
	})
}

// processorTime is that of the server and the client together. Unlike the clock, it means something on a busy machine.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testkit.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
