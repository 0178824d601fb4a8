package web_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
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

// BenchmarkPages gets each page over HTTP, from an account with a million deliveries, or HOOKWELL_DELIVERIES,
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
		b.Run(p[0], func(b *testing.B) {
			var slowest time.Duration
			for v.t = b; b.Loop(); {
				start := time.Now()
				v.get(p[1]).is(http.StatusOK)
				slowest = max(slowest, time.Since(start))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}
}
