package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// timeSlice is how long a run keeps its turn while others wait.
	timeSlice = 2 * time.Millisecond
	// headStart is how far ahead of the busy packages one goes that has been idle.
	headStart = 20 * time.Millisecond
	// freshPerLong is how many of a package's fresh runs may pass one of its long-running ones.
	freshPerLong = 16
)

// scheduler shares processor turns and memory between packages.
//
// A turn goes to the waiting package that has had the least processor time. For memory, see budget.go.
type scheduler struct {
	mu        sync.Mutex
	shares    map[string]*share
	solo      *usage // the run that has had the engine to itself since it came, if there is one
	freeTurns int
	queued    []*share      // those with a run that waits for a turn
	floor     time.Duration // the most that a package had used when it was given a turn

	common      int      // the memory budget, less the reserve
	bytes       int      // in use, of common
	reserveUser *usage   // the one run that may use the reserve
	memoryQueue []*usage // waiting for memory: those that may hold locks, then the oldest
}

// share is what one package has of the engine, while it has runs there.
type share struct {
	name string
	runs int
	used time.Duration
	// These wait for a turn. A run is fresh until it has used one time slice.
	fresh, long []*usage
	passed      int // fresh runs that have had a turn since a long one did
	bytes       int // of memory
}

// usage is what one run has of the engine.
type usage struct {
	share *share
	// granted receives one signal for each request that was not met at once.
	granted chan struct{}
	// These are bytes of memory: in use of the common part, waited for, and in use of the reserve.
	bytes, wanted, reserved int
	mayHoldLocks            atomic.Bool   // it has made a storage call
	left                    chan struct{} // set if another run waits for this one to leave
}

func newScheduler(turns, memory int) *scheduler {
	return &scheduler{shares: map[string]*share{}, freeTurns: turns, common: memory - reserveBytes}
}

func (s *scheduler) join(u *usage, pkg string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.solo = nil; len(s.shares) == 0 {
		s.solo = u
	}
	if u.share = s.shares[pkg]; u.share == nil {
		u.share = &share{name: pkg}
		s.shares[pkg] = u.share
	}
	u.share.runs++
}

// leave gives back all of a run's memory.
func (s *scheduler) leave(u *usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reserveUser == u {
		s.reserveUser = nil
	}
	s.release(u, u.bytes+u.reserved)
	if u.left != nil {
		close(u.left)
	}
	if u.share.runs--; u.share.runs == 0 {
		delete(s.shares, u.share.name)
	}
}

// requestTurn reports whether the run has a turn now. If not, u.granted says when.
func (s *scheduler) requestTurn(u *usage, long bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := u.share
	sh.used = max(sh.used, s.floor-headStart)
	if s.freeTurns > 0 {
		s.freeTurns--
		s.floor = max(s.floor, sh.used)
		return true
	}
	if len(sh.fresh)+len(sh.long) == 0 {
		s.queued = append(s.queued, sh)
	}
	u.expectGrant()
	if long {
		sh.long = append(sh.long, u)
	} else {
		sh.fresh = append(sh.fresh, u)
	}
	return false
}

func (u *usage) expectGrant() {
	if u.granted == nil {
		u.granted = make(chan struct{}, 1)
	}
}

// endTurn hands a turn on, after the run has had it for so long, and reports whether the run is solo.
func (s *scheduler) endTurn(u *usage, took time.Duration) (solo bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u.share.used += took
	if len(s.queued) == 0 {
		s.freeTurns++
		return s.solo == u
	}
	next := s.queued[0]
	for _, sh := range s.queued[1:] {
		if sh.used < next.used {
			next = sh
		}
	}
	s.floor = max(s.floor, next.used)
	queue := &next.fresh
	if next.passed++; len(next.fresh) == 0 || len(next.long) > 0 && next.passed > freshPerLong {
		queue, next.passed = &next.long, 0
	}
	(*queue)[0].granted <- struct{}{}
	(*queue)[0], *queue = nil, (*queue)[1:]
	s.unqueueIfEmpty(next)
	return false
}

func (s *scheduler) unqueueIfEmpty(sh *share) {
	if len(sh.fresh)+len(sh.long) == 0 {
		s.queued = without(s.queued, sh)
	}
}

// withdraw takes back a request for a turn or for memory, and reports whether it had been granted meanwhile.
func (s *scheduler) withdraw(u *usage) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-u.granted:
		return true
	default:
	}
	sh := u.share
	sh.fresh, sh.long, s.memoryQueue = without(sh.fresh, u), without(sh.long, u), without(s.memoryQueue, u)
	s.unqueueIfEmpty(sh)
	return false
}

func without[T comparable](items []T, item T) []T {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}
