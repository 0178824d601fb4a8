package dispatch

import "slices"

// Withdraw takes the waiting jobs of some deliveries out of a queue, and returns them. With interrupt it first
// cancels those that are running, and waits for them. The queue starts nothing until resume is called, so that
// a job which is added again by then has not lost its place.
func (s *Scheduler) Withdraw(name Queue, deliveries map[uint64]bool, interrupt bool) (jobs []Job, resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queueOf(name)
	q.holds++
	if interrupt {
		for r := range q.runs {
			if deliveries[r.job.Delivery] {
				r.cancel()
			}
		}
		for q.runsAny(deliveries) {
			s.runEnded.Wait()
		}
	}
	jobs = slices.Concat(q.ready.remove(deliveries), q.delayed.remove(deliveries))
	for _, job := range jobs {
		q.countAwaited(job, -1)
		q.pausedUntil = 0 // the owner has seen to what the queue was waiting for
	}
	return jobs, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		q.holds--
		s.wake(q)
		s.startRuns()
	}
}

// Hasten makes all of a package's jobs due now.
func (s *Scheduler) Hasten(pkg string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queues {
		if q.name.Package == pkg {
			q.hasten()
			s.wake(q)
		}
	}
	s.startRuns()
}

// Delayed visits those of an account's jobs that are not yet due. visit must not use the Scheduler.
func (s *Scheduler) Delayed(account string, visit func(Job)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queues {
		if q.name.Account == account {
			for _, job := range q.delayed.jobs {
				visit(job)
			}
		}
	}
}

// Recover does what Next.Recovered does, to each destination's queue that is chosen.
func (s *Scheduler) Recover(chosen func(Queue) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queues {
		if q.pkg.forwards && chosen(q.name) {
			q.recover()
			s.wake(q)
		}
	}
	s.startRuns()
}

// Length returns how many jobs of a queue wait or run.
func (s *Scheduler) Length(name Queue) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[name]; q != nil {
		return q.waiting() + len(q.runs)
	}
	return 0
}
