package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

const (
	// fuelPerCheck is how much a guest may burn between two looks at the clock.
	fuelPerCheck = 50_000
	// hostCallFuel is what any call of a host function costs.
	hostCallFuel = 20
	// extrasStepBytes saves a small run from asking the budget for its logs and result.
	extrasStepBytes = 32 << 10
)

// execution is a guest at work: a run of an export, or the start-up before a snapshot.
// One goroutine owns it. When it is over, abort unwinds that goroutine with a panic, as wazero expects of a
// host function.
type execution struct {
	engine *Engine
	ctx    context.Context
	pkg    string // set once the program has started
	in     *Instance
	usage  usage
	world  world
	calls  calls
	// ended is a *Fault, errExited, or the reason why there is no outcome.
	ended error

	timeout         time.Duration
	began, deadline time.Time
	turnBegan       time.Time // zero without a turn
	busy            time.Duration
	timer           *time.Timer

	fuel, hostFuel int64
	chargedExtras  int
	refusedMemory  bool

	stdin        []byte
	stdoutResult bool
	result, logs []byte
}

// errExited is a guest's exit with code 0.
var errExited = errors.New("the guest exited")

// unwinding is what abort panics with.
type unwinding struct{ error }

// end notes why the run is over. The first reason stands.
func (r *execution) end(reason error) {
	if r.ended == nil {
		r.ended = reason
	}
}

func (r *execution) abort(reason error) {
	r.end(reason)
	panic(unwinding{r.ended})
}

// guard calls work and catches its abort. A guest can make a driver's reading of its memory go wrong,
// so any other panic also ends this run alone.
func (r *execution) guard(work func()) {
	defer func() {
		switch cause := recover().(type) {
		case nil, unwinding:
		default:
			r.end(faultf(domain.FailureBadHostCall, "%v", cause))
		}
	}()
	work()
}

// begin starts the guest's clock and gives it fuel.
func (r *execution) begin(timeout time.Duration) {
	r.timeout, r.began = timeout, time.Now()
	r.deadline = r.began.Add(timeout)
	r.in.fuel.Set(fuelPerCheck)
}

func (r *execution) timedOut() *Fault {
	return faultf(domain.FailureTimeout, "the guest was still running after %v", r.timeout)
}

func (r *execution) fuelUsed() uint64 {
	return uint64(r.fuel + r.hostFuel + fuelPerCheck - int64(r.in.fuel.Get()))
}

// refuel is what a metered module calls when its fuel is gone.
func (r *execution) refuel() {
	r.fuel += fuelPerCheck - int64(r.in.fuel.Get())
	r.in.fuel.Set(fuelPerCheck)
	r.check()
}

// spend counts work that the host does for the guest.
func (r *execution) spend(fuel int64) {
	if r.hostFuel += fuel; r.hostFuel > fuelPerCheck {
		r.fuel, r.hostFuel = r.fuel+r.hostFuel, 0
		r.check()
	}
}

// check ends a run that should be over, and lets others go first once its time slice is used.
func (r *execution) check() {
	r.chargeExtras()
	now := time.Now()
	if now.After(r.deadline) {
		r.abort(r.timedOut())
	}
	if now.Sub(r.turnBegan) < timeSlice {
		return
	}
	r.checkWanted()
	// Guest code cannot be preempted, so the process's other goroutines get their chance here. That comes first,
	// because Go would run the guest that is handed the turn ahead of them.
	runtime.Gosched()
	r.endTurn()
	r.takeTurn()
}

func (r *execution) checkWanted() {
	if err := r.ctx.Err(); err != nil {
		r.abort(err)
	}
	if r.engine.ctx.Err() != nil {
		r.abort(executor.ErrClosed)
	}
}

func (r *execution) takeTurn() {
	if !r.engine.scheduler.requestTurn(&r.usage, r.busy >= timeSlice) {
		if _, _, err := await(r, r.usage.granted, r.deadline); err != nil {
			if r.engine.scheduler.withdraw(&r.usage) {
				r.turnBegan = time.Now()
			}
			r.abort(err)
		}
	}
	r.turnBegan = time.Now()
}

func (r *execution) endTurn() {
	if r.turnBegan.IsZero() {
		return
	}
	took := time.Since(r.turnBegan)
	r.busy, r.turnBegan = r.busy+took, time.Time{}
	r.engine.scheduler.endTurn(&r.usage, took)
}

