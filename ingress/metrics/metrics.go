// Package metrics is the server's Prometheus metrics. They need no token, so every label has a fixed set of
// values and none names anything of an account's.
package metrics

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/delivery"
)

const (
	maxScrapes = 8
	// catchUpTimeout bounds how long a scrape waits for the counts of the newest events.
	catchUpTimeout = time.Second
)

// Metrics is an http.Handler for /metrics.
type Metrics struct {
	factory promauto.Factory
	handler http.Handler
	feed    *eventstore.Subscriber

	answers, deliveries, runs *prometheus.CounterVec
	answerTime, runTime       prometheus.Histogram
}

// Start counts the events from now on, and reports on the store, the projections and the deliveries.
func Start(store *eventstore.Store, set *projections.Set, deliveries *delivery.Service) (m *Metrics, err error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m = &Metrics{
		factory: promauto.With(prometheus.WrapRegistererWithPrefix("hookwell_", registry)),
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}),
	}
	m.answers = m.counters("answers_total", "Answers to senders.", "status", "code")
	m.deliveries = m.counters("deliveries_total", "Deliveries that reached an outcome.", "outcome")
	m.runs = m.counters("runs_total", "Runs that ended, by failure or ok.", "result")
	m.answerTime = m.seconds("answer_duration_seconds", "Time from a request's headers to its answer.")
	m.runTime = m.seconds("run_duration_seconds", "Time that runs took.")
	// A series that is there from the start shows its first increase.
	for _, outcome := range domain.Outcomes() {
		m.deliveries.WithLabelValues(string(outcome))
	}

	for status, code := range map[string]string{"413": "payload_too_large", "429": "rate_limited", "503": "webhook_dispatch_unavailable"} {
		m.answers.WithLabelValues(status, code)
	}
	m.Gauge("failed_deliveries", "Failed deliveries that wait for their owner.", nil, func() int { return deliveries.Waiting().Failed })
	m.Gauge("stalled_webhooks", "Webhooks whose deliveries a fault of the server's keeps from running.", nil, deliveries.Stalled)
	m.Gauge("backlog_deliveries", "Deliveries that have no outcome yet.", nil, deliveries.Backlog)
	m.Gauge("backlog_limit_deliveries", "The backlog at which deliveries get 503.", nil, func() int { return deliveries.MaxBacklog })
	m.Gauge("waiting_runs", "Follow-up runs that wait for their time.", nil, deliveries.WaitingRunCount)
	m.Gauge("running_runs", "Runs under way.", nil, deliveries.Running)
	m.Gauge("log_events", "Events in the log.", nil, func() int { return int(store.Log.Durable()) })
	m.Gauge("disk_free_bytes", "Free space on the data directory's disk.", nil, func() int { return int(store.Disk.FreeBytes()) })
	m.Gauge("disk_reserve_bytes", "The free space below which deliveries get 503.", nil, func() int { return int(store.Disk.Reserve()) })
	m.Gauge("disk_used_bytes", "Space that the log, the vault and the projections take.", nil, func() int { return int(store.UsedBytes()) })
	for name := range set.Lags() {
		m.Gauge("projection_lag_events", "Events that a projection has yet to apply.", Labels{"projection": name}, func() int { return int(set.Lags()[name]) })
	}
	m.feed, err = set.Follow("metrics", m.count)
	return m, err
}

// Labels tell apart the series of one name.
type Labels = prometheus.Labels

// Gauge adds a value that is read at each scrape. Its name gets the prefix hookwell_.
func (m *Metrics) Gauge(name, help string, labels Labels, read func() int) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
}

// Counter is Gauge for a value that only grows.
func (m *Metrics) Counter(name, help string, labels Labels, read func() uint64) {
	m.factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
}

func (m *Metrics) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return m.factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func (m *Metrics) seconds(name, help string) prometheus.Histogram {
	buckets := []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 90}
	return m.factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
}

// Answered counts an answer to a sender. code is empty unless it is a refusal.
func (m *Metrics) Answered(status int, code string, took time.Duration) {
	label := "other" // an export may choose any status
	switch {
	case code != "":
		label = strconv.Itoa(status)
	case status == http.StatusOK:
		label = "200"
	case status == http.StatusAccepted:
		label = "202"
	}
	m.answers.WithLabelValues(label, cmp.Or(code, "ok")).Inc()
	m.answerTime.Observe(took.Seconds())
}

func (m *Metrics) count(events []*domain.Event) error {
	for _, e := range events {
		transition, isTransition := domain.TransitionOf(e)
		switch data := e.Data.(type) {
		case *domain.DeliveriesThrottled:
			m.deliveries.WithLabelValues(string(transition.To)).Add(float64(data.Added))
			continue
		case *domain.RunFinished:
			m.runs.WithLabelValues(cmp.Or(string(data.Failure), "ok")).Inc()
			m.runTime.Observe(float64(data.Micros) / 1e6)
		}
		if isTransition && transition.From != transition.To {
			m.deliveries.WithLabelValues(string(transition.To)).Inc()
		}
	}
	return nil
}

func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), catchUpTimeout)
	defer cancel()
	_ = m.feed.CatchUp(ctx) // counts that lag are better than none
	m.handler.ServeHTTP(w, r)
}
