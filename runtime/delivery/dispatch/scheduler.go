// Package dispatch decides which queued delivery runs next. It knows nothing of the log, of bodies or of guests.
//
// Packages take turns, and so do the webhooks of a package. A package may start a run while it has fewer slots than
// are free, and always its first. So one package gets half of the slots, and no number of packages that spin or
// wait can keep another from running. Accounts share the slots by the same rule.
package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
)

const (
	// slots bounds the runs under way. A run takes one, and one more for each slotBytes of its body.
	slots     = 1024
	slotBytes = 64 << 10
	// tick is how often the scheduler looks for jobs that have come due, and asks Config.MayStart again.
	tick       = 50 * time.Millisecond
	stallDelay = time.Second
	// maxClockStep is the largest step back of the clock that jobs wait out.
	maxClockStep = time.Minute
)

// Queue names the jobs of one webhook's export, or of one of its destinations.
type Queue struct{ Account, Package, Webhook, Destination string }

// lane names what takes turns as a package. A package's forwards have a lane of their own, since they need no
// executor, and so that they and its runs cannot hold each other up.
type lane struct {
	pkg      string
	forwards bool
}

func (q Queue) lane() lane { return lane{q.Package, q.Destination != ""} }

// Job is a queued delivery. It is small, since the scheduler has the whole backlog in memory.
type Job struct {
	// Delivery orders the jobs of a queue: the lowest that is due goes first.
	Delivery uint64
	// Due is when the job may start, in Unix milliseconds.
	Due   int64
	Bytes uint32
	// Awaited says that a caller is waiting for the run.
	Awaited bool
	// Paced jobs start no closer together than their queue's Policy.Pace.
	Paced bool
	// Passed jobs wait out their own backoffs when their queue recovers.
	Passed bool
}

// Next is what becomes of a job after a run. The zero value ends it.
type Next struct {
	// Again, if set, is when the job is due again.
	Again time.Time
	// Stalled puts the job back in its place, because no job of its queue could run now. The queue then tries one
	// job each stallDelay, until one is not stalled.
	Stalled bool
	// Pause, if set, is when the queue may next start a job. Recovered makes its jobs due now, but for those
	// that are Passed, as this one is from now on if that is set.
	Pause             time.Time
	Recovered, Passed bool
}

// Policy is how a queue's jobs may start.
type Policy struct {
	// Concurrency bounds the queue's runs under way, unless it is 0. With 1, no job passes one that is not yet due.
	Concurrency int
	Pace        time.Duration
	// Passing lets jobs pass one that is not yet due, even with a Concurrency of 1. A Closed queue starts nothing.
	Passing, Closed bool
}

// Config connects a Scheduler. All but Run are called with its lock held, and must not wait.
type Config struct {
	// Run runs a job, on a goroutine of its own. It returns soon after ctx ends.
	Run    func(ctx context.Context, queue Queue, job Job) Next
	Policy func(Queue) Policy
	// MayStart reports whether a package that has so many runs under way can start another. Forwards count as none.
	MayStart func(running int) bool
	// Accounts returns how many accounts share the slots.
	Accounts func() int
	Now      func() time.Time
}

// Scheduler starts jobs. It is safe for concurrent use.
type Scheduler struct {
	config Config
	// alive is the context of the runs, and ends at Stop.
	alive context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	queues   map[Queue]*queue
	packages map[lane]*packageState
	// turns has the packages that may have a job to start, next first.
	turns     []*packageState
	usedSlots int
	running   int
	draining  bool
	// runEnded is signalled whenever a run ends.
	runEnded sync.Cond
	// slotsOf has the slots that each account is using.
	slotsOf map[string]int
	runners runners
}

// packageState is a package that has jobs.
type packageState struct {
	account  string
	forwards bool
	// turns has the queues that may have a job to start, next first.
	turns                      []*queue
	queues, running, usedSlots int
}

func (p *packageState) onExecutor() int {
	if p.forwards {
		return 0
	}
	return p.running
}

// Start returns a Scheduler with no jobs.
func Start(config Config) *Scheduler {
	s := &Scheduler{config: config, queues: map[Queue]*queue{}, packages: map[lane]*packageState{}, slotsOf: map[string]int{}}
	s.runEnded.L = &s.mu
	s.alive, s.stop = context.WithCancel(context.Background())
	s.runners.handOver = make(chan *run, maxIdleRunners)
	s.tasks.Go(s.tickUntilStopped)
	return s
}

// Add puts a job in a queue.
func (s *Scheduler) Add(name Queue, job Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queueOf(name)
	q.countAwaited(job, 1)
	q.add(job)
	s.wake(q)
	s.startRuns()
}

