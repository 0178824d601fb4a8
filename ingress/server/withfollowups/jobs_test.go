package withfollowups

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
)

const hourly = `{"digest": {"entry": "./it.js", "schedule": {"type": "interval", "every": "1h"}}}`

func (s *site) job() control.JobInfo {
	return servertest.Do(s.Server, api.ListJobs, control.JobQuery{Package: "p"}).Jobs[0]
}

// awaitRuns waits until the job digest has had so many runs, and returns the last once it has ended.
func (s *site) awaitRuns(count int) *history.Delivery {
	s.T.Helper()
	testkit.Eventually(s.T, fmt.Sprint("the job has had run ", count), func() bool { return len(s.list("job:digest")) >= count })
	return s.ended(s.list("job:digest")[0].ID).Delivery
}

// letTheClockTick returns once the server has looked for what is due at least twice.
func (s *site) letTheClockTick() {
	for range 2 {
		s.ended(s.call("%s", createIn(150*time.Millisecond, "")).FollowUps[0])
	}
}

func (s *site) setJobCode(code string, args ...any) {
	servertest.Do(s.Server, api.SetVariable, control.NewVariable{Package: "p", Name: "JOB", Value: fmt.Sprintf(code, args...)})
}

func TestTimesMissedWhileTheServerWasDownGiveOneRun(t *testing.T) {
	t.Parallel()
	s := start(t)
	first := *s.publish(hourly).Jobs[0].NextRunAt
	s.Advance(30 * time.Minute)
	s.publish(hourly, "console.log('changed')")
	expect(t, "the next run after a publish", s.job().NextRunAt.Equal(first), true)

	s.Stop()
	s.Advance(5 * time.Hour)
	s.Resume()
	run := s.awaitRuns(1)
	want := fmt.Sprintf(`{"job":"digest","scheduledAt":%q}`, first.Format("2006-01-02T15:04:05.000Z"))
	expect(t, "its argument", string(s.show(run.ID).Runs[0].Result), want)
	s.Restart()
	s.letTheClockTick()
	expect(t, "the runs", len(s.list("job:digest")), 1)
	expect(t, "the time to the next", s.job().NextRunAt.Sub(first), 5*time.Hour)
	s.CheckReplay()
}

func TestRunsOfAJobDoNotOverlap(t *testing.T) {
	t.Parallel()
	s, arrived, release := start(t), make(chan struct{}, 8), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(slow.Close)
	s.setJobCode("post(%q)", slow.URL)
	s.publish(hourly)
	s.Advance(time.Hour)
	<-arrived
	s.Advance(3 * time.Hour)
	s.letTheClockTick()
	_, err := api.RunJob.Call(context.Background(), s.Local, control.JobRef{Package: "p", Job: "digest"})
	expect(t, "a run that the owner asks for", domain.CodeOf(err), domain.CodeConflict)
	expect(t, "the runs meanwhile", len(s.list("job:digest")), 1)

	close(release)
	s.awaitRuns(2)
	s.letTheClockTick()
	expect(t, "the runs afterwards", len(s.list("job:digest")), 2)
	s.CheckReplay()
}

func TestAJobIsRetriedOnlyUntilItsNextTime(t *testing.T) {
	t.Parallel()
	s := start(t)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "2400")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	s.setJobCode("post(%q)", down.URL)
	s.publish(hourly)
	s.Advance(time.Hour)
	testkit.Eventually(t, "the run backs off", func() bool { return s.job().LastRun != nil && !s.job().LastRun.RetryAt.IsZero() })
	s.Advance(45 * time.Minute)
	failed := s.awaitRuns(1)
	expect(t, "the first run", fmt.Sprint(failed.Outcome, " ", failed.Attempt), "failed 2")
	s.setJobCode("1")
	s.Advance(15 * time.Minute)
	expect(t, "the second", s.awaitRuns(2).Outcome, domain.Delivered)
	s.CheckReplay()
}

func TestAJobThatRunsOnceOrIsDisabled(t *testing.T) {
	t.Parallel()
	s := start(t)
	const jobs = `{"digest": {"entry": "next", "schedule": {"type": "once", "runAt": "2020-01-01T00:00:00Z"}},
		"off": {"entry": "next", "enabled": false, "schedule": {"type": "cron", "expression": "* * * * *"}}}`
	expect(t, "the warnings", fmt.Sprint(s.publish(jobs).Warnings), "[The time of the job digest has passed, so it runs now.]")
	s.awaitRuns(1)
	expect(t, "the warnings of the next version", len(s.publish(jobs, "console.log('changed')").Warnings), 0)
	s.Advance(time.Hour)
	s.letTheClockTick()
	expect(t, "the runs", fmt.Sprint(len(s.list("job:digest")), len(s.list("job:off"))), "1 0")

	asked, err := api.RunJob.Call(context.Background(), s.ClientWithToken("me", domain.AgentToken), control.JobRef{Package: "p", Job: "off"})
	testkit.OK(t, err)
	expect(t, "a run that an agent asks for", s.ended(asked.ID).Delivery.Outcome, domain.Delivered)
	s.publish(`{}`)
	expect(t, "the jobs that are left", servertest.Do(s.Server, api.ListJobs, control.JobQuery{}).Total, 0)
	s.CheckReplay()
}

func TestJobsThatAreHeldDoNotRun(t *testing.T) {
	t.Parallel()
	s := start(t, func(c *server.Config) { c.HoldJobs = true })
	s.publish(hourly)
	s.Advance(time.Hour)
	s.letTheClockTick()
	expect(t, "the runs", len(s.list("job:digest")), 0)
}