// await receives from a channel, until a moment that is zero for never. At the run's deadline it gives an error.
func await[T any](r *execution, from <-chan T, until time.Time) (value T, received bool, err error) {
	var expired <-chan time.Time
	if !until.IsZero() {
		if r.timer == nil {
			r.timer = time.NewTimer(time.Until(until))
		} else {
			r.timer.Reset(time.Until(until))
		}
		defer r.timer.Stop()
		expired = r.timer.C
	}
	select {
	case value = <-from:
		received = true
	case <-expired:
		if !until.Before(r.deadline) {
			err = r.timedOut()
		}
	case <-r.ctx.Done():
		err = r.ctx.Err()
	case <-r.engine.ctx.Done():
		err = executor.ErrClosed
	}
	return value, received, err
}

// charge takes n bytes from the memory budget. A wait for them is not the guest's fault, so its deadline moves.
func (r *execution) charge(n int) {
	if n <= 0 || r.engine.scheduler.requestMemory(&r.usage, n) {
		return
	}
	hadTurn, since := !r.turnBegan.IsZero(), time.Now()
	r.endTurn()
	if _, _, err := await(r, r.usage.granted, time.Time{}); err != nil {
		r.engine.scheduler.withdraw(&r.usage)
		r.abort(err)
	}
	if !r.deadline.IsZero() {
		r.deadline = r.deadline.Add(time.Since(since))
	}
	if hadTurn {
		r.takeTurn()
	}
}

func (r *execution) mayGrow(size, more int) bool {
	if size > executor.MaxMemoryBytes {
		r.refusedMemory = true
		return false
	}
	r.charge(more)
	return true
}

// chargeExtras charges for what the host holds for the run outside its memory, as far as that has grown.
func (r *execution) chargeExtras() {
	r.in.measureStack()
	if r.in.stackBytes > maxStackBytes {
		r.abort(stackOverflow())
	}
	extras := r.in.stackBytes + len(r.result) + len(r.logs)
	if r.world.recorder != nil {
		extras += r.world.recorder.size
	}
	if more := extras - r.chargedExtras; more >= extrasStepBytes {
		r.chargedExtras = extras
		r.charge(more)
	}
}

// park gives up the turn until a reply comes or a moment passes. A guest that waits cannot write, so meanwhile
// it need not be charged for the pages that it shares with its snapshot or has never touched.
func (r *execution) park(replies <-chan *call, until time.Time) *call {
	r.chargeExtras()
	unused := 0
	if r.engine.scheduler.tight() {
		unused = max(0, r.in.memory.size-r.in.memory.written(r.engine.pages))
		r.engine.scheduler.returnMemory(&r.usage, unused)
	}
	r.endTurn()
	if until.IsZero() || until.After(r.deadline) {
		until = r.deadline
	}
	answered, _, err := await(r, replies, until)
	if err != nil {
		r.abort(err)
	}
	r.charge(unused)
	r.takeTurn()
	return answered
}

const logCutNotice = "\n[the rest of the log is over the limit]\n"

func (r *execution) log(text []byte) {
	room := executor.MaxLogBytes - len(logCutNotice) - len(r.logs)
	if len(text) <= room {
		r.logs = append(r.logs, text...)
	} else if room >= 0 {
		r.logs = append(append(r.logs, text[:room]...), logCutNotice...)
	}
}

// settle notes how a driver's method ended.
func (r *execution) settle(err error) {
	var fault *Fault
	if errors.As(err, &fault) {
		r.end(fault)
	} else if err != nil {
		r.end(&Fault{domain.FailureException, err.Error()})
	}
}

// maxDetailBytes bounds Outcome.Detail, which may hold the guest's text.
const maxDetailBytes = 8 << 10

// fault returns why the run failed, or the error that leaves it with no outcome, or neither.
func (r *execution) fault() (*Fault, error) {
	if r.ended == nil || errors.Is(r.ended, errExited) {
		return nil, nil
	}
	var fault *Fault
	if !errors.As(r.ended, &fault) {
		return nil, r.ended
	}
	failure, detail := fault.Failure, fault.Detail[:min(len(fault.Detail), maxDetailBytes)]
	switch failure {
	case domain.FailureTrap, domain.FailureExit, domain.FailureException:
		if r.refusedMemory { // Each language reports a failed allocation in its own way.
			failure = domain.FailureOutOfMemory
			detail = fmt.Sprintf("the guest wanted more than %d MiB of memory: %s", executor.MaxMemoryBytes>>20, detail)
		}
	}
	return &Fault{failure, detail}, nil
}
