package sandbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/engine"
	"github.com/hookwell/hookwell/runtime/executor"
)

// company says which other runs a run shares a process with. When a child dies, nothing tells which of its
// runs was the cause, so each goes again in less company, until the guilty one dies alone.
type company int

const (
	withEveryone company = iota
	withItsPackage
	alone
)

const (
	// killsToSuspect is how many kills from outside count as one crash. The operator's kill is nobody's
	// fault, but the kernel's, for want of memory, looks the same.
	killsToSuspect = 3
	// maxPackagesApart and maxRunsAlone bound the children beside the shared one.
	maxPackagesApart = 4
	maxRunsAlone     = 2
	// quarantineTime is how long a package that crashed a child is kept out of the shared one.
	quarantineTime = time.Hour
	maxQuarantined = 1024
	// apartBudget is the most that the guests of a child beside the shared one may use.
	apartBudget = engine.MinMemoryBudget
)

// Execute implements executor.Executor.
func (s *Sandbox) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	among, kills := s.apart.companyFor(run.Package), 0
	for {
		outcome, err := s.executeAmong(ctx, among, run, host)
		died, ok := errors.AsType[*death](err)
		if !ok {
			return outcome, err
		}
		if s.ctx.Err() != nil {
			return executor.Outcome{}, executor.ErrClosed
		}
		if kills++; !died.killed || kills == killsToSuspect {
			among, kills = among+1, 0
		}
		if among > alone {
			s.apart.convict(run.Package)
			s.config.Logger.Warn("a run crashed the sandbox, so its package will run apart", "package", run.Package, "cause", died.cause)
			return executor.Outcome{Failure: domain.FailureSandboxCrashed, Detail: "the sandbox process ended: " + died.cause}, nil
		}
		if host != nil && run.Replay == nil {
			host.Reset()
		}
	}
}

func (s *Sandbox) executeAmong(ctx context.Context, among company, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	var child *process
	var err error
	switch among {
	case withEveryone:
		child, err = s.sharedChild(ctx)
	case withItsPackage:
		own := s.apart.join(run.Package)
		defer s.apart.leave(run.Package, own)
		child, err = s.cellChild(ctx, own, s.apart.packageSlots)
	case alone:
		own := newCell()
		defer own.close(s.apart.aloneSlots)
		child, err = s.cellChild(ctx, own, s.apart.aloneSlots)
	}
	if err != nil {
		return executor.Outcome{}, err
	}
	return child.execute(ctx, kindRun, run, host)
}

// cell holds a child beside the shared one, for as long as any run uses it.
type cell struct {
	users   int           // under quarantine.mu
	turn    chan struct{} // held while the fields below are used
	hasSlot bool
	child   *process
}

func newCell() *cell { return &cell{turn: make(chan struct{}, 1)} }

func (s *Sandbox) cellChild(ctx context.Context, c *cell, slots chan struct{}) (*process, error) {
	if err := s.occupy(ctx, c.turn); err != nil {
		return nil, err
	}
	defer func() { <-c.turn }()
	if !c.hasSlot {
		if err := s.occupy(ctx, slots); err != nil {
			return nil, err
		}
		c.hasSlot = true
	}
	if c.child == nil || !c.child.alive() {
		child, err := s.startPatiently(ctx, settings{CacheDir: s.cache.codeDir(), MemoryBudget: apartBudget}, 0)
		if err != nil {
			return nil, err
		}
		c.child = child
	}
	return c.child, nil
}

func (c *cell) close(slots chan struct{}) {
	if c.child != nil {
		c.child.close()
	}
	if c.hasSlot {
		<-slots
	}
}

// quarantine keeps suspects out of the shared child.
type quarantine struct {
	packageSlots, aloneSlots chan struct{}

	mu     sync.Mutex
	cells  map[string]*cell
	guilty *simplelru.LRU[string, time.Time]
}

func newQuarantine() *quarantine {
	guilty, _ := simplelru.NewLRU[string, time.Time](maxQuarantined, nil)
	return &quarantine{
		packageSlots: make(chan struct{}, maxPackagesApart), aloneSlots: make(chan struct{}, maxRunsAlone),
		cells: map[string]*cell{}, guilty: guilty,
	}
}

func (q *quarantine) companyFor(packageID string) company {
	q.mu.Lock()
	defer q.mu.Unlock()
	if since, ok := q.guilty.Peek(packageID); ok && time.Since(since) < quarantineTime {
		return withItsPackage
	}
	return withEveryone
}

func (q *quarantine) convict(packageID string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.guilty.Add(packageID, time.Now())
}

func (q *quarantine) join(packageID string) *cell {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.cells[packageID] == nil {
		q.cells[packageID] = newCell()
	}
	q.cells[packageID].users++
	return q.cells[packageID]
}

func (q *quarantine) leave(packageID string, c *cell) {
	q.mu.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(q.cells, packageID)
	}
	q.mu.Unlock()
	if last {
		c.close(q.packageSlots)
	}
}
