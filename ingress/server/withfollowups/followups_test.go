package withfollowups

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
	"github.com/hookwell/hookwell/runtime/executor"
)

const next = "workflow:next"

// createIn asks for a run of ./next after so many milliseconds.
func createIn(delay time.Duration, more string) string {
	return fmt.Sprintf(`workflows.create({exportName: 'next', runAt: Date.now() + %d, %s})`, delay.Milliseconds(), more)
}

func TestAFollowUpRunGetsItsParamsAndLinksToItsCause(t *testing.T) {
	t.Parallel()
	s := start(t)
	run := s.call(`workflows.create({exportName: './next', params: {text: 'é <b>'}})`)
	if !strings.Contains(string(run.Result), `"export_name":"./next"`) || len(run.FollowUps) != 1 {
		t.Fatalf("got %+v", run)
	}
	followUp := s.ended(run.FollowUps[0])
	expect(t, "the result", string(followUp.Runs[0].Result), `{"text":"é <b>"}`)
	expect(t, "the cause", followUp.Delivery.CausedBy, s.list("sync")[0].ID)
	expect(t, "the status", followUp.Delivery.HTTPStatus, nil)

	same := 0
	filter := control.RerunFilter{DeliveryFilter: control.DeliveryFilter{Package: "p"}}
	testkit.OK(t, api.Rerun.Each(context.Background(), s.Local, filter, func(result rerun.Result) error {
		if result.Verdict == rerun.Same {
			same++
		}
		return nil
	}))
	expect(t, "reruns that came out the same", same, 2)
	expect(t, "follow-up runs after the reruns", len(s.list(next)), 1)
	s.CheckReplay()
}

func TestAFailedRunCreatesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	expectFailure(t, s.call(`%s.then(() => { throw new Error('late') })`, createIn(0, `idempotencyKey: 'k'`)), "late")
	expect(t, "follow-up runs", len(s.list(next)), 0)
	expect(t, "those of a good run with that key", len(s.call("void %s", createIn(0, `idempotencyKey: 'k'`)).FollowUps), 1)
}

func TestBadArgumentsAreRefusedByName(t *testing.T) {
	t.Parallel()
	s := start(t)
	for arguments, part := range map[string]string{
		``:                      "exportName is required",
		`{exportName: './nxt'}`: "the package has ./hook, ./next",
		`{code: 'export {}'}`:   `"code" is not supported`,
		`{exportName: 'next', packageId: 'pkg_other'}`:                    "another package",
		`{exportName: 'next', params: [1]}`:                               "params must be a JSON object",
		`{exportName: 'next', params: {a: 'x'.repeat(2 ** 20)}}`:          "params may be 1 MiB",
		`{exportName: 'next', runAt: new Date('soon')}`:                   "not a valid time",
		`{exportName: 'next', runAt: '2030-01-01T10:00:00'}`:              "with its zone",
		`{exportName: 'next', runAt: 60000}`:                              "Unix milliseconds",
		`{exportName: 'next', runAt: new Date(Date.now() + 367 * 864e5)}`: "up to a year",
	} {
		expectFailure(t, s.call(`workflows.create(%s)`, arguments), part)
	}
	expectFailure(t, s.call(`Promise.all(Array.from({length: 1001}, () => %s))`, createIn(0, "")), "may create 1000")
	expect(t, "follow-up runs", len(s.list(next)), 0)
}

func TestARunWaitsThroughARestartAndAPublish(t *testing.T) {
	t.Parallel()
	s := start(t)
	inAYear := s.call("%s", createIn(365*24*time.Hour, "")).FollowUps[0]
	inAnHour := s.call("%s", createIn(time.Hour, "")).FollowUps[0]
	s.Restart()
	s.publish(`{}`, "console.log('changed')")

	first := servertest.Do(s.Server, api.ListWaiting, control.WaitingQuery{Limit: 1})
	second := servertest.Do(s.Server, api.ListWaiting, control.WaitingQuery{Cursor: *first.NextCursor})
	expect(t, "the pages", fmt.Sprint(first.Total, first.Runs[0].ID, len(second.Runs), second.Runs[0].ID), fmt.Sprint(2, inAnHour, 1, inAYear))
	expect(t, "the backlog", s.Deliveries.Backlog(), 0)

	s.Advance(time.Hour)
	expect(t, "the version that ran", s.ended(inAnHour).Runs[0].Version, 2)
	expect(t, "those left", s.waiting().Total, 1)
	s.CheckReplay()
}

func TestAWaitingRunOutlivesItsExport(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.call("%s", createIn(time.Hour, "")).FollowUps[0]
	s.Publish(servertest.Probe(t, "p", `"name": "sync"`))
	s.Advance(time.Hour)
	run := s.ended(id).Runs[0]
	expect(t, "the failure and the version", fmt.Sprint(run.Failure, run.Version), "1")
	s.CheckReplay()
}

func TestARepeatedKeyCreatesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	create := createIn(300*24*time.Hour, `idempotencyKey: 'k'`)
	id := s.call("Promise.all([%s, %[1]s])", create).FollowUps[0]
	// The ledger forgets other keys as its periods pass, which the keys of these runs make it do.
	for period := range 2 {
		s.Advance(domain.LedgerRetention)
		for turn := range 5 {
			s.Advance(domain.ClockProbation / 2)
			s.ended(s.call(`workflows.create({exportName: 'hook', idempotencyKey: '%d.%d'})`, period, turn).FollowUps[0])
		}
	}
	s.Restart()
	expect(t, "those created while it waits", len(s.call("%s", create).FollowUps), 0)
	servertest.Do(s.Server, api.RetryDelivery, control.DeliveryRef{ID: id})
	expect(t, "the outcome", s.ended(id).Delivery.Outcome, domain.Delivered)
	expect(t, "those created after it ran", len(s.call("%s", create).FollowUps), 0)
	expect(t, "follow-up runs", len(s.list(next)), 1)
	s.CheckReplay()
}

func TestTheOwnerCancelsWhatWaits(t *testing.T) {
	t.Parallel()
	s := start(t)
	ids := s.call(`Promise.all([1, 2, 3].map(() => %s))`, createIn(time.Hour, "")).FollowUps
	servertest.Do(s.Server, api.DismissDelivery, control.DeliveryRef{ID: ids[1]})
	expect(t, "those left", s.waiting().Total, 2)
	expect(t, "what a bare dismiss takes", servertest.Do(s.Server, api.DismissDeliveries, control.DeliveryFilter{}).Dismissed, 0)
	all := control.DeliveryFilter{Package: "p", Webhook: next, Outcomes: []domain.Outcome{domain.Waiting}}
	expect(t, "those dismissed", servertest.Do(s.Server, api.DismissDeliveries, all).Dismissed, 2)

	s.Restart()
	last := s.call("%s", createIn(2*time.Hour, "")).FollowUps[0]
	s.Advance(2 * time.Hour)
	s.ended(last)
	expect(t, "those that stay dismissed", len(s.list(next, domain.Dismissed)), 3)
	expect(t, "the bytes of bodies", s.bodyBytes(), 0)
	s.CheckReplay()
}

func (s *site) bodyBytes() int64 {
	return servertest.Do(s.Server, api.ListUsers, control.None{}).Users[0].Disk.Parts.Bodies
}

func TestRemovingAPackageEndsWhatWaits(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.call("%s", createIn(time.Hour, "")).FollowUps[0]
	if _, err := api.RemovePackage.Call(context.Background(), s.Local, control.PackageRemoval{Package: "p"}); err == nil {
		t.Fatal("a waiting run was discarded unasked")
	}
	servertest.Do(s.Server, api.RemovePackage, control.PackageRemoval{Package: "p", Force: true})
	expect(t, "the failure", s.ended(id).Runs[0].Failure, domain.FailurePackageRemoved)
	s.CheckReplay()
}

func TestRunsOverThePaceWait(t *testing.T) {
	t.Parallel()
	now := time.Now()
	var minutes atomic.Int64
	s := start(t, func(c *server.Config) {
		c.Store.Now = func() time.Time { return now.Add(time.Duration(minutes.Load()) * time.Minute) }
		c.Executor = gated
	})
	for range domain.FollowUpRate/domain.MaxFollowUps + 1 {
		s.call(`Promise.all(Array.from({length: 1000}, () => workflows.create({exportName: 'next'}))).then(() => 0)`)
	}
	s.Restart()
	expect(t, "those that wait", s.waiting().Total, 1000)
	expect(t, "those queued", s.Deliveries.Backlog(), domain.FollowUpRate)
	minutes.Add(1)
	s.AwaitBacklog(domain.FollowUpRate + 1000)
	s.CheckReplay()
}

// gate is an executor in which runs with empty params never end.
type gate struct{ executor.Executor }

func gated(modules executor.Modules) executor.Executor {
	return &gate{servertest.SharedSandbox(modules)}
}

func (g *gate) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	if string(run.Input.Body) == "{}" {
		<-ctx.Done()
		return executor.Outcome{}, ctx.Err()
	}
	return g.Executor.Execute(ctx, run, host)
}

func TestAChainThatRunsAwayIsStopped(t *testing.T) {
	t.Parallel()
	s := start(t, func(c *server.Config) { c.FollowUpLimits = domain.FollowUpLimits{Chain: 30, Waiting: 3} })
	s.call(`Promise.all([1, 2].map(() => workflows.create({exportName: 'next', params})))`)
	s.AwaitBacklog(0)
	expect(t, "the runs of the chain", len(s.list(next)), 30)
	expectFailure(t, s.show(s.list(next, domain.Failed)[0].ID).Runs[0], "without a pause")

	expectFailure(t, s.call(`Promise.all([1, 2, 3, 4].map(() => %s))`, createIn(time.Hour, "")), "may have 3 runs waiting")
	expect(t, "those that wait", s.waiting().Total, 0)
	s.CheckReplay()
}
