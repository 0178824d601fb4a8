package audit

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
)

// The rules for runs that no request caused.
const (
	RuleFollowUp = "follow-up"
	RuleSchedule = "schedule"
)

func internalRules() []Rule {
	return []Rule{
		{Name: RuleFollowUp, Says: "every follow-up run was created with the success of its cause, and waited for its time and pace unless its owner asked"},
		{Name: RuleSchedule, Says: "every job ran for a time of its schedule, once and not early, or because its owner asked, and never beside itself"},
	}
}

// expectedFollowUps are those that the latest RunFinished announced, and that must be the events right after it.
type expectedFollowUps struct {
	cause   *domain.RunFinished
	account string
	left    int
}

// checkInternal judges an event by the rules for follow-up runs and jobs, and reports whether it queues one of those.
func (c *checker) checkInternal(e *domain.Event) (queues bool) {
	received, _ := e.Data.(*domain.DeliveryReceived)
	isFollowUp := received != nil && received.Source == domain.FromRun
	if c.followUps.left > 0 && !isFollowUp {
		c.violate(RuleFollowUp, e.Position, "%s lacks %d of the follow-up runs that its run announced",
			c.id(c.followUps.cause.Delivery), c.followUps.left)
		c.followUps.left = 0
	}
	switch d := e.Data.(type) {
	case *domain.RunFinished:
		if d.FollowUps > 0 && d.Failure != "" || d.FollowUps > domain.MaxFollowUps {
			c.violate(RuleFollowUp, e.Position, "a run of %s created %d follow-up runs, which it could not", c.id(d.Delivery), d.FollowUps)
		}
		c.followUps = expectedFollowUps{d, e.Account, d.FollowUps}
	case *domain.DeliveryRequeued:
		if d.From == domain.Waiting {
			c.checkPace(e, d.Delivery)
			return true
		}
	case *domain.DeliveryReceived:
		if isFollowUp {
			c.checkFollowUp(e, d)
		} else if d.Source == domain.FromJob {
			c.checkJob(e, d)
		}
		return d.Source.IsInternal()
	}
	return false
}

func (c *checker) checkFollowUp(e *domain.Event, d *domain.DeliveryReceived) {
	id, expected := c.id(e.Position), c.followUps
	if expected.left == 0 || expected.cause.Delivery != d.CausedBy || expected.cause.Package != d.Package || expected.account != e.Account {
		c.violate(RuleFollowUp, e.Position, "%s does not follow a run of %s that created it", id, c.id(d.CausedBy))
		return
	}
	c.followUps.left--
	if pkg := c.catalog.Packages.ByID(d.Package); pkg == nil || d.Version != pkg.Release.VersionFor(d.Target, expected.cause.Version) {
		c.violate(RuleVersion, e.Position, "%s was created for version %d, which was neither live nor that of its cause", id, d.Version)
	}
	// The time was checked while the cause ran, by a clock that may since have been set back.
	if d.RunAt.Sub(e.Time) > domain.MaxDelay+domain.ClockProbation && c.report.ClockStepCount == 0 {
		c.violate(RuleFollowUp, e.Position, "%s is due more than a year after it was created", id)
	}
	c.checkPace(e, e.Position)
}

// checkPace sees that a follow-up run is queued only where its export's window has room.
func (c *checker) checkPace(e *domain.Event, delivery uint64) {
	window, spends := domain.RateSpend(e.Data)
	if target, _ := domain.TargetOf(e.Data); !spends || c.catalog.Packages.ByID(target.Package) == nil {
		return
	}
	if c.rates.Wait(window, domain.FollowUpRate, e.Time) > 0 {
		c.violate(RuleFollowUp, e.Position, "%s is over the pace of %d a minute", c.id(delivery), domain.FollowUpRate)
	} else {
		c.rates.Spend(window, e.Time)
	}
}

// checkDue sees that a follow-up run has waited for its time. That of a removed package is queued only to fail.
func (c *checker) checkDue(e *domain.Event, d *domain.DeliveryRequeued) error {
	state, err := c.deliveries.get(d.Delivery)
	early := state.phase == waiting && e.Time.Before(time.UnixMilli(int64(state.due)))
	if early && c.catalog.Packages.ByID(d.Package) != nil {
		c.violate(RuleFollowUp, e.Position, "%s was queued before its time, and no owner asked", c.id(d.Delivery))
	}
	return err
}

func (c *checker) checkJob(e *domain.Event, d *domain.DeliveryReceived) {
	c.checkLiveVersion(e, e.Position, d.Target, d.Version)
	id, job := c.id(e.Position), c.catalog.Jobs.ByID(d.Handle)
	switch {
	case job == nil || job.Target() != d.Target || c.catalog.Packages.ByID(job.Package).Account != e.Account:
		c.violate(RuleSchedule, e.Position, "%s is a run of %.200s, which its package did not declare", id, d.Webhook)
	case job.Running:
		c.violate(RuleSchedule, e.Position, "%s was queued before %s had ended", id, c.id(job.Last))
	case d.RunAt.IsZero() && e.Actor == "":
		c.violate(RuleSchedule, e.Position, "%s is for no time of its job, and no owner asked for it", id)
	case d.RunAt.IsZero():
	case !job.IsDueFor(d.RunAt, e.Time):
		c.violate(RuleSchedule, e.Position, "%s is for %s, for which its job was not due", id, d.RunAt.Format(time.RFC3339))
	case !dependsOnZoneRules(job) && !job.HasTime(d.RunAt):
		c.violate(RuleSchedule, e.Position, "%s is for %s, which is no time of its schedule", id, d.RunAt.Format(time.RFC3339))
	}
}

// dependsOnZoneRules is true of times that an auditor with another edition of the tz database may find otherwise.
func dependsOnZoneRules(job *domain.Job) bool {
	return job.Declaration.Schedule.Type == manifest.Cron && job.Declaration.Timezone != "UTC"
}
