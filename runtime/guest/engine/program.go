package engine

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/meter"
)

const (
	// bootTime is what a guest's monotonic clock reads at first. Go's runtime takes zero for a broken clock.
	bootTime = time.Second
	// maxIdleBytes is the most that an instance may have written and still be kept for another run.
	maxIdleBytes = 16 << 20
)

// program is a module and its script, started, with the instances that are ready to run it.
type program struct {
	engine  *Engine
	module  *entry[*module]
	script  []byte
	environ []string
	// snapshot is nil if each run must start an instance of its own.
	snapshot *snapshot
	// idle is the pool's, and has the most recently used instance last.
	idle []*Instance
}

// boot is how an instance was started.
type boot struct {
	origin  origin
	clock   time.Duration
	started Started
	// repeatable says that runs which all begin in this state still get random numbers of their own.
	repeatable bool
}

// snapshot is an instance's state after its start.
type snapshot struct {
	boot
	image   *image
	globals []uint64
}

func (e *Engine) loadProgram(key programKey, of owner) (_ *program, err error) {
	defer e.trim()
	e.programs.evictUnused(key.supersedes)
	p := &program{engine: e, environ: key.environ()}
	if key.Script != "" {
		if p.script, err = e.config.Modules.Get(key.Script); err != nil {
			return nil, fmt.Errorf("reading script %s: %w", key.Script, err)
		}
	}
	mk := moduleKey{key.Module, key.Script != ""}
	if p.module, err = e.modules.acquire(e.ctx, mk, func() (*module, error) { return e.loadModule(mk) }); err != nil {
		return nil, err
	}
	r := p.newExecution(e.ctx, of)
	r.guard(func() {
		r.takeTurn()
		if b := p.start(r, newOrigin()); b.repeatable && p.module.value.resettable {
			p.snapshot = takeSnapshot(r.in, b)
		}
	})
	if r.in != nil {
		r.in.close()
	}
	r.leave()
	fault, err := r.fault()
	if fault != nil {
		reason := fmt.Sprintf("the module fails to start (%s): %s\n%s", fault.Failure, fault.Detail, r.logs[:min(len(r.logs), maxDetailBytes)])
		refused := &executor.RefusedError{Reason: strings.TrimSpace(reason), MayLackSettings: r.mayLackSettings(fault)}
		err = &startFailure{refused, fault, r.logs}
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// instantiate gives the run a new instance, as the module describes it.
func (p *program) instantiate(r *execution) *Instance {
	in, err := newInstance(p.module.value)
	if err != nil {
		r.abort(err)
	}
	r.in = in
	return in
}

// start gives the run a new instance and starts it. The same origin always leads to the same state.
func (p *program) start(r *execution, from origin) boot {
	r.charge(p.module.value.overhead + p.module.value.memoryBytes)
	in := p.instantiate(r)
	in.run = r
	r.world = world{origin: from, base: bootTime, starting: true}
	r.begin(p.engine.config.StartTimeout)
	for _, name := range []string{meter.Start, "_initialize"} {
		f, err := in.typedFunc(name, "", "")
		if f != nil {
			_, err = f.Call()
		}
		r.settle(err)
	}
	var started Started
	if r.ended == nil {
		var err error
		started, err = in.guest.Start(p.script)
		r.settle(err)
	}
	if errors.Is(r.ended, errExited) {
		r.ended = faultf(domain.FailureExit, "the guest exited")
	}
	if in.Pending() > 0 {
		r.end(faultf(domain.FailureBadHostCall, "host calls cannot be made while the module starts: make them in the handler"))
	}
	if r.ended != nil {
		r.abort(r.ended)
	}
	return boot{from, bootTime + r.world.elapsed, started, started.Reseeds || r.world.random == nil}
}

func takeSnapshot(in *Instance, b boot) *snapshot {
	return &snapshot{b, newImage(in.memory.mapping[:in.memory.size]), in.globalValues()}
}

// resume gives the run an instance in the state of the snapshot.
func (p *program) resume(r *execution) {
	r.charge(p.module.value.overhead + len(p.snapshot.image.content))
	if r.in = p.engine.pool.take(p); r.in == nil {
		in := p.instantiate(r)
		if err := in.memory.load(p.snapshot.image, p.engine.pages); err != nil {
			r.abort(fmt.Errorf("mapping a snapshot: %w", err))
		}
		if !p.snapshot.apply(in) {
			r.abort(errors.New("an instance cannot be given the size of its snapshot"))
		}
	}
	r.in.run = r
	// What earlier runs left mapped beyond the snapshot is counted too.
	r.charge(r.in.memory.resident - r.in.memory.size)
}

// apply sets the globals of an instance whose memory has the snapshot's content, and tells wazero its size.
func (s *snapshot) apply(in *Instance) bool {
	in.setGlobals(s.globals)
	return !in.memory.allocated || syncMemorySize(in)
}

// recycle resets an instance of the snapshot and keeps it for another run, if that is worth its memory.
func (p *program) recycle(in *Instance) {
	if in.memory.size-len(p.snapshot.image.content) <= maxIdleBytes {
		in.memory.restore(p.snapshot.image, p.engine.pages)
		if p.snapshot.apply(in) {
			p.engine.pool.keep(p, in)
			return
		}
	}
	in.close()
}

func (p *program) size() int {
	if p.snapshot == nil {
		return len(p.script)
	}
	return len(p.script) + len(p.snapshot.image.content) - p.snapshot.image.holes
}

func (p *program) close() {
	p.engine.pool.drop(p, farFuture())
	if p.snapshot != nil {
		p.snapshot.image.close()
	}
	p.engine.modules.release(p.module)
}

func farFuture() time.Time { return time.Now().Add(longestSleep) }
