package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

func (p *program) newExecution(ctx context.Context, of owner) *execution {
	r := &execution{engine: p.engine, ctx: ctx, environ: p.environ}
	p.engine.scheduler.join(&r.usage, of)
	return r
}

// leave gives back all that the run has of the engine's.
func (r *execution) leave() {
	r.endTurn(false)
	r.calls.stop()
	r.engine.scheduler.leave(&r.usage)
}

func (p *program) execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	var outcome executor.Outcome
	r := p.newExecution(ctx, owner{run.Account, run.Package})
	defer r.leave()
	r.calls.host = host
	resumed, began := false, false
	r.guard(func() {
		r.checkWanted()
		r.takeTurn()
		var b boot
		b, resumed = p.prepare(r, run)
		r.begin(cmp.Or(run.Timeout, executor.DefaultTimeout))
		began, r.pkg = true, run.Package
		result, err := r.in.guest.Run(b.started, run.Input)
		r.settle(err)
		outcome.Result = r.keepResult(result)
	})
	if began {
		outcome.Fuel, outcome.Duration = r.fuelUsed(), r.ownTime()
	}
	if in := r.in; in != nil {
		in.run = nil
		if resumed {
			defer p.recycle(in)
		} else {
			defer in.close()
		}
	}
	fault, err := r.fault()
	if err != nil {
		return executor.Outcome{}, err
	}
	if fault != nil {
		outcome.Result, outcome.Failure, outcome.Detail = nil, fault.Failure, fault.Detail
	} else if rep := r.world.replayer; rep != nil && len(rep.Events) > 0 {
		outcome.Detail = fmt.Sprintf("it left out %d of the recorded run's host calls", len(rep.Events))
	}
	if r.world.recorder != nil {
		outcome.Recording = r.world.recorder.encode(outcome, time.Since(r.began))
	}
	outcome.Logs = r.logs
	if prompt, ok := host.(executor.PromptHost); ok { // Nobody need wait for the reset.
		r.calls.stop()
		prompt.Finish(outcome)
	}
	return outcome, nil
}

// prepare gives the run an instance and a world, and reports whether the instance is of the snapshot.
func (p *program) prepare(r *execution, run *executor.Run) (b boot, resumed bool) {
	var w world
	if len(run.Replay) > 0 {
		var fault *Fault
		if w.replayer, fault = newReplayer(run.Replay); fault != nil {
			r.abort(fault)
		}
	}
	switch {
	case w.replayer != nil:
		b, w.origin = p.start(r, w.replayer.Start), w.replayer.Run
	case p.snapshot == nil:
		b, w.origin = p.start(r, newOrigin()), newOrigin()
	default:
		p.resume(r)
		b, w.origin, resumed = p.snapshot.boot, newOrigin(), true
	}
	if run.Record && w.replayer == nil {
		w.recorder = &recorder{recording: recording{Start: b.origin, Run: w.origin}}
	}
	w.base = b.clock
	// What start-up logged and burnt is no part of a run, which it is not in a snapshot either.
	r.world, r.logs, r.result, r.fuel, r.hostFuel, r.refusedMemory = w, nil, nil, 0, 0, false
	r.calls.lastID = 0
	return b, resumed
}

// keepResult checks a result, and copies it out of the guest's memory.
func (r *execution) keepResult(result []byte) []byte {
	if len(result) > executor.MaxResultBytes {
		r.abort(resultTooLarge())
	}
	result = bytes.Trim(bytes.TrimPrefix(result, []byte("\ufeff")), " \t\r\n")
	if len(result) == 0 {
		return []byte("null")
	}
	if !domain.IsJSON(result) {
		if fault, err := r.fault(); fault == nil && err == nil {
			r.ended = faultf(domain.FailureInvalidResult, "the result is not JSON: %.100q", result)
		}
		return nil
	}
	return bytes.Clone(result)
}
