// Package engine runs guests on wazero, in the calling process.
//
// A module is metered and compiled once, and a program is started once and snapshotted. A run waits for a
// processor turn, takes an instance in the snapshot's state, and leaves it reset. A Driver speaks the contract.
//
// A process that confines itself should call New first, which opens /proc/self/pagemap, and should go on allowing
// pread64, memfd_create, getrusage, write, mmap, mprotect, munmap and madvise. Without the first two, runs are still
// right, but each instance is a full copy and each reset compares all of its memory.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tetratelabs/wazero"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// The defaults of Config.
const (
	DefaultMemoryBudget = 1 << 30
	DefaultStartTimeout = 10 * time.Second
	DefaultIdleTimeout  = 2 * time.Minute
)

// MinMemoryBudget is the least that lets one run reach its limits while others go on.
const MinMemoryBudget = 256 << 20

// idleShare is the part of the memory budget that is for instances between runs.
const idleShare = 8

// Config sets up an Engine. Only Modules is required.
type Config struct {
	Modules executor.Modules
	// Script drives the programs that have a script. Without it they are refused.
	Script Driver
	// CacheDir keeps compiled code, so whoever can write there can run native code here. If it is read-only,
	// a module that is not in it is compiled in memory. New creates a folder in it, unless another Engine has.
	CacheDir string
	// MemoryBudget bounds the bytes of all instances together. A run that would pass it waits.
	MemoryBudget int
	// ModuleBudget bounds the bytes of compiled modules and snapshots, but for those that runs are using.
	// The default follows the machine's memory.
	ModuleBudget int
	// Turns is how many guests compute at once. The default is GOMAXPROCS.
	Turns int
	// StartTimeout bounds a program's start-up, before its snapshot.
	StartTimeout time.Duration
	// IdleTimeout is how long a program stays in memory after its last run. Its instances go sooner.
	IdleTimeout time.Duration
}

// Engine is an executor.Runner.
type Engine struct {
	config    Config
	diskCache wazero.CompilationCache
	pages     *pageTable
	scheduler *scheduler
	compilers chan struct{}
	modules   cache[moduleKey, *module]
	programs  cache[programKey, *program]
	pool      pool

	ctx  context.Context // ends at Close
	stop context.CancelFunc
	// open is read-locked by each call in progress, and by the sweeper.
	open      sync.RWMutex
	closeOnce sync.Once
}

var _ executor.Runner = (*Engine)(nil)

// New returns an Engine, which must be closed.
func New(config Config) (*Engine, error) {
	config.MemoryBudget = cmp.Or(config.MemoryBudget, DefaultMemoryBudget)
	config.ModuleBudget = cmp.Or(config.ModuleBudget, moduleBudget(machineMemory(), config.MemoryBudget))
	config.Turns = cmp.Or(config.Turns, runtime.GOMAXPROCS(0))
	config.StartTimeout = cmp.Or(config.StartTimeout, DefaultStartTimeout)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	if config.MemoryBudget < MinMemoryBudget {
		return nil, fmt.Errorf("the memory budget must be at least %d MiB", MinMemoryBudget>>20)
	}
	e := &Engine{
		config:    config,
		scheduler: newScheduler(config.Turns, config.MemoryBudget-config.MemoryBudget/idleShare),
		compilers: make(chan struct{}, config.Turns),
		pool:      pool{maxBytes: config.MemoryBudget / idleShare, programs: map[*program]struct{}{}},
	}
	if config.CacheDir != "" {
		var err error
		if e.diskCache, err = wazero.NewCompilationCacheWithDir(config.CacheDir); err != nil {
			return nil, fmt.Errorf("opening the cache of compiled modules: %w", err)
		}
	}
	e.pages = openPageTable()
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.open.RLock()
	go e.sweep()
	return e, nil
}

// Close ends all runs with executor.ErrClosed, waits for them, and frees everything.
func (e *Engine) Close() (err error) {
	e.closeOnce.Do(func() {
		e.stop()
		e.open.Lock()
		defer e.open.Unlock()
		e.programs.loading.Wait()
		e.modules.loading.Wait()
		e.evict(farFuture())
		e.pages.close()
		if e.diskCache != nil {
			err = e.diskCache.Close(context.Background())
		}
	})
	return err
}

// Check compiles and starts a program. Nothing here bounds the compiler's time or memory: for a stranger's
// module, call it in a process that has caps.
func (e *Engine) Check(ctx context.Context, key domain.Program) error {
	e.open.RLock()
	defer e.open.RUnlock()
	p, err := e.acquire(ctx, programKey{Program: key}, owner{})
	if err == nil {
		e.programs.release(p)
	}
	return err
}

func (e *Engine) acquire(ctx context.Context, key programKey, of owner) (*entry[*program], error) {
	if e.ctx.Err() != nil {
		return nil, executor.ErrClosed
	}
	p, err := e.programs.acquire(ctx, key, func() (*program, error) { return e.loadProgram(key, of) })
	if err != nil && e.ctx.Err() != nil {
		return nil, executor.ErrClosed
	}
	return p, err
}

// Execute runs an export on the calling goroutine. The host is not called once it has returned.
func (e *Engine) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	e.open.RLock()
	defer e.open.RUnlock()
	p, err := e.acquire(ctx, keyOf(run), owner{run.Account, run.Package})
	if err != nil {
		return outcomeOfStart(run, err)
	}
	defer e.programs.release(p)
	if run.StartOnly {
		return executor.Outcome{Result: []byte("null")}, nil
	}
	for {
		outcome, err := p.value.execute(ctx, run, host)
		gaveWay, ok := errors.AsType[deadlock](err)
		if !ok {
			return outcome, err
		}
		host.Reset()
		select {
		case <-gaveWay.resolved:
		case <-ctx.Done():
		}
	}
}

// trim brings the loaded modules and snapshots back under their budget.
func (e *Engine) trim() {
	for never := farFuture(); e.modules.size()+e.programs.size() > e.config.ModuleBudget; {
		if !e.modules.evictOldest(never) && !e.programs.evictOldest(never) {
			return
		}
	}
}

// evict frees the programs that were last used before a moment, and the modules that no program needs.
func (e *Engine) evict(before time.Time) (freed bool) {
	for e.programs.evictOldest(before) || e.modules.evictOldest(farFuture()) {
		freed = true
	}
	return freed
}

// sweep frees what has been idle, until Close.
func (e *Engine) sweep() {
	defer e.open.RUnlock()
	period := max(e.config.IdleTimeout/24, time.Millisecond)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case now := <-ticker.C:
			for _, p := range e.programs.values() {
				e.pool.drop(p, now.Add(-2*period))
			}
			e.trim()
			if e.evict(now.Add(-e.config.IdleTimeout)) {
				debug.FreeOSMemory() // wazero unmaps native code only when the collector finds it unused.
			}
		}
	}
}
