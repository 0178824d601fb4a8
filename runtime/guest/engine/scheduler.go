package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// timeSlice is how long a run keeps its turn while others wait.
	timeSlice = 2 * time.Millisecond
	// headStart is how far ahead of the busy ones an account or a package goes that has been idle.
	headStart = 20 * time.Millisecond
	// freshPerLong is how many of a package's fresh runs may pass one of its long-running ones.
	freshPerLong = 16
)

// scheduler shares processor turns and memory between accounts, and what an account gets between its packages.
//
// A turn goes to the waiting account that has had the least processor time, and there to the package that has had
// the least. For memory, see budget.go.
type scheduler struct {
	mu        sync.Mutex
	all       share  // the parent of every account
	solo      *usage // the run that has had the engine to itself since it came, if there is one
	freeTurns int

	common      int      // the memory budget, less the reserve
	bytes       int      // in use, of common
	reserveUser *usage   // the one run that may use the reserve
	memoryQueue []*usage // waiting for memory: those that may hold locks, then the oldest
}

// owner is whose a run is.
type owner struct{ account, pkg string }

// share is what one account or one package has of the engine, while it has runs there.
type share struct {
	name   string
	parent *share
	runs   int
	used   time.Duration
	bytes  int // of memory

	// An account has packages, of which queued have a run that waits for a turn.
	children map[string]*share
	queued   []*share
	floor    time.Duration // the most that a child had used when it was given a turn

	// A package has runs that wait for a turn. A run is fresh until it has used one time slice.
	fresh, long []*usage
	passed      int // fresh runs that have had a turn since a long one did
}

// enter counts one more run in a child, and returns the child.
func (sh *share) enter(name string) *share {
	child := sh.children[name]
	if child == nil {
		if child = (&share{name: name, parent: sh}); sh.children == nil {
			sh.children = map[string]*share{}
		}
		sh.children[name] = child
	}
	child.runs++
	return child
}

func (sh *share) waits() bool { return len(sh.queued)+len(sh.fresh)+len(sh.long) > 0 }

// leastUsed returns the queued child whose turn it is.
func (sh *share) leastUsed() *share {
	next := slices.MinFunc(sh.queued, func(a, b *share) int { return cmp.Compare(a.used, b.used) })
	sh.floor = max(sh.floor, next.used)
	return next
}

// unqueueIfEmpty takes a package, and then its account, out of the queue if it has no run left that waits.
func (sh *share) unqueueIfEmpty() {
	for ; sh.parent != nil && !sh.waits(); sh = sh.parent {
		sh.parent.queued = without(sh.parent.queued, sh)
	}
}

// lineage returns a run's package and its account.
func (u *usage) lineage() [2]*share { return [2]*share{u.share, u.share.parent} }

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
	return &scheduler{freeTurns: turns, common: memory - reserveBytes}
}

func (s *scheduler) join(u *usage, of owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.solo = nil; len(s.all.children) == 0 {
		s.solo = u
	}
	u.share = s.all.enter(of.account).enter(of.pkg)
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
	for _, sh := range u.lineage() {
		if sh.runs--; sh.runs == 0 {
			delete(sh.parent.children, sh.name)
		}
	}
}

// requestTurn reports whether the run has a turn now. If not, u.granted says when. begun says that it has had one.
func (s *scheduler) requestTurn(u *usage, long, begun bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range u.lineage() {
		sh.used = max(sh.used, sh.parent.floor-headStart)
		if s.freeTurns > 0 {
			sh.parent.floor = max(sh.parent.floor, sh.used)
		}
	}
	if s.freeTurns > 0 {
		s.freeTurns--
		return true
	}
	sh := u.share
	if !sh.waits() {
		account := sh.parent
		if !account.waits() {
			s.all.queued = append(s.all.queued, account)
		}
		account.queued = append(account.queued, sh)
	}
	u.expectGrant()
	switch {
	case long:
		sh.long = append(sh.long, u)
	case begun:
		// It holds an instance and perhaps a lock, and the fewer instances are in use, the more of each is in the caches.
		sh.fresh = slices.Insert(sh.fresh, 0, u)
	default:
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
	for _, sh := range u.lineage() {
		sh.used += took
	}
	if !s.all.waits() {
		s.freeTurns++
		return s.solo == u
	}
	next := s.all.leastUsed().leastUsed()
	queue := &next.fresh
	if next.passed++; len(next.fresh) == 0 || len(next.long) > 0 && next.passed > freshPerLong {
		queue, next.passed = &next.long, 0
	}
	(*queue)[0].granted <- struct{}{}
	(*queue)[0], *queue = nil, (*queue)[1:]
	next.unqueueIfEmpty()
	return false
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
	sh.unqueueIfEmpty()
	return false
}

func without[T comparable](items []T, item T) []T {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}
