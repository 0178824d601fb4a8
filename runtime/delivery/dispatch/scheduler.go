package dispatch

import (
	"math"
	"slices"
	"sync"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

const (
	// slots bounds the runs that the executor has at once. A run takes one, and one more for each slotBytes of body.
	slots     = 1024
	slotBytes = 64 << 10
	// lookahead is how many of a webhook's tickets are listed in memory. The rest are only on disk.
	lookahead = 64
	// maxIdleRunners is how many goroutines stay, with their grown stacks, for the next runs.
	maxIdleRunners = 128
)

// scheduler decides which ticket runs next: packages take turns, and so do the webhooks of a package.
//
// A package may start a run while it holds fewer slots than are free, and always its first. So one package
// gets half of the slots, and no number of packages that spin or wait can keep another from running.
type scheduler struct {
	d *Dispatcher

	mu       sync.Mutex
	seen     uint64 // the last event that has been followed
	queues   map[string]*queue
	packages turns[*packageQueues] // those with work
	used     int
	running  int
	callers  map[uint64]chan<- Finished // by delivery
	drained  chan struct{}              // set while draining, until it is closed
	draining bool
	stopped  bool

	jobs    chan job // to the idle runners; see handOver
	idle    int
	runners sync.WaitGroup
}

type packageQueues struct {
	id      string
	queues  turns[*queue]
	running int
	used    int
}

// queue is the tickets of one webhook, in the order in which they were queued.
type queue struct {
	domain.Target
	pkg     *packageQueues
	next    []place // the first of the waiting
	listed  uint64  // the last position that has been in next
	waiting int
	running int
	callers int
}

// place is where a ticket is in its queue, and how many slots its run takes.
type place struct {
	position uint64
	weight   int
}

func placeOf(position uint64, bytes int) place { return place{position, 1 + bytes/slotBytes} }

type job struct {
	queue *queue
	place
}

func newScheduler(d *Dispatcher, seen uint64) *scheduler {
	return &scheduler{d: d, seen: seen, queues: map[string]*queue{}, callers: map[uint64]chan<- Finished{}, jobs: make(chan job, slots)}
}

func (s *scheduler) queueOf(target domain.Target) *queue {
	q := s.queues[target.Handle]
	if q == nil {
		at := slices.IndexFunc(s.packages.all, func(p *packageQueues) bool { return p.id == target.Package })
		if at < 0 {
			at, s.packages.all = len(s.packages.all), append(s.packages.all, &packageQueues{id: target.Package})
		}
		q = &queue{Target: target, pkg: s.packages.all[at]}
		s.queues[target.Handle], q.pkg.queues.all = q, append(q.pkg.queues.all, q)
	}
	return q
}

// follow notes the tickets that durable events have queued, and starts what can start.
func (s *scheduler) follow(events []*domain.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		switch data := e.Data.(type) {
		case *domain.DeliveryReceived:
			if data.DuplicateOf == 0 {
				s.queueOf(data.Target).add(placeOf(e.Position, data.Bytes))
			}
		case *domain.DeliveryRequeued:
			s.queueOf(data.Target).waiting++ // its size is on its ticket
		}
		s.seen = e.Position
	}
	s.startRuns()
}

func (q *queue) add(p place) {
	if q.waiting == len(q.next) && len(q.next) < lookahead {
		q.next, q.listed = append(q.next, p), p.position
	}
	q.waiting++
}

// await returns where the outcome of a sync delivery will be sent.
func (s *scheduler) await(target domain.Target, delivery uint64) <-chan Finished {
	finished := make(chan Finished, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers[delivery] = finished
	s.queueOf(target).callers++
	return finished
}

func (s *scheduler) startRuns() {
	for passed := 0; passed < len(s.packages.all) && !s.stopped && !s.d.Store.Paused(); passed++ {
		pkg := s.packages.next()
		if (pkg.used == 0 || pkg.used < slots-s.used) && s.d.executorHasSlot(pkg.running) && s.startOne(pkg) {
			passed = -1
		}
	}
	if s.drained != nil && s.running == 0 && len(s.callers) == 0 {
		close(s.drained)
		s.drained = nil
	}
}

func (s *scheduler) startOne(pkg *packageQueues) bool {
	for range pkg.queues.all {
		q := pkg.queues.next()
		if q.waiting == 0 || s.draining && q.callers == 0 || q.running > 0 && q.running >= s.concurrency(q) || !s.list(q) {
			continue
		}
		j := job{q, q.next[0]}
		q.next = q.next[1:]
		q.waiting--
		s.count(j, 1)
		s.handOver(j)
		return true
	}
	return false
}

// concurrency follows the current declaration. A webhook that has lost its declaration runs in order.
func (s *scheduler) concurrency(q *queue) int {
	switch webhook := s.d.declaration(q.Target); {
	case webhook == nil:
		return 1
	case webhook.Concurrency == 0:
		return math.MaxInt
	default:
		return webhook.Concurrency
	}
}

// list reads the queue's next tickets from the disk if need be, and reports whether there is one.
func (s *scheduler) list(q *queue) bool {
	if len(q.next) == 0 {
		err := s.d.Store.ScanHeld(readyKey(q.Target, q.listed+1), readyKey(q.Target, s.seen+1), func(key eventstore.Key, row []byte) bool {
			q.listed = key.LastNumber()
			q.next = append(q.next, placeOf(q.listed, int(decodeTicket(row).Bytes)))
			return len(q.next) < lookahead
		})
		if err != nil {
			s.d.Logger.Error("cannot read the backlog", "handle", q.Handle, "error", err)
		}
	}
	return len(q.next) > 0
}

func (s *scheduler) count(j job, sign int) {
	s.running += sign
	s.used += sign * j.weight
	j.queue.running += sign
	j.queue.pkg.running += sign
	j.queue.pkg.used += sign * j.weight
}

// finish frees a job's slots and tells its caller, if it has one. finished is zero if the run was abandoned.
func (s *scheduler) finish(j job, finished Finished) {
	q := j.queue
	s.count(j, -1)
	if finished.RunFinished != nil {
		if caller, waits := s.callers[finished.Delivery]; waits {
			caller <- finished
			delete(s.callers, finished.Delivery)
			q.callers--
		}
	}
	if q.waiting+q.running+q.callers == 0 {
		delete(s.queues, q.Handle)
		if q.pkg.queues.remove(q); len(q.pkg.queues.all) == 0 {
			s.packages.remove(q.pkg)
		}
	}
	s.startRuns()
}
