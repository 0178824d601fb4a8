package withfollowups

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestOnlyRequestsOfFinishedStepsAreLeftOutOfARetry(t *testing.T) {
	t.Parallel()
	s := start(t)
	for name, c := range map[string]struct {
		code     string
		outcome  domain.Outcome
		requests string
	}{
		"one after the other": {`step('a', () => post(u + '/a')).then(() => post(u + '/flaky'))`, domain.Delivered, "/a /flaky /flaky"},
		"side by side": {
			`Promise.allSettled([step('b', () => post(u + '/flaky')), step('a', () => post(u + '/a').then(() => post(u + '/b')))])
				.then(([b]) => { if (b.reason) throw b.reason })`, domain.Delivered, "/a /b /flaky /flaky",
		},
		"nested": {
			`step('outer', () => step('inner', () => post(u + '/a')).then(() => post(u + '/flaky')))`, domain.Delivered, "/a /flaky /flaky",
		},
		"with keys that are new each time": {
			`step('a', () => post(u + '/a', {'idempotency-key': Math.random()})).then(() => post(u + '/flaky'))
				.then(() => post(u + '/a', {'idempotency-key': Math.random()}))`, domain.Delivered, "/a /a /flaky /flaky",
		},
		"in a step that did not finish": {`step('a', () => post(u + '/a').then(() => post(u + '/flaky')))`, domain.Failed, "/a /flaky"},
		"outside a step, while it runs": {
			`(() => {
				let begin; const outside = new Promise((resolve) => begin = resolve).then(() => post(u + '/outside'))
				return step('a', () => (begin(), outside)).then(() => post(u + '/flaky'))
			})()`, domain.Failed, "/flaky /outside",
		},
	} {
		mock := startService(t)
		detail := s.send(`((u) => %s)(%q)`, c.code, mock.URL)
		expect(t, name, fmt.Sprint(detail.Delivery.Outcome, " ", mock.requests()), fmt.Sprint(c.outcome, " ", c.requests))
	}
	s.CheckReplay()
}

func TestStepsLastThroughARestartAndTheOwnersRetry(t *testing.T) {
	t.Parallel()
	s, mock := start(t), startService(t)
	failed := s.send(`step('a', () => post('%s/a').then((text) => [text, new Date(0)]))
		.then((a) => step('nothing', () => {}).then((none) => process.env.FIXED ? [...a, typeof none] : a.b.c))`, mock.URL)
	expect(t, "the first outcome", failed.Delivery.Outcome, domain.Failed)
	s.Restart()
	servertest.Do(s.Server, api.SetVariable, control.NewVariable{Package: "p", Name: "FIXED", Value: "1"})
	servertest.Do(s.Server, api.RetryDelivery, control.DeliveryRef{ID: failed.Delivery.ID})
	expect(t, "the result", string(s.ended(failed.Delivery.ID).Runs[1].Result), `["/a","1970-01-01T00:00:00.000Z","undefined"]`)
	expect(t, "the requests", mock.requests(), "/a")
	expect(t, "the bytes of bodies and steps", s.bodyBytes(), 0)
}

func TestWhatAStepRefuses(t *testing.T) {
	t.Parallel()
	s := start(t)
	for code, part := range map[string]string{
		`step('a', () => storage.set('k', 1))`:                              `storage.set: not allowed inside the step "a"`,
		`step('a', () => storage.get('k').then(() => storage.delete('k')))`: `storage.delete: not allowed inside`,
		`step('a', () => workflows.create({exportName: 'next'}))`:           `workflows.create: not allowed inside`,
		`step('a', () => 1).then(() => step('a', () => 2))`:                 "give each a name of its own",
		`step('', () => 1)`:                    "must be 1 to 256 bytes",
		`step('a', 1)`:                         "a name and a function",
		`step('a', () => 'x'.repeat(2 ** 20))`: "may be 1 MiB",
	} {
		expectFailure(t, s.call("%s", code), part)
	}
	beside := s.call(`(() => {
		let begin; const write = new Promise((resolve) => begin = resolve).then(() => storage.set('k', 1))
		return step('a', () => (begin(), write)).then(() => storage.get('k'))
	})()`)
	expect(t, "a write beside a step", string(beside.Result)+beside.Detail, "1")
}

func TestARunThatTimesOutAfterAStepGoesOn(t *testing.T) {
	t.Parallel()
	s := start(t, func(c *server.Config) { c.RunTimeout = 2 * time.Second })
	detail := s.send(`(() => {
		let fresh = false
		return step('a', () => fresh = true).then(() => fresh ? new Promise((resolve) => setTimeout(resolve, 1e6)) : 'done')
	})()`)
	expect(t, "the runs", fmt.Sprintf("%s %s", detail.Runs[0].Failure, detail.Runs[len(detail.Runs)-1].Result), `timeout "done"`)
}

func TestTheGoAndRustSDKs(t *testing.T) {
	t.Parallel()
	for _, guest := range []string{"steps", "steps-rust"} {
		t.Run(guest, func(t *testing.T) {
			t.Parallel()
			if guest == "steps-rust" {
				guesttest.NeedRust(t)
			}
			s, mock := &site{Server: servertest.Start(t)}, startService(t)
			s.Publish(guestPackage(t, guest))
			servertest.Do(s.Server, api.AllowHost, control.PackageHost{Package: "p", Host: "127.0.0.1"})
			s.Mint("p", "ack").Post("", fmt.Sprintf(`{"url": %q}`, mock.URL))
			runs := s.ended(s.list("ack")[0].ID).Runs
			if len(runs) != 2 || len(runs[1].FollowUps) != 1 {
				t.Fatalf("got %+v", runs)
			}
			expect(t, "the requests", mock.requests(), "/charge /flaky /flaky")
			s.Advance(time.Hour)
			expect(t, "the follow-up run", string(s.ended(runs[1].FollowUps[0]).Runs[0].Result), `"/charge"`)
			job := servertest.Do(s.Server, api.RunJob, control.JobRef{Package: "p", Job: "nightly"})
			expect(t, "the job", string(s.ended(job.ID).Runs[0].Result), `"nightly"`)
		})
	}
}

func guestPackage(t *testing.T, guest string) control.Built {
	built, err := build.Dir(context.Background(), testkit.Path("testdata", "guests", guest), build.Options{Trust: !confine.CanConfineTools()})
	testkit.OK(t, err)
	return control.BuiltFrom(built)
}
