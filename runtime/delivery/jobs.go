package delivery

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// jobBatch is how many jobs one command starts.
const jobBatch = 256

// jobClock has the next time of each job in the catalog. It stores nothing: how far a schedule has got is in the log.
type jobClock struct {
	// next is by row, and the catalog replaces a row whenever its job changes.
	next map[*domain.Job]time.Time
	// The jobs are looked at again when their table has changed since revision, or at earliest.
	revision uint64
	earliest time.Time
	lookedAt time.Time
}

// due returns the jobs whose time has come and that are not running, each with that time.
func (c *jobClock) due(catalog func(func(*domain.Catalog)), now time.Time) (due []dueJob) {
	var jobs []*domain.Job
	look := !now.Before(c.earliest)
	if c.lookedAt.Sub(now) > domain.ClockProbation {
		c.next, look = nil, true // its times were set by a clock that was wrong
	}
	catalog(func(state *domain.Catalog) {
		if look = look || c.revision != state.Jobs.Revision(); look {
			jobs, c.revision = state.Jobs.All(), state.Jobs.Revision()
		}
	})
	if !look {
		return nil
	}
	known := c.next
	c.next, c.earliest, c.lookedAt = make(map[*domain.Job]time.Time, len(jobs)), now.Add(time.Hour), now
	for _, job := range jobs {
		next, found := known[job]
		if !found {
			next = job.Next(now)
		}
		if c.next[job] = next; next.IsZero() || job.Running {
			continue
		}
		if next.Before(c.earliest) {
			c.earliest = next
		}
		if !next.After(now) {
			due = append(due, dueJob{job, next})
		}
	}
	return due
}

type dueJob struct {
	*domain.Job
	at time.Time
}

// startDueJobs queues a run of each job that is due. One that finds no room stays due.
func (s *Service) startDueJobs(clock *jobClock) error {
	for jobs := range slices.Chunk(clock.due(s.Projections.Catalog.Read, s.Store.Now()), jobBatch) {
		err := s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
			for _, due := range jobs {
				// The catalog that the clock read may lag.
				job := state.Catalog.Jobs.ByID(due.Target().Handle)
				if job != nil && job.IsDueFor(due.at, tx.Now()) && job.HasTime(due.at) {
					_, _ = s.startJob(tx, state, "", job, due.at)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// startJob queues a job's run: for one of its times or, if actor asks, beside them. It refuses before it writes.
func (s *Service) startJob(
	tx *eventstore.Tx, state *projections.WriterState, actor string, job *domain.Job, at time.Time,
) (delivery uint64, err error) {
	pkg, target := state.Catalog.Packages.ByID(job.Package), job.Target()
	if err := cmp.Or(s.logRoom(state), tx.Quota(pkg.Account).Room(0), s.queueRoom(state, queueOf(pkg.Account, target))); err != nil {
		return 0, err
	}
	input := map[string]string{"job": job.Name, "scheduledAt": cmp.Or(at, tx.Now()).Format(domain.TimeLayout)}
	params, _ := json.Marshal(input, domain.StoredJSON) // text cannot fail
	body := seal(nil, params, domain.ParamsPayload(params))
	entry := s.appendInternal(tx, pkg.Account, actor, &domain.DeliveryReceived{
		Target: target, Source: domain.FromJob, Version: pkg.Release.Version, Bytes: len(params), RunAt: at,
	}, body)
	s.enqueue(tx, entry, body, false)
	return entry.Delivery, nil
}

// RunJob queues a run of a job for its owner, even if it is not enabled. Its schedule stays as it is.
func (s *Service) RunJob(actor string, target domain.Target) (delivery uint64, err error) {
	err = s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) (err error) {
		if err := state.Catalog.CheckActor(actor); err != nil {
			return err
		}
		job := state.Catalog.Jobs.ByID(target.Handle)
		switch {
		case job == nil:
			return domain.Errorf(domain.CodeConflict, "the job has just been removed")
		case job.Running:
			return domain.Errorf(domain.CodeConflict, "%s has not ended, and runs of a job do not overlap", s.Store.Log.DeliveryID(job.Last))
		}
		delivery, err = s.startJob(tx, state, actor, job, time.Time{})
		return err
	})
	return delivery, err
}

// nextRunOfJob returns the time up to which a failed run may be retried, if it is a job's. From then on the next run
// does its work.
func nextRunOfJob(state *projections.WriterState, target domain.Target, now time.Time) time.Time {
	if job := state.Catalog.Jobs.ByID(target.Handle); job != nil {
		return job.Next(now)
	}
	return time.Time{}
}
