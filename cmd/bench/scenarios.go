package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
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

func (s *scenario) packages() {
	all := endpoint{address: s.h.Address}
	for i := range 200 {
		var built *build.Package
		switch i % 10 {
		case 0:
			built = distinctModule(must(s.w.build(s.ctx, "packages/push-go")), i)
		case 1:
			built = distinctModule(must(s.w.build(s.ctx, "packages/push-rust")), i)
		default:
			built = s.script(fmt.Sprintf(`export default (input) => ({ n: %d, ref: input.request.json.ref })`, i))
		}
		all.targets = append(all.targets, must(s.h.publish(s.ctx, built, fmt.Sprint("p", i), 4, syncMode)).targets...)
	}
	s.sendEach(all)
	t := must(all.load(s.ctx, s.push, 64, 10*time.Second))
	fmt.Printf("  160 TypeScript, 20 Go and 20 Rust packages, no two alike: %s at %.0f sync calls/s\n", s.h.memory(), t.rate())
}

func (s *scenario) script(source string) *build.Package {
	return must(build.Files(s.ctx, map[string][]byte{
		"package.json": []byte(`{"name": "p", "exports": {"./p": "./p.ts"}, "kody": {"webhooks": [{"name": "p", "export": "p"}]}}`),
		"p.ts":         []byte(source),
	}, build.Options{}))
}

// distinctModule adds a custom section, so that the server can share nothing with another copy.
func distinctModule(built *build.Package, n int) *build.Package {
	export := built.Manifest.Webhooks[0].Export
	module := append(slices.Clone(built.Blobs[built.Programs[export].Module]), 0, 3, 1, 'n', byte(n))
	hash := domain.ModuleHash(module)
	return &build.Package{Manifest: built.Manifest, Programs: map[string]domain.Program{export: {Module: hash}}, Blobs: map[string][]byte{hash: module}}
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