func (s *Scheduler) queueOf(name Queue) *queue {
	q := s.queues[name]
	if q == nil {
		if s.packages[name.lane()] == nil {
			s.packages[name.lane()] = &packageState{account: name.Account, forwards: name.lane().forwards}
		}
		q = newQueue(name, s.packages[name.lane()])
		s.queues[name] = q
		q.pkg.queues++
	}
	return q
}

// wake gives a queue a turn, or forgets it if it has no jobs. A queue that cannot use its turn loses it until it
// is woken again, so that queues which wait cost the others nothing.
func (s *Scheduler) wake(q *queue) {
	switch {
	case q.hasTurn:
	case q.isEmpty():
		delete(s.queues, q.name)
		if q.pkg.queues--; q.pkg.queues == 0 {
			delete(s.packages, q.name.lane())
		}
	case q.waiting() > 0:
		if len(q.pkg.turns) == 0 {
			s.turns = append(s.turns, q.pkg)
		}
		q.hasTurn, q.pkg.turns = true, append(q.pkg.turns, q)
	}
}

func (s *Scheduler) tickUntilStopped() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := s.config.Now().UnixMilli(); ; {
		select {
		case <-ticker.C:
		case <-s.alive.Done():
			return
		}
		s.mu.Lock()
		now := s.config.Now().UnixMilli()
		for _, q := range s.queues {
			if last-now > maxClockStep.Milliseconds() {
				q.hasten() // its times were set by a clock that was wrong
			}
			s.wake(q)
		}
		last = now
		s.startRuns()
		s.mu.Unlock()
	}
}

// startRuns goes round the packages until none can start a job.
func (s *Scheduler) startRuns() {
	for passed := 0; passed < len(s.turns) && s.alive.Err() == nil; {
		pkg := s.turns[0]
		s.turns = s.turns[1:]
		if s.withinShare(pkg) && s.config.MayStart(pkg.onExecutor()) {
			s.takeTurn(pkg)
			passed = 0
		} else {
			passed++
		}
		if len(pkg.turns) > 0 {
			s.turns = append(s.turns, pkg)
		}
	}
}

func (s *Scheduler) withinShare(pkg *packageState) bool {
	if pkg.usedSlots == 0 {
		return true
	}
	return pkg.usedSlots < slots-s.usedSlots && domain.WithinShare(s.slotsOf[pkg.account], s.usedSlots, slots, s.config.Accounts())
}

// takeTurn starts one of a package's jobs, if it has one that may start.
func (s *Scheduler) takeTurn(pkg *packageState) {
	now := s.config.Now().UnixMilli()
	for len(pkg.turns) > 0 {
		q := pkg.turns[0]
		pkg.turns = pkg.turns[1:]
		// While draining, a queue goes on only for a caller, whose job may be behind others.
		if q.hasTurn = false; s.draining && q.awaited == 0 {
			continue
		}
		if job, ok := q.take(now, s.config.Policy); ok {
			s.start(q, job)
			if q.hasTurn = q.waiting() > 0; q.hasTurn {
				pkg.turns = append(pkg.turns, q)
			}
			return
		}
	}
}

// Running returns how many runs are under way.
func (s *Scheduler) Running() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running
}

// Drain starts no more jobs but for callers who wait. The channel is closed once the runs that are now under way
// have ended.
func (s *Scheduler) Drain() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = true
	var begun []*run
	for _, q := range s.queues {
		begun = slices.AppendSeq(begun, maps.Keys(q.runs))
	}
	return s.when(func() bool {
		begun = slices.DeleteFunc(begun, func(r *run) bool { return r.ended })
		return len(begun) == 0
	})
}

// Idle returns a channel that is closed once no job is running, and none that a caller waits for can run.
func (s *Scheduler) Idle() <-chan struct{} {
	return s.when(func() bool {
		for _, q := range s.queues {
			if len(q.runs) > 0 || q.awaited > 0 && !q.stalled {
				return false
			}
		}
		return true
	})
}

// when returns a channel that is closed once done, which is called with the lock held, is true.
func (s *Scheduler) when(done func() bool) <-chan struct{} {
	reached := make(chan struct{})
	go func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for !done() && s.alive.Err() == nil {
			s.runEnded.Wait()
		}
		close(reached)
	}()
	return reached
}

// Stop cancels the runs under way, and waits for them.
func (s *Scheduler) Stop() {
	s.mu.Lock() // so that no run starts after the wait has begun
	s.stop()
	s.runEnded.Broadcast()
	s.mu.Unlock()
	s.tasks.Wait()
}
