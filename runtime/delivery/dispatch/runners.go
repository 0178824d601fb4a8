package dispatch

// handOver gives a job to an idle runner, or to a new one. The scheduler's lock is held, so the send must not
// block: jobs has room for all that can run, but for packages' first runs, which then get a new runner.
func (s *scheduler) handOver(j job) {
	if s.idle > 0 && len(s.jobs) < cap(s.jobs) {
		s.idle--
		s.jobs <- j
		return
	}
	s.runners.Go(func() {
		for open := true; open && s.runAndStay(j); {
			j, open = <-s.jobs
		}
	})
}

// runAndStay runs a job, and reports whether its runner is now counted as idle.
func (s *scheduler) runAndStay(j job) bool {
	finished := s.d.run(j.queue.Target, j.position)
	s.mu.Lock()
	defer s.mu.Unlock()
	stays := s.idle < maxIdleRunners
	if stays {
		s.idle++
	}
	s.finish(j, finished)
	return stays
}

func (s *scheduler) runningCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running
}

// drain starts no more runs but those that a caller waits for. The channel is closed when none is left.
func (s *scheduler) drain() <-chan struct{} {
	drained := make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining, s.drained = true, drained
	s.startRuns()
	return drained
}

// stop waits for the runs, which have been abandoned, and sends the remaining callers away.
func (s *scheduler) stop() {
	s.mu.Lock()
	s.stopped = true
	close(s.jobs)
	s.mu.Unlock()
	s.runners.Wait()
	for _, caller := range s.callers {
		close(caller)
	}
}
