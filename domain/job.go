package domain

import (
	"time"

	"github.com/hookwell/hookwell/domain/manifest"
)

// Job is a job that a package's live version declares, with how far its schedule has got.
type Job struct {
	Package     string       `json:"package"`
	Name        string       `json:"name"`
	Declaration manifest.Job `json:"declaration"`
	// Since is when the schedule was declared. Its times up to After have had their run, or needed none.
	Since time.Time `json:"since"`
	After time.Time `json:"after,omitzero"`
	// Last is the job's latest delivery, and Running says that this has no outcome yet.
	Last    uint64 `json:"last,omitzero"`
	Running bool   `json:"running,omitzero"`
}

// Identity implements Row.
func (j *Job) Identity() Identity { return Identity{"job", j.Target().Handle, j.Package, j.Name} }

// Target names the job's runs.
func (j *Job) Target() Target { return JobTarget(j.Package, j.Name) }

// Next returns the time of the job's next run, or the zero time if it has none. All the times that have passed since
// its last run give this one run.
func (j *Job) Next(now time.Time) time.Time {
	if !j.Declaration.IsEnabled() {
		return time.Time{}
	}
	if j.wasSetByAWrongClock(now) {
		return j.Declaration.Next(j.Since, now)
	}
	return j.Declaration.Next(j.Since, j.After)
}

// IsDueFor reports whether the job may have its run for a time now.
func (j *Job) IsDueFor(at, now time.Time) bool {
	hasHadIt := !at.After(j.After) && !j.wasSetByAWrongClock(now)
	return j.Declaration.IsEnabled() && !j.Running && !hasHadIt && !at.After(now)
}

// wasSetByAWrongClock keeps a clock that was once far ahead from holding up a job until then.
func (j *Job) wasSetByAWrongClock(now time.Time) bool {
	return j.After.Sub(now) > ClockProbation && j.Declaration.Schedule.Type != manifest.Once
}

// HasTime reports whether a time is one of the schedule's.
func (j *Job) HasTime(at time.Time) bool {
	return j.Declaration.Next(j.Since, at.Add(-time.Millisecond)).Equal(at)
}

func (c *Catalog) applyToJobs(e *Event) {
	switch d := e.Data.(type) {
	case *PackagePublished:
		c.declareJobs(d.Package, d.Jobs, e.Time)
	case *PackageRemoved:
		c.declareJobs(d.Package, nil, e.Time)
	case *DeliveryReceived:
		if d.Source == FromJob {
			update(c, &c.Jobs, d.Handle, func(j *Job) {
				if j.Last, j.Running = e.Position, true; !d.RunAt.IsZero() {
					j.After = e.Time
				}
			})
		}
	case *RunFinished, *DeliveryRequeued, *DeliveryDismissed:
		if len(c.Jobs.byID) == 0 {
			return
		}
		moved, _ := TransitionOf(e)
		if j := c.Jobs.ByID(moved.Handle); j != nil && j.Last == moved.Delivery {
			update(c, &c.Jobs, moved.Handle, func(j *Job) { j.Running = moved.To == Queued })
		}
	}
}

// declareJobs replaces a package's jobs with those of its next version.
func (c *Catalog) declareJobs(pkg string, next map[string]manifest.Job, at time.Time) {
	for _, job := range c.Jobs.Of(pkg) {
		if _, stays := next[job.Name]; !stays {
			remove(c, &c.Jobs, job.Target().Handle)
		}
	}
	for name, declared := range next {
		job := &Job{Package: pkg, Name: name, Declaration: declared, Since: at}
		// A job that runs once does so even if its time has passed.
		once := declared.Schedule.Type == manifest.Once
		if !once {
			job.After = at
		}
		if old := c.Jobs.ByID(job.Target().Handle); old != nil {
			job.Last, job.Running = old.Last, old.Running
			// A publish that leaves a schedule alone neither repeats a run nor puts one off.
			sameTimes := old.Declaration.Schedule == declared.Schedule && (once || old.Declaration.Timezone == declared.Timezone)
			if sameTimes && (once || old.Declaration.IsEnabled()) {
				job.Since, job.After = old.Since, old.After
			}
		}
		put(c, &c.Jobs, job)
	}
}
