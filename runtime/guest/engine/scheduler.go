package engine

import (
	"slices"
	"sync"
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
	freeTurns int
	queued    []*share      // those with a run that waits for a turn
	floor     time.Duration // the most that a package had used when it was given a turn

	common    int     // the memory budget, less the reserve
	held      int     // of common
	overdrawn *seat   // the one run that may use the reserve
	starved   []*seat // waiting for memory, oldest first
}

// share is the account of a package that has runs in the engine.
type share struct {
	name        string
	seats       int
	used        time.Duration
	fresh, long []*seat
	passed      int
	held        int
}

// seat is the account of one run.
type seat struct {
	share *share
	// granted receives one signal for each request that was not met at once.
	granted                 chan struct{}
	held, wanted, overdraft int
}

func newScheduler(turns, memory int) *scheduler {
	return &scheduler{shares: map[string]*share{}, freeTurns: turns, common: memory - reserveBytes}
}

func (s *scheduler) join(st *seat, pkg string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st.share = s.shares[pkg]; st.share == nil {
		st.share = &share{name: pkg}
		s.shares[pkg] = st.share
	}
	st.share.seats++
}

// leave gives back all of a run's memory.
func (s *scheduler) leave(st *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overdrawn == st {
		s.overdrawn = nil
	}
	s.release(st, st.held+st.overdraft)
	if st.share.seats--; st.share.seats == 0 {
		delete(s.shares, st.share.name)
	}
}

// requestTurn reports whether the run has a turn now. If not, st.granted says when.
func (s *scheduler) requestTurn(st *seat, long bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := st.share
	sh.used = max(sh.used, s.floor-headStart)
	if s.freeTurns > 0 {
		s.freeTurns--
		s.floor = max(s.floor, sh.used)
		return true
	}
	if len(sh.fresh)+len(sh.long) == 0 {
		s.queued = append(s.queued, sh)
	}
	st.expectGrant()
	if long {
		sh.long = append(sh.long, st)
	} else {
		sh.fresh = append(sh.fresh, st)
	}
	return false
}

func (st *seat) expectGrant() {
	if st.granted == nil {
		st.granted = make(chan struct{}, 1)
	}
}

// endTurn hands a turn on, after the run has had it for so long.
func (s *scheduler) endTurn(st *seat, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st.share.used += took
	if len(s.queued) == 0 {
		s.freeTurns++
		return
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
}

func (s *scheduler) unqueueIfEmpty(sh *share) {
	if len(sh.fresh)+len(sh.long) == 0 {
		s.queued = without(s.queued, sh)
	}
}

// withdraw takes back a request for a turn or for memory, and reports whether it had been granted meanwhile.
func (s *scheduler) withdraw(st *seat) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-st.granted:
		return true
	default:
	}
	sh := st.share
	sh.fresh, sh.long, s.starved = without(sh.fresh, st), without(sh.long, st), without(s.starved, st)
	s.unqueueIfEmpty(sh)
	return false
}

func without[T comparable](items []T, item T) []T {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}
