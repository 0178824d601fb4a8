package fleet

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// slotsPerFreeSlot is how many slots a package may have for each that it leaves free.
const slotsPerFreeSlot = 4

// queue decides which runs are offered. JetStream serves offers in order, so only as many are out as the
// workers have slots, and the rest wait here, where the package that has the fewest goes first.
//
// The last free slot is kept for a package that has none, and no package gets more than about four fifths
// of what the others leave. So a package that spins or waits delays only itself. Where a server has several
// accounts, each has its share of the slots too, and the one that has the fewest goes first.
type queue struct {
	publish func(id uint64)
	// These change under mu, and can be read without it.
	slots, running atomic.Int64

	mu           sync.Mutex
	lastID       uint64
	packages     map[string]*share
	slotsOf      map[string]int  // by account
	offered      map[uint64]*job // by id, leased or not
	waiting      int
	leasedLately bool // since starved was last called
}

// share is a package's part of the queue.
type share struct {
	name    string
	account string // empty on a server that has no other
	slots   int
	waiting []*job
}

// job is a run or a check, through all its attempts.
type job struct {
	id     uint64
	share  *share
	leased chan *session // gets the session of each lease

	lessee *session  // the one that has the lease, or nil
	since  time.Time // when it was last offered
}

func newQueue(publish func(uint64)) *queue {
	// The offers of an earlier server must not name this one's runs.
	return &queue{
		publish: publish, lastID: rand.Uint64() >> 1,
		packages: map[string]*share{}, slotsOf: map[string]int{}, offered: map[uint64]*job{},
	}
}

func (q *queue) countSlots(s *share, more int) {
	s.slots += more
	if q.slotsOf[s.account] += more; q.slotsOf[s.account] == 0 {
		delete(q.slotsOf, s.account)
	}
}

// change applies a change and then publishes the offers for which there is room, outside the lock.
func (q *queue) change(apply func()) {
	var few [4]uint64
	ids := few[:0]
	q.mu.Lock()
	apply()
	for s := q.nextShare(); s != nil; s = q.nextShare() {
		j := s.waiting[0]
		s.waiting[0], s.waiting = nil, s.waiting[1:]
		q.countSlots(s, 1)
		q.waiting--
		q.offered[j.id], j.since = j, time.Now()
		ids = append(ids, j.id)
	}
	q.mu.Unlock()
	for _, id := range ids {
		q.publish(id)
	}
}

func (q *queue) nextShare() (next *share) {
	free := int(q.slots.Load()) - len(q.offered)
	if free <= 0 || q.waiting == 0 {
		return nil
	}
	for _, s := range q.packages {
		hasItsShare := s.slots > 0 && s.slots >= slotsPerFreeSlot*(free-1)
		if len(s.waiting) == 0 || hasItsShare || !q.accountHasRoom(s.account, free) {
			continue
		}
		if next == nil || q.goesBefore(s, next) {
			next = s
		}
	}
	return next
}

func (q *queue) accountHasRoom(account string, free int) bool {
	const several = 2
	return account == "" || domain.WithinShare(q.slotsOf[account], len(q.offered), len(q.offered)+free, several)
}

func (q *queue) goesBefore(a, b *share) bool {
	return cmp.Or(
		cmp.Compare(q.slotsOf[a.account], q.slotsOf[b.account]),
		cmp.Compare(a.slots, b.slots),
		cmp.Compare(a.waiting[0].id, b.waiting[0].id),
	) < 0
}

func (q *queue) addSlots(slots int) { q.change(func() { q.slots.Add(int64(slots)) }) }

func (q *queue) add(account, packageID string) *job {
	j := &job{leased: make(chan *session, 1)}
	q.change(func() {
		if q.packages[packageID] == nil {
			q.packages[packageID] = &share{name: packageID, account: account}
		}
		q.lastID++
		j.id, j.share = q.lastID, q.packages[packageID]
		j.share.waiting = append(j.share.waiting, j)
		q.waiting++
	})
	return j
}

// remove ends a job, and returns the session that had its lease, if any did.
func (q *queue) remove(j *job) (lessee *session) {
	q.change(func() {
		lessee = j.lessee
		q.endLease(j)
		s := j.share
		if q.offered[j.id] != nil {
			delete(q.offered, j.id)
			q.countSlots(s, -1)
		} else {
			s.waiting = slices.DeleteFunc(s.waiting, func(other *job) bool { return other == j })
			q.waiting--
		}
		if s.slots == 0 && len(s.waiting) == 0 {
			delete(q.packages, s.name)
		}
	})
	return lessee
}

// lease gives a job to a session, unless there is no such job or it is leased already.
func (q *queue) lease(id uint64, to *session) (found, granted bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	j := q.offered[id]
	if j == nil || j.lessee != nil {
		return j != nil, false
	}
	j.lessee, q.leasedLately = to, true
	q.running.Add(1)
	j.leased <- to
	return true, true
}

// reopen lets another worker lease a job whose session was lost.
func (q *queue) reopen(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.endLease(j)
	j.since = time.Now()
}

func (q *queue) endLease(j *job) {
	if j.lessee != nil {
		j.lessee = nil
		q.running.Add(-1)
	}
}

// repeatAll publishes the offers of leased jobs too, for JetStream to deliver if their workers die.
func (q *queue) repeatAll() { q.repeat(func(*job) bool { return true }) }

func (q *queue) repeatUnleased(age time.Duration) {
	q.repeat(func(j *job) bool { return j.lessee == nil && q.slots.Load() > 0 && time.Since(j.since) >= age })
}

func (q *queue) repeat(due func(*job) bool) {
	var ids []uint64
	q.mu.Lock()
	for id, j := range q.offered {
		if due(j) {
			j.since, ids = time.Now(), append(ids, id)
		}
	}
	q.mu.Unlock()
	slices.Sort(ids)
	for _, id := range ids {
		q.publish(id)
	}
}

// unleased counts the jobs that no worker has.
func (q *queue) unleased() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting + len(q.offered) - int(q.running.Load())
}

// starved reports whether no run has been leased since the last call, though one is offered and a slot is free.
func (q *queue) starved() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	leased := q.leasedLately
	q.leasedLately = false
	return !leased && q.running.Load() < min(int64(len(q.offered)), q.slots.Load())
}
