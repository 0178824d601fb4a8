package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

// A chart is laid out in percentages, so that it fits any width and its text keeps its size.
const (
	barShare = 0.72
	// leastHeight keeps one failure visible among a million deliveries.
	leastHeight = 1.2
	gridSteps   = 4
)

// period is a stretch of time that the chart can show.
type period struct {
	Name, Label string
	step        time.Duration
	buckets     int
	// A bar in every perTick is labelled, in the layout tick.
	perTick int
	tick    string
}

func periods() []period {
	return []period{
		{"24h", "24 hours", time.Hour, 24, 4, "15:04"},
		{"7d", "7 days", 4 * time.Hour, 42, 6, "Mon"},
		{"30d", "30 days", 24 * time.Hour, 30, 6, "Jan 2"},
	}
}

type bucket struct {
	Start  time.Time
	Counts history.Counts
}

type chart struct {
	Totals []total
	Sum    int
	Grid   []gridLine
	Bars   []bar
}

type total struct {
	Outcome domain.Outcome
	Count   int
}

type gridLine struct {
	Y     string
	Label string
}

type bar struct {
	X, Width, Middle string
	Since, Until     string
	Title            string
	// Tick labels the axis under some bars. Hourly says that it is a time of day.
	Tick     string
	Hourly   bool
	Segments []segment
}

type segment struct {
	Outcome   domain.Outcome
	Y, Height string
}

func charted() []domain.Outcome {
	return []domain.Outcome{domain.Delivered, domain.Duplicate, domain.Failed, domain.Rejected, domain.RateLimited}
}

func percent(value float64) string { return fmt.Sprintf("%.2f%%", value) }

func newChart(p period, buckets []bucket) (c chart) {
	for _, outcome := range charted() {
		c.Totals = append(c.Totals, total{Outcome: outcome})
	}
	var tallest int
	for _, bucket := range buckets {
		var sum int
		for i, t := range c.Totals {
			c.Totals[i].Count += bucket.Counts[t.Outcome]
			sum += bucket.Counts[t.Outcome]
		}
		c.Sum, tallest = c.Sum+sum, max(tallest, sum)
	}
	step := gridStep(tallest)
	for i := range int(gridSteps + 1) {
		c.Grid = append(c.Grid, gridLine{percent(100 - float64(i)*100/gridSteps), brief(i * step)})
	}
	slot := 100 / float64(len(buckets))
	for i, bucket := range buckets {
		b := newBar(bucket, p.step, step*gridSteps)
		b.X, b.Width, b.Middle = percent(slot*(float64(i)+(1-barShare)/2)), percent(slot*barShare), percent(slot*(float64(i)+0.5))
		if i%p.perTick == p.perTick/2 {
			b.Tick, b.Hourly = bucket.Start.Format(p.tick), p.step == time.Hour
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

func newBar(bucket bucket, length time.Duration, top int) bar {
	b := bar{Since: bucket.Start.Format(time.RFC3339), Until: bucket.Start.Add(length).Format(time.RFC3339)}
	lines, y := []string{"From " + bucket.Start.Format("Jan 2, 15:04 UTC")}, 100.0
	for _, outcome := range charted() {
		if n := bucket.Counts[outcome]; n > 0 {
			height := max(100*float64(n)/float64(top), leastHeight)
			y -= height
			b.Segments = append(b.Segments, segment{outcome, percent(y), percent(height)})
			lines = append(lines, outcomeName(outcome)+": "+count(n))
		}
	}
	b.Title = strings.Join(lines, "\n")
	return b
}

// gridStep returns the smallest round number of which gridSteps reach the tallest bar.
func gridStep(tallest int) int {
	for power := int(1); ; power *= 10 {
		for _, tenths := range []int{10, 15, 20, 25, 30, 40, 50} {
			if step := tenths * power / 10; step*gridSteps >= tallest {
				return step
			}
		}
	}
}

func brief(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%gM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%gk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}
