package protocol

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// job is a run or a check in a Service, and the executor.Host that passes its calls to the Client.
type job struct {
	service  *Service
	id       uint64
	kind     Kind
	run      executor.Run
	buffer   *[]byte // what run points into
	ctx      context.Context
	cancel   context.CancelFunc
	finished atomic.Bool // The Runner has handed over its outcome.

	mu      sync.Mutex
	window  *semaphore.Weighted // nil until the first host call since the run started
	guesser guesser
	// guessRequest is the number under which the Client says that the run's guesses wait for other runs, or 0.
	guessRequest uint32
}

// do gives the job to the Runner, and tells the Client how it ended.
func (j *job) do() {
	var outcome executor.Outcome
	var err error
	defer j.forgetGuesses()
	if j.kind == KindCheck {
		outcome.Result, err = []byte("null"), j.service.runner.Check(j.ctx, j.run.Program)
	} else {
		outcome, err = j.service.runner.Execute(j.ctx, &j.run, j)
	}
	if j.finished.Load() || j.ctx.Err() != nil {
		return
	}
	if err != nil {
		last := errorFrame(err)
		j.service.send(j.ctx, Header{Kind: last.kind, Run: j.id}, verbatim(last.payload))
		return
	}
	j.Finish(outcome)
}

// Finish implements executor.PromptHost.
func (j *job) Finish(outcome executor.Outcome) {
	if j.finished.Store(true); j.ctx.Err() != nil {
		return
	}
	j.guesser.finish(outcome.Failure == "")
	encode := func(out []byte) []byte { return wire.AppendOutcome(out, &outcome) }
	j.service.send(j.ctx, Header{Kind: KindOutcome, Run: j.id}, encode)
	if !j.service.busy() {
		runtime.Gosched() // The frame is written sooner on this thread than another can be woken for it.
	}
}

// CallAtOnce implements executor.PromptHost.
func (j *job) CallAtOnce(ctx context.Context, call executor.Call) (executor.Reply, bool) {
	return j.guesser.guess(ctx, call)
}

func (j *job) sendGuesses(ctx context.Context, guesses []byte) {
	header := Header{Kind: KindGuesses, Run: j.id}
	if !j.finished.Load() {
		if j.guessRequest == 0 {
			j.guessRequest = j.service.register(request{ctx: ctx})
		}
		header.Request = j.guessRequest
	}
	j.service.sendAtOnce(header, guesses)
}

func (j *job) forgetGuesses() {
	if j.guesser.abandon(); j.guessRequest != 0 {
		j.service.takeAnswer(j.guessRequest)
		j.guessRequest = 0
	}
}

// Call implements executor.Host.
func (j *job) Call(ctx context.Context, call executor.Call) executor.Reply {
	reply, err := j.call(ctx, call)
	if err != nil {
		return executor.Reply{Error: err.Error()}
	}
	return reply
}

func (j *job) call(ctx context.Context, call executor.Call) (executor.Reply, error) {
	if callWeight(call) > executor.MaxCallBytes {
		return executor.Reply{}, fmt.Errorf("a host call may be %d MiB", executor.MaxCallBytes>>20)
	}
	j.guesser.waitInLine(ctx, call)
	if reply, guessed := j.guesser.guess(ctx, call); guessed {
		return reply, nil
	}
	if err := ctx.Err(); err != nil {
		return executor.Reply{}, err
	}
	j.guesser.beforeAsking(call)
	encode := func(out []byte) []byte { return wire.AppendCall(out, call) }
	j.mu.Lock()
	if j.window == nil {
		j.window = semaphore.NewWeighted(callWindow)
	}
	window := j.window
	j.mu.Unlock()
	if err := window.Acquire(ctx, callWeight(call)); err != nil {
		return executor.Reply{}, err
	}
	answer, err := j.service.ask(ctx, Header{Kind: KindCall, Run: j.id}, encode)
	if err != nil {
		return executor.Reply{}, err // The Client may still be at work on it, so it keeps its weight.
	}
	window.Release(callWeight(call))
	reply, err := wire.ParseReply(answer)
	if err == nil {
		j.guesser.answered(call, reply)
	}
	return reply, err
}

// Reset implements executor.Host.
func (j *job) Reset() {
	j.forgetGuesses()
	j.window = nil
	j.service.Signal(Header{Kind: KindReset, Run: j.id})
}
