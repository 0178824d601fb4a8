package fleet

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// greed is how many slots a package may hold for each that it leaves free.
const greed = 4

// queue decides which runs get a ticket. JetStream serves tickets in order, so only as many are out as the
// workers have slots, and the rest wait here, where the package that holds the fewest goes first.
//
// The last free slot is kept for a package that holds none, and no package gets more than about four fifths
// of what the others leave. So a package that spins or waits delays only itself.
type queue struct {
	publish func(ticket uint64)
	// These change under mu, and can be read without it.
	slots, running atomic.Int64

	mu         sync.Mutex
	lastTicket uint64
	packages   map[string]*share
	offered    map[uint64]*job // by ticket, claimed or not
	waiting    int
}

// share is a package's part of the queue.
type share struct {
	name    string
	held    int
	waiting []*job
}

// job is a run or a check, through all its attempts.
type job struct {
	ticket  uint64
	share   *share
	claimed chan *attempt

	attempt *attempt  // the one that counts, or nil
	since   time.Time // when it was last put on offer
}

func newQueue(publish func(uint64)) *queue {
	// The tickets of an earlier server must not name this one's runs.
	return &queue{publish: publish, lastTicket: rand.Uint64() >> 1, packages: map[string]*share{}, offered: map[uint64]*job{}}
}

// change applies a change and then publishes the tickets for which there is room, outside the lock.
func (q *queue) change(apply func()) {
	var few [4]uint64
	tickets := few[:0]
	q.mu.Lock()
	apply()
	for s := q.nextShare(); s != nil; s = q.nextShare() {
		j := s.waiting[0]
		s.waiting[0], s.waiting = nil, s.waiting[1:]
		s.held++
		q.waiting--
		q.offered[j.ticket], j.since = j, time.Now()
		tickets = append(tickets, j.ticket)
	}
	q.mu.Unlock()
	for _, ticket := range tickets {
		q.publish(ticket)
	}
}

func (q *queue) nextShare() (next *share) {
	free := int(q.slots.Load()) - len(q.offered)
	if free <= 0 || q.waiting == 0 {
		return nil
	}
	for _, s := range q.packages {
		if len(s.waiting) == 0 || s.held > 0 && s.held >= greed*(free-1) {
			continue
		}
		if next == nil || s.held < next.held || s.held == next.held && s.waiting[0].ticket < next.waiting[0].ticket {
			next = s
		}
	}
	return next
}

func (q *queue) addSlots(slots int) { q.change(func() { q.slots.Add(int64(slots)) }) }

func (q *queue) add(packageID string) *job {
	j := &job{claimed: make(chan *attempt, 1)}
	q.change(func() {
		if q.packages[packageID] == nil {
			q.packages[packageID] = &share{name: packageID}
		}
		q.lastTicket++
		j.ticket, j.share = q.lastTicket, q.packages[packageID]
		j.share.waiting = append(j.share.waiting, j)
		q.waiting++
	})
	return j
}

// remove ends a job, and its attempt if it has one.
func (q *queue) remove(j *job) {
	q.change(func() {
		q.endAttempt(j)
		s := j.share
		if q.offered[j.ticket] != nil {
			delete(q.offered, j.ticket)
			s.held--
		} else {
			s.waiting = slices.DeleteFunc(s.waiting, func(other *job) bool { return other == j })
			q.waiting--
		}
		if s.held == 0 && len(s.waiting) == 0 {
			delete(q.packages, s.name)
		}
	})
}

// claim makes a the attempt of a ticket's job, unless there is no such job or it has one.
func (q *queue) claim(ticket uint64, a *attempt) (found, granted bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	j := q.offered[ticket]
	if j == nil || j.attempt != nil {
		return j != nil, false
	}
	j.attempt = a
	q.running.Add(1)
	j.claimed <- a
	return true, true
}

// reopen lets the next claim have a job whose attempt was lost.
func (q *queue) reopen(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.endAttempt(j)
	j.since = time.Now()
}

func (q *queue) endAttempt(j *job) {
	if j.attempt != nil {
		j.attempt.end()
		j.attempt = nil
		q.running.Add(-1)
	}
}

// repeatAll publishes the tickets of claimed jobs too, for JetStream to deliver if their workers die.
func (q *queue) repeatAll() { q.repeat(func(*job) bool { return true }) }

func (q *queue) repeatUnclaimed(age time.Duration) {
	q.repeat(func(j *job) bool { return j.attempt == nil && q.slots.Load() > 0 && time.Since(j.since) >= age })
}

func (q *queue) repeat(due func(*job) bool) {
	var tickets []uint64
	q.mu.Lock()
	for ticket, j := range q.offered {
		if due(j) {
			j.since, tickets = time.Now(), append(tickets, ticket)
		}
	}
	q.mu.Unlock()
	slices.Sort(tickets)
	for _, ticket := range tickets {
		q.publish(ticket)
	}
}

type counts struct{ waiting, running int }

func (q *queue) count() counts {
	q.mu.Lock()
	defer q.mu.Unlock()
	running := int(q.running.Load())
	return counts{q.waiting + len(q.offered) - running, running}
}
