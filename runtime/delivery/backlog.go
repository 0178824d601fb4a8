package delivery

import (
	"sync"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// ErrBacklogFull refuses a delivery until the queued ones have been run.
var ErrBacklogFull = domain.Errorf(domain.CodeUnavailable, "the backlog is full")

// Waiting counts deliveries whose bodies the server has, and that have not succeeded.
type Waiting struct {
	// Queued have no outcome yet, and Failed wait for their owner.
	Queued int `json:"queued"`
	Failed int `json:"failed"`
}

// backlog counts the entries of the queue. It changes with them, on the writer's goroutine.
type backlog struct {
	mu        sync.Mutex
	total     Waiting
	queued    counts[string] // by account, and by package
	failed    counts[string] // by package
	overLimit counts[dispatch.Queue]
}

// counts forgets a key whose count is back at zero. The zero value is empty.
type counts[K comparable] map[K]int

func (c *counts[K]) add(key K, by int) {
	if *c == nil {
		*c = counts[K]{}
	}
	if (*c)[key] += by; (*c)[key] == 0 {
		delete(*c, key)
	}
}

// addQueued counts an entry in, with 1, or out, with -1.
func (b *backlog) addQueued(e *eventstore.Entry, sign int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total.Queued += sign
	b.queued.add(e.Account, sign)
	b.queued.add(e.Target.Package, sign)
	if e.Paced {
		b.overLimit.add(queueOf(e.Account, e.Target), sign)
	}
}

func (b *backlog) addFailed(pkg string, sign int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total.Failed += sign
	b.failed.add(pkg, sign)
}

// room gives an account its share of the backlog. A package may have three times what is free, so that even
// several that flood, or always fail, leave room for their account's others.
func (b *backlog) room(queue dispatch.Queue, limit, accounts int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	packageHasRoom := b.queued[queue.Package] < 3*(limit-b.total.Queued)
	if !packageHasRoom || !domain.WithinShare(b.queued[queue.Account], b.total.Queued, limit, accounts) {
		return ErrBacklogFull
	}
	return nil
}

// paced returns how many of a webhook's deliveries came over its rate limit, and have yet to run.
func (b *backlog) paced(queue dispatch.Queue) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.overLimit[queue]
}

// Waiting returns the counts of the whole server.
func (s *Service) Waiting() Waiting {
	s.backlog.mu.Lock()
	defer s.backlog.mu.Unlock()
	return s.backlog.total
}

// WaitingIn returns the counts of some packages together.
func (s *Service) WaitingIn(packages ...*domain.Package) (sum Waiting) {
	s.backlog.mu.Lock()
	defer s.backlog.mu.Unlock()
	for _, pkg := range packages {
		sum.Queued += s.backlog.queued[pkg.ID]
		sum.Failed += s.backlog.failed[pkg.ID]
	}
	return sum
}

// Backlog returns how many deliveries have no outcome yet.
func (s *Service) Backlog() int { return s.Waiting().Queued }

// BackingOff returns those of an account's deliveries that have failed an attempt, and whose next is not yet due.
func (s *Service) BackingOff(account string) map[uint64]bool {
	deliveries := map[uint64]bool{}
	s.scheduler.Delayed(account, func(job dispatch.Job) { deliveries[job.Delivery] = !job.Paced })
	return deliveries
}
