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
	Jobs        []string      `help:"Jobs, or 'handlers' for those of the means. The default is all."`
	Connections []int         `default:"64,1" help:"Numbers of connections."`
	Only        []string      `help:"Systems. The default is all."`
	Rounds      int           `default:"3" help:"Measurements of each system, of which the median is printed."`
	Duration    time.Duration `default:"3s" help:"The length of a measurement, in whole seconds."`
	WarmUp      time.Duration `default:"1s" help:"The load before each measurement."`
}

// measurement is one system's run under one load. drain is how long its backlog lasted afterwards.
type measurement struct {
	tally
	drain time.Duration
	cpu   cpuTime
}

func (c *compareCmd) Run(ctx context.Context) error {
	jobs, err := jobsNamed(c.Jobs)
	if err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer w.remove()
	summaries := map[int]*summary{}
	for _, j := range jobs {
		body, err := payload(j.payload)
		if err != nil {
			return err
		}
		systems := slices.DeleteFunc(w.systems(j), func(s system) bool { return len(c.Only) > 0 && !slices.Contains(c.Only, s.name) })
		for _, connections := range c.Connections {
			measured := map[string][]measurement{}
			for range c.Rounds {
				for _, s := range systems {
					m, err := c.measure(ctx, w, s, body, connections)
					if err != nil {
						return fmt.Errorf("%s, %s, %d connections: %w", s.name, j.name, connections, err)
					}
					measured[s.name] = append(measured[s.name], m)
				}
			}
			fmt.Printf("\n%s (%d bytes), %d connections, median of %d rounds of %v\n\n", j.name, len(body), connections, c.Rounds, c.Duration)
			printTable(systems, measured)
			if summaries[connections] == nil {
				summaries[connections] = &summary{}
			}
			summaries[connections].add(j, measured)
		}
	}
	for _, connections := range c.Connections {
		summaries[connections].print(connections)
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
	start, before, passedOn := time.Now(), cpuTimeOf(r.Cmd.Process.Pid), w.service.requests.Load()
	if m.tally, err = e.load(ctx, body, connections, c.Duration); err == nil && r.hookwell != nil {
		m.drain, err = r.hookwell.drain(ctx)
	}
	if m.cpu = cpuTimeOf(r.Cmd.Process.Pid).since(before); err != nil || r.hookwell == nil {
		return m, err
	}
	if s.name == forwardJob.name {
		// The peer answers once it has passed a body on, so Hookwell's time runs until it has too.
		m.Micros += float64(m.drain.Microseconds())
		if passedOn = w.service.requests.Load() - passedOn; passedOn < int64(m.accepted()) {
			return m, fmt.Errorf("%d requests got a 2xx, and %d were passed on", m.accepted(), passedOn)
		}
	}
	return m, r.hookwell.confirm(ctx, start, m.accepted())
}
