package audit_test

import (
	"maps"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

var slow, digest = domain.FollowUpTarget(hook.Package, "./slow"), domain.JobTarget(hook.Package, "digest")

// cause adds a delivery whose run ends with a failure, or with none, and announces so many follow-up runs.
func (s *story) cause(failure domain.Failure, followUps int) uint64 {
	delivery := s.receive("")
	s.finish(delivery, 1, failure, func(d *domain.RunFinished) { d.FollowUps = followUps })
	return delivery
}

func (s *story) followUp(cause uint64, delay time.Duration) uint64 {
	d := &domain.DeliveryReceived{Target: slow, Source: domain.FromRun, CausedBy: cause, Version: 1}
	if delay > 0 {
		d.RunAt = s.now.Add(delay)
	}
	return s.add("", d)
}

func (s *story) endWait(delivery uint64, actor string) {
	s.add(actor, &domain.DeliveryRequeued{Target: slow, Delivery: delivery, Attempt: 1, Version: 1, From: domain.Waiting, Manual: actor != ""})
}

// fillPace queues as many follow-up runs as a minute may have, and leaves one more announced.
func (s *story) fillPace() (cause uint64) {
	cause = s.cause("", 7)
	var causes []uint64
	for range 7 {
		causes = append(causes, s.followUp(cause, 0))
	}
	for i, cause := range causes {
		count := min(domain.MaxFollowUps, domain.FollowUpRate-7-i*domain.MaxFollowUps)
		full := count < domain.MaxFollowUps
		s.finish(cause, 1, "", func(d *domain.RunFinished) {
			if d.Target, d.FollowUps = slow, count; full {
				d.FollowUps++
			}
		})
		for range count {
			s.followUp(cause, 0)
		}
		if full {
			return cause
		}
	}
	return 0
}

// declareJob publishes version 2, with a job that runs each hour, and lets an hour pass.
func (s *story) declareJob() {
	jobs := map[string]manifest.Job{"digest": {Schedule: manifest.Schedule{Type: manifest.Interval, Every: "1h"}, Timezone: "UTC"}}
	release := domain.Release{Version: 2, KodyID: "p", Webhooks: logtest.Webhooks()[:1], Jobs: jobs}
	s.act(&domain.PackagePublished{Package: hook.Package, Release: release})
	s.wait(time.Hour)
}

func (s *story) jobRun(at time.Time, actor string) uint64 {
	return s.add(actor, &domain.DeliveryReceived{Target: digest, Source: domain.FromJob, Version: 2, RunAt: at})
}

func (s *story) endJobRun(delivery uint64) {
	s.finish(delivery, 1, "", onVersion2, func(d *domain.RunFinished) { d.Target = digest })
}

func init() {
	stories[audit.RuleFollowUp] = map[string]func(*story){
		"no run announced it":        func(s *story) { s.followUp(s.ended("", ""), 0) },
		"one more than announced":    func(s *story) { c := s.cause("", 1); s.followUp(c, 0); s.followUp(c, 0) },
		"one fewer than announced":   func(s *story) { s.followUp(s.cause("", 2), 0); s.receive("") },
		"it names another cause":     func(s *story) { other := s.ended("", ""); s.cause("", 1); s.followUp(other, 0) },
		"a failure creates one":      func(s *story) { s.cause(threw, 1) },
		"it is due in two years":     func(s *story) { s.followUp(s.cause("", 1), 2*domain.MaxDelay) },
		"it does not wait":           func(s *story) { d := s.followUp(s.cause("", 1), time.Hour); s.pad(); s.endWait(d, "") },
		"it is queued over the pace": func(s *story) { s.followUp(s.fillPace(), 0) },
	}
	stories[audit.RuleSchedule] = map[string]func(*story){
		"a run is early":         func(s *story) { s.declareJob(); s.jobRun(s.now.Add(time.Hour), "") },
		"a run is for no time":   func(s *story) { s.declareJob(); s.jobRun(s.now.Add(-time.Minute), "") },
		"nobody asked for a run": func(s *story) { s.declareJob(); s.jobRun(time.Time{}, "") },
		"a time has two runs":    func(s *story) { s.declareJob(); s.endJobRun(s.jobRun(s.now, "")); s.jobRun(s.now, "") },
		"runs overlap":           func(s *story) { s.declareJob(); s.jobRun(s.now, ""); s.wait(time.Hour); s.jobRun(s.now, "") },
		"a job is not declared":  func(s *story) { s.publish(2, "github"); s.jobRun(s.now, "") },
	}
	stories[audit.RuleOutcome]["a follow-up run ends while it waits"] = func(s *story) {
		s.finish(s.followUp(s.cause("", 1), time.Hour), 1, "", func(d *domain.RunFinished) { d.Target = slow })
	}
	maps.Copy(stories[""], map[string]func(*story){
		"a follow-up run waits":       func(s *story) { d := s.followUp(s.cause("", 1), time.Hour); s.wait(time.Hour); s.endWait(d, "") },
		"its owner ends the wait":     func(s *story) { s.endWait(s.followUp(s.cause("", 1), time.Hour), "local") },
		"one over the pace waits":     func(s *story) { s.followUp(s.fillPace(), time.Millisecond) },
		"a job runs, and is asked to": func(s *story) { s.declareJob(); s.endJobRun(s.jobRun(s.now, "")); s.jobRun(time.Time{}, "local") },
	})
}
