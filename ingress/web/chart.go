package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/history"
)

// A chart is laid out in percentages, so that it fits any width and its text keeps its size.
const (
	barShare = 0.72
	// leastHeight keeps one failure visible among a million deliveries.
	leastHeight = 1.2
	gridSteps   = 4
	maxTicks    = 5
)

// chart counts what the list under it has. Each of its numbers is a link to the same filter, narrowed to those rows.
type chart struct {
	// Totals and All are of every outcome. The bars and their Sum are only of the filter's.
	Totals   []total
	All, Sum int
	Grid     []gridLine
	Bars     []bar
}

type total struct {
	Outcome domain.Outcome
	Count   int
}

type gridLine struct{ Y, Label string }

type bar struct {
	// The slot is the bar with the room around it, all of which can be pressed.
	SlotX, SlotWidth, X, Width, Middle string
	// Since and Until are the filter's own for the first and the last bar, and so may be empty.
	Since, Until string
	Title, Tick  string
	Segments     []segment
}

type segment struct {
	Outcome   domain.Outcome
	Y, Height string
}

// usualOutcomes have a total even when it is zero.
var usualOutcomes = []domain.Outcome{domain.Delivered, domain.Failed, domain.Rejected}

// stacked returns every outcome, in the order of a bar from its foot.
func stacked() []domain.Outcome {
	rest := slices.DeleteFunc(domain.Outcomes(), func(o domain.Outcome) bool { return slices.Contains(usualOutcomes, o) })
	return slices.Concat(usualOutcomes, rest)
}

func percent(value float64) string { return fmt.Sprintf("%.2f%%", value) }

func (r *request) chartOf(filter control.DeliveryFilter, p period, now time.Time) (*chart, error) {
	began, err := r.Control.Deliveries.LogBegan()
	if err != nil {
		return nil, err
	}
	from, to, length := filter.Since, now.Add(time.Millisecond), p.length
	if !filter.Until.IsZero() && filter.Until.Before(to) {
		to = filter.Until
	}
	if p.bars == 0 {
		if from.Before(began) {
			from = began.In(now.Location())
		}
		length = barLengthFor(to.Sub(from))
	}
	starts := []time.Time{from}
	for next := length.add(length.start(from), 1); next.Before(to) && len(starts) <= maxBars; next = length.add(next, 1) {
		starts = append(starts, next)
	}
	counts, err := r.Control.Deliveries.Tally(r.ctx, r.caller, filter, starts[1:])
	if err != nil {
		return nil, err
	}
	c := newChart(counts, filter.Outcomes)
	c.label(starts, length, filter)
	return c, nil
}

func newChart(periods []history.Counts, chosen []domain.Outcome) *chart {
	c, shown, heights := &chart{}, stacked(), make([]int, len(periods))
	if len(chosen) > 0 {
		shown = chosen
	}
	for _, outcome := range stacked() {
		sum := 0
		for i, counts := range periods {
			if sum += counts[outcome]; slices.Contains(shown, outcome) {
				heights[i], c.Sum = heights[i]+counts[outcome], c.Sum+counts[outcome]
			}
		}
		if c.All += sum; sum > 0 || slices.Contains(usualOutcomes, outcome) || slices.Contains(chosen, outcome) {
			c.Totals = append(c.Totals, total{outcome, sum})
		}
	}
	step := gridStep(slices.Max(heights))
	for i := range gridSteps + 1 {
		c.Grid = append(c.Grid, gridLine{percent(100 - float64(i)*100/gridSteps), brief(i * step)})
	}
	slot := 100 / float64(len(periods))
	for i, counts := range periods {
		b, left := newBar(counts, shown, step*gridSteps), slot*float64(i)
		b.SlotX, b.SlotWidth, b.Middle = percent(left), percent(slot), percent(left+slot/2)
		b.X, b.Width = percent(left+slot*(1-barShare)/2), percent(slot*barShare)
		c.Bars = append(c.Bars, b)
	}
	return c
}

func newBar(counts history.Counts, shown []domain.Outcome, top int) (b bar) {
	var parts []string
	y := 100.0
	for _, outcome := range shown {
		if n := counts[outcome]; n > 0 {
			height := max(100*float64(n)/float64(top), leastHeight)
			y -= height
			b.Segments = append(b.Segments, segment{outcome, percent(y), percent(height)})
			parts = append(parts, count(n)+" "+strings.ToLower(outcomeName(outcome)))
		}
	}
	b.Title = strings.Join(parts, ", ")
	return b
}

// label gives the bars their times. The last ends with the filter's span, so it also has what comes from now on.
func (c *chart) label(starts []time.Time, length barLength, filter control.DeliveryFilter) {
	edges := slices.Concat([]time.Time{filter.Since}, starts[1:], []time.Time{filter.Until})
	perTick := (len(starts) + maxTicks - 1) / maxTicks
	for i, start := range starts {
		b := &c.Bars[i]
		b.Since, b.Until = timeParam(edges[i]), timeParam(edges[i+1])
		b.Title = "From " + start.Format("Jan 2, 2006, 15:04:05 MST") + ": " + b.Title
		if i%perTick == perTick/2 {
			b.Tick = start.Format(length.tick)
		}
	}
}

// timeParam writes a time for an address, and nothing for the zero time.
func timeParam(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// gridStep returns the smallest round number of which gridSteps reach the tallest bar.
func gridStep(tallest int) int {
	for power := 1; ; power *= 10 {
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
