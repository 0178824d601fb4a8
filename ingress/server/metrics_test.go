package server_test

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// scrapeMetrics returns each series by its name and labels.
func scrapeMetrics(t *testing.T, s *servertest.Server) map[string]float64 {
	t.Helper()
	response, err := servertest.Send(http.MethodGet, s.AdminURL+"/metrics", nil)
	testkit.OK(t, err)
	series := map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^([^#].*) (\S+)$`).FindAllStringSubmatch(response.Body, -1) {
		series[match[1]], err = strconv.ParseFloat(match[2], 64)
		testkit.OK(t, err)
	}
	return series
}

func TestMetricsCountAnswersAndOutcomesAndNameNobody(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.User = "lovelace" })
	hook := s.NewHook(`"responseMode": "sync", "rateLimitPerMinute": 3`)
	hook.Post("", "{}", "Idempotency-Key", "a")
	hook.Post("", "{}", "Idempotency-Key", "a")
	hook.Post("?do=fail", "{}")
	hook.Post("", "{}")
	hook.Post("", "{}")
	hook.Post("x", "{}")
	s.Deliveries.LogThrottled()

	series := scrapeMetrics(t, s)
	for name, want := range map[string]float64{
		`answers_total{code="ok",status="200"}`:                2,
		`answers_total{code="invocation_failed",status="502"}`: 1,
		`answers_total{code="rate_limited",status="429"}`:      2,
		`answers_total{code="not_found",status="404"}`:         1,
		`answer_duration_seconds_count`:                        6,
		`deliveries_total{outcome="delivered"}`:                1,
		`deliveries_total{outcome="duplicate"}`:                1,
		`deliveries_total{outcome="failed"}`:                   1,
		`deliveries_total{outcome="rate_limited"}`:             2,
		`runs_total{result="nonzero_exit"}`:                    1,
		`run_duration_seconds_count`:                           2,
		`backlog_deliveries`:                                   0,
		`log_events`:                                           float64(s.Store.Log.Durable()),
	} {
		if got, found := series["hookwell_"+name]; !found || got != want {
			t.Errorf("%s is %v, not %v", name, got, want)
		}
	}
	docs, err := os.ReadFile(testkit.Path("docs", "operations.md"))
	testkit.OK(t, err)
	family := regexp.MustCompile(`^(hookwell_\w+?)(_bucket|_sum|_count)?(\{|$)`)
	for name := range series {
		if strings.Contains(name, "lovelace") || strings.Contains(name, hook.Package) || strings.Contains(name, hook.Handle) {
			t.Errorf("%s names something of an account's", name)
		}
		if match := family.FindStringSubmatch(name); match != nil && !strings.Contains(string(docs), "`"+match[1]+"`") {
			t.Errorf("%s is not in the docs", match[1])
		}
	}
}
