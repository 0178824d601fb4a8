package engine

import (
	"context"
	"errors"
	"fmt"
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

	timeout time.Duration
	began   time.Time
	excused time.Duration // of the time since began, what was not its own
	turn    turn
	busy    time.Duration // in all its turns
	timer   *time.Timer

	fuel, hostFuel int64
	chargedExtras  int
	refusedMemory  bool

	environ         []string
	readEnvironment bool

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

// charge takes n bytes from the memory budget, and waits for them if it must.
func (r *execution) charge(n int) {
	if n <= 0 || r.engine.scheduler.requestMemory(&r.usage, n) {
		return
	}
	hadTurn := !r.turn.began.IsZero()
	r.endTurn(false)
	if err := r.awaitGrant(); err != nil {
		r.engine.scheduler.withdraw(&r.usage)
		r.abort(err)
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
	r.endTurn(false)
	answered := r.awaitReply(replies, until)
	r.charge(unused)
	r.takeTurn()
	return answered
}

func (r *execution) log(text []byte) {
	room := executor.MaxLogBytes - len(executor.LogCutNotice) - len(r.logs)
	if len(text) <= room {
		r.logs = append(r.logs, text...)
	} else if room >= 0 {
		r.logs = append(append(r.logs, text[:room]...), executor.LogCutNotice...)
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
	failure, detail := fault.Failure, executor.CutDetail(fault.Detail, maxDetailBytes)
	switch failure {
	case domain.FailureTrap, domain.FailureExit, domain.FailureException:
		if r.refusedMemory { // Each language reports a failed allocation in its own way.
			failure = domain.FailureOutOfMemory
			detail = fmt.Sprintf("the guest wanted more than %d MiB of memory: %s", executor.MaxMemoryBytes>>20, detail)
		}
	}
	return &Fault{failure, detail}, nil
}
