package main

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/build"
)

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
	// It names the first function. Metering drops any other custom section, and wazero would then share the native code.
	module := fmt.Appendf(slices.Clone(built.Blobs[built.Programs[export].Module]), "\x00\x0d\x04name\x01\x06\x01\x00\x03%03d", n)
	hash := domain.ModuleHash(module)
	return &build.Package{Manifest: built.Manifest, Programs: map[string]domain.Program{export: {Module: hash}}, Blobs: map[string][]byte{hash: module}}
}

func (s *scenario) goPackages() {
	const count = 100
	all := endpoint{address: s.h.Address}
	for i := range count {
		built := distinctModule(must(s.w.build(s.ctx, "packages/push-go")), i)
		all.targets = append(all.targets, must(s.h.publish(s.ctx, built, fmt.Sprint("p", i), 20, syncMode)).targets...)
	}
	s.sendEach(all)
	t := must(all.load(s.ctx, s.push, 64, 5*time.Second))
	fmt.Printf("  %d different Go packages: %s at %.0f sync calls/s, p99 %.0f ms\n", count, s.h.memory(), t.rate(), t.P99/1000)
}

// handler publishes one of the TypeScript handlers as a package of its own.
func (s *scenario) handler(handler, name string, webhooks int) endpoint {
	built, export, err := s.w.handlerIn(s.ctx, job{handler: handler}, "ts")
	must(0, err)
	only := *built
	only.Manifest = &manifest.Manifest{Webhooks: []manifest.Webhook{{Export: export}}}
	return must(s.h.publish(s.ctx, &only, name, webhooks, syncMode))
}

// bursts shows what packages do to each other, one after another and all at once.
func (s *scenario) bursts() {
	rate := func(e endpoint) float64 { return must(e.load(s.ctx, s.push, 64, 2*time.Second)).rate() }
	fields, mixed := s.handler("fields", "fields", benchWebhooks), endpoint{address: s.h.Address}
	packages := []endpoint{fields, s.handler("counter", "counter", 200)}
	rate(fields)
	before := rate(fields)
	for i := range 3 {
		packages = append(packages, s.handler("validate", fmt.Sprint("zod", i), 200))
		rate(packages[len(packages)-1])
	}
	fmt.Printf("  three fields: %.0f/s, and %.0f/s just after bursts of three zod packages\n", before, rate(fields))
	for i := range 200 {
		for _, e := range packages {
			mixed.targets = append(mixed.targets, e.targets[i])
		}
	}
	fmt.Printf("  those four and the counter in turn: %.0f/s\n", rate(mixed))
}

// sdk times a package with a large SDK, from its source to its first answer.
func (s *scenario) sdk() {
	dir := must(s.w.handlers())
	fmt.Printf("  building all TypeScript handlers: %v\n", timed(func() { must(build.Dir(s.ctx, dir, build.Options{})) }))
	var e endpoint
	fmt.Printf("  publishing the one with Stripe's SDK: %v\n", timed(func() { e = s.handler("stripe", "stripe", 1) }))
	fmt.Printf("  its first delivery: %v\n", timed(func() { s.sendEach(e) }))
	s.restart(syscall.SIGTERM, &e)
	fmt.Printf("  its first after a restart: %v\n", timed(func() { s.sendEach(e) }))
}
