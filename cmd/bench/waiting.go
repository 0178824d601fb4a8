package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// planner asks for a thousand runs of itself over the next year or, given a URL, for one that fetches it at a time.
const planner = `import { workflows } from 'kody:runtime'
export default async ({ url, runAt }) => {
  if (runAt) return workflows.create({ exportName: './p', params: { url }, runAt })
  if (url) return fetch(url).then(() => null)
  for (let i = 0; i < 1000; i++) {
    const runAt = Date.now() + (1 + Math.random() * 360) * 864e5
    await workflows.create({ exportName: './p', params: { i }, runAt, idempotencyKey: crypto.randomUUID() })
  }
}`

// waiting measures a server with many follow-up runs that wait for their time.
func (s *scenario) waiting() {
	arrived := make(chan time.Time, 1)
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- time.Now() }))
	defer service.Close()
	hooks := must(s.h.publish(s.ctx, s.script(planner), "planner", 2, syncMode+`, "inputMode": "params"`))
	must(api.AllowHost.Call(s.ctx, s.h.Client, control.PackageHost{Package: "planner", Host: service.Listener.Addr().String()}))
	var sent atomic.Int64
	post := func(body []byte) error {
		status, answer, err := hooks.post(s.ctx, hooks.targets[sent.Add(1)%2], body, signature(body))
		if err == nil && status != http.StatusOK {
			err = fmt.Errorf("got %d %s", status, answer)
		}
		return err
	}
	for _, size := range []int{0, 100_000, 1_000_000} {
		count := func() int { return must(api.ListWaiting.Call(s.ctx, s.h.Client, control.WaitingQuery{Limit: 1})).Total }
		var filling errgroup.Group
		filling.SetLimit(16)
		for left := size - count(); left > 0; left -= domain.MaxFollowUps {
			filling.Go(func() error { return post([]byte("{}")) })
		}
		must(0, filling.Wait())
		afterKill := s.restart(syscall.SIGKILL, &hooks)
		afterStop := s.restart(syscall.SIGTERM, &hooks)
		fmt.Printf("  %d waiting: ready %v after SIGKILL, and %v after SIGTERM with %.2f s of processor time and %s\n",
			count(), afterKill, afterStop, s.processorSeconds(), s.h.memory())

		// These take in the pass that seals every entry again, ten seconds after a start.
		var late []time.Duration
		for range 60 {
			due := time.Now().Add(500 * time.Millisecond).Truncate(time.Millisecond)
			must(0, post(fmt.Appendf(nil, `{"url": %q, "runAt": %d}`, service.URL, due.UnixMilli())))
			late = append(late, (<-arrived).Sub(due).Round(time.Millisecond))
		}
		slices.Sort(late)
		fmt.Printf("    a due run makes its request after %v (median of 60) and at most %v; then %.2f s and %s\n",
			late[len(late)/2], late[len(late)-1], s.processorSeconds(), s.h.memory())
	}
}

// processorSeconds is what the server has used since it started, without its sandbox.
func (s *scenario) processorSeconds() float64 {
	return must(must(procfs.NewProc(s.h.Cmd.Process.Pid)).Stat()).CPUTime()
}
