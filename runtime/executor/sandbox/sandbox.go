// Package sandbox runs guests in a child process of the same binary, which has no keys and, on Linux, no
// files or sockets. The server trusts nothing that the child says.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/guest/engine"
)

// Config configures a Sandbox. Only Modules is required.
type Config struct {
	Modules executor.Modules
	// CacheDir keeps compiled modules, for one Sandbox at a time. It can be deleted while none uses it.
	CacheDir string
	// MemoryBudget bounds the memory of all guests together, in bytes. The default is the engine's.
	MemoryBudget int
	// CheckTimeout and CheckBytes cap the compiling and starting of a program: 2 minutes and 2 GiB by default.
	CheckTimeout time.Duration
	CheckBytes   uint64
	// PingEvery is how often a child is asked for a sign of life: each second by default.
	PingEvery time.Duration
	Logger    *slog.Logger
}

// MinMemoryBudget is the least Config.MemoryBudget.
const MinMemoryBudget = engine.MinMemoryBudget

// restartPause keeps a child that dies at once, or cannot be started, from using up the machine.
const restartPause = 100 * time.Millisecond

// Sandbox is an executor.Executor. Close it to end its processes.
type Sandbox struct {
	config  Config
	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	closing sync.Mutex // keeps a task from being added while Close waits for them

	shared     atomic.Pointer[generation]
	restarts   atomic.Uint64
	cache      *cache // nil if there is none
	quarantine *quarantine
	checks     chan struct{} // a slot for each check under way
}

// generation is one life of the shared child.
type generation struct {
	*process
	replaced chan struct{}
}

// Start starts the shared child. The program must call RunIfChild.
func Start(config Config) (*Sandbox, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.PingEvery = cmp.Or(config.PingEvery, time.Second)
	config.CheckTimeout = cmp.Or(config.CheckTimeout, 2*time.Minute)
	config.CheckBytes = cmp.Or(config.CheckBytes, 2<<30)
	s := &Sandbox{config: config, quarantine: newQuarantine(), checks: make(chan struct{}, maxChecks)}
	if config.CacheDir != "" && !confine.CanShareDir() {
		config.Logger.Warn("this kernel has no Landlock, so the sandbox gets no file at all and compiled modules are not kept on disk")
	} else if config.CacheDir != "" {
		var err error
		if s.cache, err = openCache(config.CacheDir); err != nil {
			return nil, fmt.Errorf("open the cache of compiled modules: %w", err)
		}
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	first, err := s.start(s.runSettings())
	if err != nil {
		s.stop()
		return nil, err
	}
	s.shared.Store(&generation{first, make(chan struct{})})
	s.tasks.Go(s.supervise)
	return s, nil
}

func (s *Sandbox) runSettings() settings {
	return settings{CacheDir: s.cache.codeDir(), MemoryBudget: s.config.MemoryBudget}
}

// Close ends the children. Runs under way return executor.ErrClosed.
func (s *Sandbox) Close() error {
	s.closing.Lock()
	s.stop()
	s.closing.Unlock()
	s.tasks.Wait()
	return nil
}

// spawn starts a task that Close will wait for, unless it is too late.
func (s *Sandbox) spawn(task func()) bool {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.tasks.Go(task)
	return true
}

// Restarts returns how often the shared child has been replaced.
func (s *Sandbox) Restarts() uint64 { return s.restarts.Load() }

func (s *Sandbox) supervise() {
	for {
		old := s.shared.Load()
		<-old.ended
		if s.ctx.Err() != nil {
			return
		}
		s.config.Logger.Error("the sandbox process ended and is being restarted", "pid", old.pid, "cause", old.death.cause)
		next, err := s.startPatiently(s.ctx, s.runSettings(), restartPause-time.Since(old.started))
		if err != nil {
			return
		}
		s.shared.Store(&generation{next, make(chan struct{})})
		s.restarts.Add(1)
		close(old.replaced)
	}
}

// startPatiently starts a child after a pause, and tries again until ctx ends: a machine that is out of
// processes or memory is no run's fault.
func (s *Sandbox) startPatiently(ctx context.Context, with settings, pause time.Duration) (*process, error) {
	for ; ; pause = 10 * restartPause {
		if _, err := receive(ctx, s, time.After(pause)); err != nil {
			return nil, err
		}
		child, err := s.start(with)
		if err == nil {
			return child, nil
		}
		if s.ctx.Err() == nil {
			s.config.Logger.Error("the sandbox process cannot be started", "error", err)
		}
	}
}

// sharedChild returns the shared child, once there is a live one.
func (s *Sandbox) sharedChild(ctx context.Context) (*process, error) {
	for {
		current := s.shared.Load()
		if current.alive() {
			return current.process, nil
		}
		if _, err := receive(ctx, s, current.replaced); err != nil {
			return nil, err
		}
	}
}

// receive waits for a channel, unless ctx ends or the sandbox is closed.
func receive[T any](ctx context.Context, s *Sandbox, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-s.ctx.Done():
		return value, executor.ErrClosed
	}
}

// occupy takes one of a limited number of slots. Receiving from them gives it back.
func (s *Sandbox) occupy(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.ctx.Done():
		return executor.ErrClosed
	}
}

// Capacity implements executor.Executor. The sandbox is always there, and shares itself among any number of runs.
func (*Sandbox) Capacity() executor.Capacity { return executor.Capacity{} }
