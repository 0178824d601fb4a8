package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

type compareCmd struct {
	Sizes       []string      `default:"7KB,200B,1MB" help:"Bodies."`
	Connections []int         `default:"64,1,512" help:"Numbers of connections."`
	Only        []string      `help:"Systems. The default is all."`
	Rounds      int           `default:"3" help:"Measurements of each system, of which the median is printed."`
	Duration    time.Duration `default:"5s" help:"The length of a measurement, in whole seconds."`
	WarmUp      time.Duration `default:"1s" help:"The load before each measurement."`
}

// measurement is one system's run under one load. drain is how long its backlog lasted afterwards.
type measurement struct {
	tally
	drain time.Duration
}

func (c *compareCmd) Run(ctx context.Context) error {
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer w.remove()
	systems := slices.DeleteFunc(w.systems(), func(s system) bool { return len(c.Only) > 0 && !slices.Contains(c.Only, s.name) })
	for _, size := range c.Sizes {
		body, err := payload(size)
		if err != nil {
			return err
		}
		for _, connections := range c.Connections {
			measured := map[string][]measurement{}
			for range c.Rounds {
				for _, s := range systems {
					m, err := c.measure(ctx, w, s, body, connections)
					if err != nil {
						return fmt.Errorf("%s, %s, %d connections: %w", s.name, size, connections, err)
					}
					measured[s.name] = append(measured[s.name], m)
				}
			}
			fmt.Printf("\n%s (%d bytes), %d connections, median of %d rounds of %v\n\n", size, len(body), connections, c.Rounds, c.Duration)
			printTable(systems, measured)
		}
	}
	return nil
}

func (c *compareCmd) measure(ctx context.Context, w *workspace, s system, body []byte, connections int) (m measurement, err error) {
	dir, err := w.newDir()
	if err != nil {
		return m, err
	}
	defer os.RemoveAll(dir)
	r, err := s.start(ctx, dir)
	if err != nil {
		return m, err
	}
	defer r.Stop(syscall.SIGKILL)
	e := endpoint{r.Address, r.targets}
	if err := e.check(ctx, body, s.want); err != nil {
		return m, err
	}
	if _, err := e.load(ctx, body, min(connections, 64), c.WarmUp); err != nil {
		return m, err
	}
	// What the warm-up left under way must not count for or against the measurement.
	if err := e.check(ctx, body, s.want); err != nil {
		return m, err
	}
	if r.hookwell != nil {
		if _, err := r.hookwell.drain(ctx); err != nil {
			return m, err
		}
	}
	syscall.Sync()
	start := time.Now()
	if m.tally, err = e.load(ctx, body, connections, c.Duration); err != nil || r.hookwell == nil {
		return m, err
	}
	if m.drain, err = r.hookwell.drain(ctx); err != nil {
		return m, err
	}
	return m, r.hookwell.confirm(ctx, start, m.accepted())
}

func sorted[T any](all []T, value func(T) float64) []float64 {
	values := make([]float64, len(all))
	for i, item := range all {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values
}

func median[T any](all []T, value func(T) float64) float64 { return sorted(all, value)[len(all)/2] }

func printTable(systems []system, measured map[string][]measurement) {
	fmt.Println("| System | 2xx/s | Range | Ratio | p50 ms | p99 ms | Not 2xx | Drain s |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, s := range systems {
		all, ratio, others := measured[s.name], "", 0
		rates := sorted(all, measurement.rate)
		if peer := measured[baseline]; peer != nil {
			ratio = fmt.Sprintf("%.2f", median(all, measurement.rate)/median(peer, measurement.rate))
		}
		for _, m := range all {
			others += m.Refused + m.Broken
		}
		fmt.Printf("| %s | %.0f | %.0f–%.0f | %s | %.2f | %.2f | %d | %.1f |\n", s.name, median(all, measurement.rate), rates[0], rates[len(rates)-1], ratio,
			median(all, func(m measurement) float64 { return m.P50 / 1000 }), median(all, func(m measurement) float64 { return m.P99 / 1000 }),
			others, median(all, func(m measurement) float64 { return m.drain.Seconds() }))
	}
}
