package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// gauge is something that must stay flat. It may rise by a quarter, plus slack for what has a bound of its own.
type gauge struct {
	name    string
	slack   float64
	samples []float64
}

func (s *soak) metric(name string) (float64, error) {
	response, err := s.load.client.Get(s.server.AdminURL + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)
	if match == nil {
		return 0, errors.Join(fmt.Errorf("there is no metric %s", name), err)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// watch samples the server while only the guests misbehave.
func (s *soak) watch(ctx context.Context, length time.Duration) ([]gauge, error) {
	const samples, mib = 60, 1 << 20
	gauges := []gauge{
		{name: "goroutines", slack: 64},             // idle runners
		{name: "server, MiB resident", slack: 128},  // Pebble's cache and memtables
		{name: "sandbox, MiB resident", slack: 128}, // one hostile run
	}
	for range samples {
		if err := s.server.livesFor(ctx, length/samples); err != nil {
			return nil, err
		}
		goroutines, metricErr := s.metric("go_goroutines")
		_, own, children, err := s.server.family()
		if err = errors.Join(err, metricErr); err != nil {
			return nil, err
		}
		for i, value := range []float64{goroutines, own / mib, children / mib} {
			gauges[i].samples = append(gauges[i].samples, value)
		}
	}
	return gauges, nil
}

// checkFlat compares the medians of the second and the last quarter. In the first, the server is warming up.
func checkFlat(gauges []gauge) (err error) {
	for _, g := range gauges {
		var medians []float64
		for quarter := range slices.Chunk(g.samples, len(g.samples)/4) {
			medians = append(medians, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
		}
		log.Printf("%s, by quarter: %.0f", g.name, medians)
		if medians[3] > medians[1]*1.25+g.slack {
			err = errors.Join(err, fmt.Errorf("%s rose from %.0f to %.0f", g.name, medians[1], medians[3]))
		}
	}
	return err
}

func (s *soak) backlogIsEmpty() bool {
	backlog, err := s.metric("hookwell_backlog_deliveries")
	return err == nil && backlog == 0
}

func (s *soak) checkDeliveries(ctx context.Context) error {
	err := eventually(ctx, "the backlog has run", s.backlogIsEmpty)
	counters := map[string][]*sender{}
	for _, sender := range s.load.senders {
		err = errors.Join(err, s.checkHistory(ctx, sender))
		if sender.role == counter {
			counters[sender.Package] = append(counters[sender.Package], sender)
		}
	}
	for _, senders := range counters {
		err = errors.Join(err, s.checkCounter(ctx, senders))
	}
	return err
}

// checkHistory finds each acknowledged delivery with its outcome.
func (s *soak) checkHistory(ctx context.Context, sender *sender) error {
	outcomes := map[domain.Outcome]int{}
	for filter := (control.DeliveryFilter{Package: sender.Package, Webhook: sender.Webhook, Limit: control.MaxPageSize}); ; {
		page, err := api.ListDeliveries.Call(ctx, s.server.Client, filter)
		if err != nil {
			return err
		}
		for _, delivery := range page.Deliveries {
			outcomes[delivery.Outcome]++
		}
		if page.NextCursor == nil {
			break
		}
		filter.Cursor = *page.NextCursor
	}
	whole := outcomes[domain.Delivered] == sender.acknowledged
	if sender.role == hostile {
		// A failure frees its id, so one whose answer was lost fails twice.
		whole = outcomes[domain.Delivered] == 0 && outcomes[domain.Failed] >= sender.acknowledged
	}
	if !whole || outcomes[domain.Queued] > 0 || sender.acknowledged == 0 {
		return fmt.Errorf("%s %s acknowledged %d deliveries, and its history has %v", sender.Package, sender.Webhook, sender.acknowledged, outcomes)
	}
	if sender.role == hostile || outcomes[domain.Failed] > 0 {
		log.Printf("%s %s: %v", sender.Package, sender.Webhook, outcomes)
	}
	return nil
}

// checkCounter compares one package's counter with its distinct deliveries. The first sender is sync.
func (s *soak) checkCounter(ctx context.Context, senders []*sender) error {
	reader := senders[0]
	if err := s.load.sendNext(ctx, reader); err != nil {
		return err
	}
	distinct, counts := 0, []int(nil)
	for _, sender := range senders {
		distinct, counts = distinct+sender.acknowledged, append(counts, sender.counts...)
	}
	total := reader.counts[len(reader.counts)-1]
	log.Printf("%s: %d distinct deliveries, and the counter is %d", reader.Package, distinct, total)
	if total != distinct {
		return fmt.Errorf("the counter of %s is off by %d", reader.Package, total-distinct)
	}
	if slices.Sort(counts); len(slices.Compact(slices.Clone(counts))) != len(counts) {
		return fmt.Errorf("two deliveries to %s got the same count", reader.Package)
	}
	return nil
}

func (s *soak) checkAudit() error {
	output, err := s.server.command("audit", "replay").CombinedOutput()
	log.Printf("audit replay: %s", strings.TrimSpace(string(output)))
	if err != nil {
		return fmt.Errorf("audit replay: %w", err)
	}
	return nil
}
