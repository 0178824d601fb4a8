package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

func (s *scenario) history() {
	fmt.Printf("  idle and empty: %s\n", s.h.memory())
	measured, filler := s.publish("packages/push-ts", "ts", benchWebhooks, syncMode), s.publish("packages/push-rust", "fill", 4*benchWebhooks, syncMode)
	small, stored := must(payload("200B")), 0
	for _, size := range []int{100_000, 1_000_000} {
		for stored < size {
			stored += must(filler.load(s.ctx, small, 64, time.Second)).accepted()
		}
		var rounds []tally
		for range 3 {
			rounds = append(rounds, must(measured.load(s.ctx, s.push, 64, 5*time.Second)))
		}
		fmt.Printf("  from %d deliveries stored: %.0f sync TypeScript calls/s\n", stored, median(rounds, tally.rate))
		for _, round := range rounds {
			stored += round.accepted()
		}
	}
	fmt.Printf("  ready after SIGKILL under load: %v\n", s.restart(syscall.SIGKILL, &measured))
	fmt.Printf("  ready after SIGTERM: %v\n", s.restart(syscall.SIGTERM, &measured))
	s.sendEach(endpoint{measured.address, measured.targets[:1]})
	time.Sleep(15 * time.Second)
	fmt.Printf("  idle with %d deliveries and %d webhooks: %s\n", stored, len(measured.targets)+len(filler.targets), s.h.memory())
}

func (s *scenario) backlog() {
	stuck := s.publish("probe", "stuck", 3*benchWebhooks, ackMode+`, "concurrency": 1`).withQuery("do=sleep&with=3600000")
	queued := 0
	for size := 100_000; size <= 500_000; size += 100_000 {
		for queued < size {
			queued += must(stuck.load(s.ctx, s.push, 64, time.Second)).accepted()
		}
		fmt.Printf("  %d queued: %s\n", queued, s.h.memory())
	}
	fmt.Printf("  ready after SIGKILL: %v\n", s.restart(syscall.SIGKILL))
}

func (s *scenario) spinners() {
	ack, calm := s.publish("packages/push-rust", "ack", benchWebhooks, ackMode), s.publish("packages/push-ts", "calm", 100, syncMode)
	var spinning endpoint
	for i := range 10 {
		spinning = endpoint{s.h.Address, append(spinning.targets, s.publish("probe", fmt.Sprint("spin", i), 5, ackMode).targets...)}
	}
	s.sendEach(spinning.withQuery("do=spin"))
	time.Sleep(2 * time.Second)
	t := must(calm.load(s.ctx, s.push, 1, 5*time.Second))
	fmt.Printf("  50 guests of 10 packages spin: a sync call takes %.1f ms, p99 %.1f ms\n", t.P50/1000, t.P99/1000)
	t = must(ack.load(s.ctx, s.push, 64, 5*time.Second))
	fmt.Printf("  and ack answers %.0f/s on 64 connections, p99 %.1f ms\n", t.rate(), t.P99/1000)
}

func (s *scenario) waiters() {
	const runs = 500
	var waiting atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		waiting.Add(1)
		<-r.Context().Done()
	}))
	defer mock.Close()
	defer mock.CloseClientConnections()
	e := must(s.h.publish(s.ctx, s.script(fmt.Sprintf(`export default () => fetch(%q)`, mock.URL)), "waiter", runs, ackMode))
	must(api.AllowHost.Call(s.ctx, s.h.Client, control.PackageHost{Package: "waiter", Host: mock.Listener.Addr().String()}))
	s.sendEach(e)
	time.Sleep(5 * time.Second)
	fmt.Printf("  %d of %d TypeScript runs wait on a slow mock: %s\n", waiting.Load(), runs, s.h.memory())
}

func (s *scenario) largeBody() {
	const limit = 25 << 20
	s.push = must(withManyCommits(s.push, limit-len(s.push)))
	for _, language := range []string{"ts", "go", "rust"} {
		e := s.publish("packages/push-"+language, language, 1, fmt.Sprintf(`%s, "maxBodyBytes": %d`, syncMode, limit))
		s.sendEach(e)
		fmt.Printf("  three fields of %d bytes, in %s: %v\n", len(s.push), language, timed(func() { s.sendEach(e) }))
	}
}

func (s *scenario) retries() {
	const count = 100_000
	e, failed := must(s.h.publish(s.ctx, s.script(`export default () => { throw new Error('broken') }`), "p", benchWebhooks, ackMode)), 0
	for failed < count {
		failed += must(e.load(s.ctx, s.push, 64, time.Second)).accepted()
	}
	must(s.h.drain(s.ctx))
	must(0, s.h.declare(s.ctx, s.script(`export default () => 1`), "./p", "p", benchWebhooks, ackMode))
	var did control.Retried
	took := timed(func() { did = must(api.RetryDeliveries.Call(s.ctx, s.h.Client, control.DeliveryFilter{Package: "p"})) })
	fmt.Printf("  %d failures are queued again in %v, and have run after %v more\n", did.Retried, took, must(s.h.drain(s.ctx)).Round(time.Millisecond))
}
