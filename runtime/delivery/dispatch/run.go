package dispatch

import "context"

// maxIdleRunners is how many goroutines stay, with their grown stacks, for the next runs.
const maxIdleRunners = 128

// run is a job that is under way.
type run struct {
	queue  *queue
	job    Job
	ctx    context.Context
	cancel context.CancelFunc
	// released says that the next job of its queue need not wait for it.
	ended, released bool
}

// runners are the goroutines that wait for a run. handOver has room for one run for each.
type runners struct {
	idle     int
	handOver chan *run
}

// start gives a job to an idle runner, or to a new one.
func (s *Scheduler) start(q *queue, job Job) {
	r := &run{queue: q, job: job}
	r.ctx, r.cancel = context.WithCancel(s.alive)
	q.runs[r] = struct{}{}
	s.count(r, 1)
	if s.runners.idle > 0 && len(s.runners.handOver) < maxIdleRunners {
		s.runners.idle--
		s.runners.handOver <- r
		return
	}
	s.tasks.Go(func() {
		for s.finish(r, s.config.Run(r.ctx, r.queue.name, r.job)) {
			select {
			case r = <-s.runners.handOver:
			case <-s.alive.Done():
				return
			}
		}
	})
}

func (s *Scheduler) count(r *run, sign int) {
	weight := sign * (1 + int(r.job.Bytes/slotBytes))
	s.running += sign
	s.usedSlots += weight
	r.queue.pkg.running += sign
	r.queue.pkg.usedSlots += weight
	s.slotsOf[r.queue.name.Account] += weight
}

// finish frees a run's slots, and reports whether its runner is now counted as idle.
func (s *Scheduler) finish(r *run, next Next) (stays bool) {
	r.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if stays = s.runners.idle < maxIdleRunners; stays {
		s.runners.idle++
	}
	q, job := r.queue, r.job
	delete(q.runs, r)
	s.count(r, -1)
	r.ended, q.stalled = true, next.Stalled
	if r.released {
		q.released--
	}
	if !next.Pause.IsZero() {
		q.pausedUntil = next.Pause.UnixMilli()
	} else if next.Recovered {
		q.recover()
	}
	switch {
	case next.Stalled:
		q.stalledUntil = s.config.Now().Add(stallDelay).UnixMilli()
		q.add(job)
	case !next.Again.IsZero():
		job.Due, job.Paced, job.Passed = next.Again.UnixMilli(), false, next.Passed
		q.add(job)
	default:
		q.countAwaited(job, -1)
	}
	s.runEnded.Broadcast()
	s.wake(q)
	s.startRuns()
	return stays
}

// Release lets a queue start its next job, while the run of a delivery that has done its work records that.
func (s *Scheduler) Release(name Queue, delivery uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[name]
	for r := range q.runs {
		if r.job.Delivery == delivery {
			r.released = true
			q.released++
		}
	}
	if q.waiting() > 0 {
		s.wake(q)
		s.startRuns()
	}
}
