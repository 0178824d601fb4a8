package sandbox

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/protocol"
)

// isolationLevel says which other runs a run shares a process with. When a child dies, nothing tells which of
// its runs was the cause, so each starts again at the next level, until the one at fault crashes a child alone.
type isolationLevel int

const (
	levelShared isolationLevel = iota
	levelSuspects
	levelPackage
	levelAlone
)

const (
	// killsToSuspect is how many kills from outside count as one crash. The operator's kill is nobody's
	// fault, but the kernel's, for want of memory, looks the same.
	killsToSuspect = 3
	// These bound the children beside the shared one.
	suspectGroups       = 4
	maxIsolatedPackages = 4
	maxRunsAlone        = 2
	// quarantineTime is how long a package that crashed a child is kept out of the shared one.
	quarantineTime = time.Hour
	maxQuarantined = 1024
	// extraBudget is the most that the guests of a child beside the shared one may use.
	extraBudget = MinMemoryBudget
)

// Execute implements executor.Runner.
func (s *Sandbox) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	level, kills := s.quarantine.levelFor(run.Package), 0
	for {
		outcome, err := s.executeAt(ctx, level, run, host)
		died, ok := errors.AsType[*death](err)
		if !ok {
			return outcome, err
		}
		if s.ctx.Err() != nil {
			return executor.Outcome{}, executor.ErrClosed
		}
		if kills++; !died.killed || kills == killsToSuspect {
			level, kills = level+1, 0
		}
		if level > levelAlone {
			s.quarantine.add(run.Package)
			// A guest cannot pass its own limit of memory, so it is the machine that is short.
			if died.killed || died.outOfMemory {
				return executor.Outcome{}, fmt.Errorf("the machine may be short of memory: %w", died)
			}
			s.config.Logger.Warn("a run crashed the sandbox, so its package will run apart",
				"package", run.Package, "cause", died.cause)
			return executor.Outcome{Failure: domain.FailureSandboxCrashed, Detail: died.Error()}, nil
		}
		if host != nil && run.Replay == nil {
			host.Reset()
		}
	}
}

func (s *Sandbox) executeAt(
	ctx context.Context, level isolationLevel, run *executor.Run, host executor.Host,
) (executor.Outcome, error) {
	var child *process
	var err error
	switch level {
	case levelShared:
		child, err = s.sharedChild(ctx)
	case levelSuspects, levelPackage:
		name := childName{level, run.Package}
		if level == levelSuspects {
			// Few groups, so that each has a child at once, however many packages were cut short.
			name.of = strconv.FormatUint(maphash.String(s.quarantine.seed, run.Package)%suspectGroups, 10)
		}
		own := s.quarantine.join(name)
		defer s.quarantine.leave(name, own)
		child, err = s.processOf(ctx, own)
	case levelAlone:
		own := s.quarantine.newChild(levelAlone)
		defer own.close()
		child, err = s.processOf(ctx, own)
	}
	if err != nil {
		return executor.Outcome{}, err
	}
	return child.do(ctx, protocol.KindRun, run, host)
}

// extraChild is a child beside the shared one, which is kept for as long as any run uses it.
type extraChild struct {
	slots   chan struct{} // of its isolation level
	users   int           // under quarantine.mu
	lock    chan struct{} // guards the fields below, and can be waited for under a context
	hasSlot bool
	child   *process
}

type childName struct {
	level isolationLevel
	of    string
}

func (q *quarantine) newChild(level isolationLevel) *extraChild {
	return &extraChild{slots: q.slots[level], lock: make(chan struct{}, 1)}
}

func (s *Sandbox) processOf(ctx context.Context, c *extraChild) (*process, error) {
	if err := s.occupy(ctx, c.lock); err != nil {
		return nil, err
	}
	defer func() { <-c.lock }()
	if !c.hasSlot {
		if err := s.occupy(ctx, c.slots); err != nil {
			return nil, err
		}
		c.hasSlot = true
	}
	if c.child == nil || !c.child.alive() {
		child, err := s.startPatiently(ctx, settings{CacheDir: s.cache.codeDir(), MemoryBudget: extraBudget}, 0)
		if err != nil {
			return nil, err
		}
		c.child = child
	}
	return c.child, nil
}

func (c *extraChild) close() {
	if c.child != nil {
		c.child.close()
	}
	if c.hasSlot {
		<-c.slots
	}
}

// quarantine keeps suspects out of the shared child.
type quarantine struct {
	slots map[isolationLevel]chan struct{}
	seed  maphash.Seed

	mu        sync.Mutex
	children  map[childName]*extraChild
	crashedAt *simplelru.LRU[string, time.Time]
}

func newQuarantine() *quarantine {
	crashedAt, _ := simplelru.NewLRU[string, time.Time](maxQuarantined, nil)
	return &quarantine{
		slots: map[isolationLevel]chan struct{}{
			levelSuspects: make(chan struct{}, suspectGroups),
			levelPackage:  make(chan struct{}, maxIsolatedPackages),
			levelAlone:    make(chan struct{}, maxRunsAlone),
		},
		seed: maphash.MakeSeed(), children: map[childName]*extraChild{}, crashedAt: crashedAt,
	}
}

func (q *quarantine) levelFor(packageID string) isolationLevel {
	q.mu.Lock()
	defer q.mu.Unlock()
	if since, ok := q.crashedAt.Peek(packageID); ok && time.Since(since) < quarantineTime {
		return levelPackage
	}
	return levelShared
}

func (q *quarantine) add(packageID string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.crashedAt.Add(packageID, time.Now())
}

func (q *quarantine) join(name childName) *extraChild {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.children[name] == nil {
		q.children[name] = q.newChild(name.level)
	}
	q.children[name].users++
	return q.children[name]
}

func (q *quarantine) leave(name childName, c *extraChild) {
	q.mu.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(q.children, name)
	}
	q.mu.Unlock()
	if last {
		c.close()
	}
}
