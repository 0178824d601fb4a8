package sandbox

import (
	"context"
	"errors"
	"hash/maphash"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/engine"
)

// company says which other runs a run shares a process with. When a child dies, nothing tells which of its
// runs was the cause, so each goes again in less company, until the guilty one dies alone.
type company int

const (
	withEveryone company = iota
	withOtherSuspects
	withItsPackage
	alone
)

const (
	// killsToSuspect is how many kills from outside count as one crash. The operator's kill is nobody's
	// fault, but the kernel's, for want of memory, looks the same.
	killsToSuspect = 3
	// These bound the children beside the shared one.
	suspectGroups    = 4
	maxPackagesApart = 4
	maxRunsAlone     = 2
	// quarantineTime is how long a package that crashed a child is kept out of the shared one.
	quarantineTime = time.Hour
	maxQuarantined = 1024
	// apartBudget is the most that the guests of a child beside the shared one may use.
	apartBudget = engine.MinMemoryBudget
)

// Execute implements executor.Runner.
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
	case withOtherSuspects, withItsPackage:
		name := cellName{among, run.Package}
		if among == withOtherSuspects {
			// Few groups, so that each has a child at once, however many packages were cut short.
			name.of = strconv.FormatUint(maphash.String(s.apart.seed, run.Package)%suspectGroups, 10)
		}
		own := s.apart.join(name)
		defer s.apart.leave(name, own)
		child, err = s.cellChild(ctx, own)
	case alone:
		own := s.apart.newCell(alone)
		defer own.close()
		child, err = s.cellChild(ctx, own)
	}
	if err != nil {
		return executor.Outcome{}, err
	}
	return child.execute(ctx, kindRun, run, host)
}

// cell holds a child beside the shared one, for as long as any run uses it.
type cell struct {
	slots   chan struct{} // of its kind of company
	users   int           // under quarantine.mu
	turn    chan struct{} // held while the fields below are used
	hasSlot bool
	child   *process
}

type cellName struct {
	among company
	of    string
}

func (q *quarantine) newCell(among company) *cell {
	return &cell{slots: q.slots[among], turn: make(chan struct{}, 1)}
}

func (s *Sandbox) cellChild(ctx context.Context, c *cell) (*process, error) {
	if err := s.occupy(ctx, c.turn); err != nil {
		return nil, err
	}
	defer func() { <-c.turn }()
	if !c.hasSlot {
		if err := s.occupy(ctx, c.slots); err != nil {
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

func (c *cell) close() {
	if c.child != nil {
		c.child.close()
	}
	if c.hasSlot {
		<-c.slots
	}
}

// quarantine keeps suspects out of the shared child.
type quarantine struct {
	slots map[company]chan struct{}
	seed  maphash.Seed

	mu     sync.Mutex
	cells  map[cellName]*cell
	guilty *simplelru.LRU[string, time.Time]
}

func newQuarantine() *quarantine {
	guilty, _ := simplelru.NewLRU[string, time.Time](maxQuarantined, nil)
	return &quarantine{
		slots: map[company]chan struct{}{
			withOtherSuspects: make(chan struct{}, suspectGroups),
			withItsPackage:    make(chan struct{}, maxPackagesApart),
			alone:             make(chan struct{}, maxRunsAlone),
		},
		seed: maphash.MakeSeed(), cells: map[cellName]*cell{}, guilty: guilty,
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

func (q *quarantine) join(name cellName) *cell {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.cells[name] == nil {
		q.cells[name] = q.newCell(name.among)
	}
	q.cells[name].users++
	return q.cells[name]
}

func (q *quarantine) leave(name cellName, c *cell) {
	q.mu.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(q.cells, name)
	}
	q.mu.Unlock()
	if last {
		c.close()
	}
}
