package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// job is a run inside the child, and the executor.Host that passes its calls to the server.
type job struct {
	child  *child
	id     uint64
	check  bool
	run    executor.Run
	buffer *[]byte // what run points into
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	window *semaphore.Weighted // nil until the attempt's first host call
}

func (j *job) execute() (executor.Outcome, error) {
	if !j.check {
		return j.child.engine.Execute(j.ctx, &j.run, j)
	}
	err := j.child.engine.Check(j.ctx, j.run.Program)
	if refused, ok := errors.AsType[*executor.RefusedError](err); ok {
		return executor.Outcome{Failure: domain.FailureInvalidModule, Detail: refused.Reason}, nil
	}
	return executor.Outcome{Result: []byte("null")}, err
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
	size := len(call.Args) + len(call.Body)
	if size > executor.MaxCallBytes {
		return executor.Reply{}, fmt.Errorf("a host call may be %d MiB", executor.MaxCallBytes>>20)
	}
	j.mu.Lock()
	if j.window == nil {
		j.window = semaphore.NewWeighted(callWindow)
	}
	window := j.window
	j.mu.Unlock()
	if err := window.Acquire(ctx, callWeight(size)); err != nil {
		return executor.Reply{}, err
	}
	message, err := j.child.ask(ctx, link.Header{Kind: kindCall, Run: j.id}, func(out []byte) []byte { return wire.AppendCall(out, call) })
	if err != nil {
		return executor.Reply{}, err // The server may still be at work on it, so it keeps its weight.
	}
	window.Release(callWeight(size))
	return wire.ParseReply(message)
}

// Reset implements executor.Host.
func (j *job) Reset() {
	j.window = nil
	j.child.out.Signal(link.Header{Kind: kindReset, Run: j.id})
}

// Get implements executor.Modules.
func (c *child) Get(hash string) ([]byte, error) {
	c.loading <- struct{}{}
	defer func() { <-c.loading }()
	message, _ := c.ask(context.Background(), link.Header{Kind: kindWantModule}, func(out []byte) []byte { return append(out, hash...) })
	if message[0] == 0 {
		return nil, errors.New(string(message[1:]))
	}
	return message[1:], nil
}

// ask sends a request and waits for the server's answer.
func (c *child) ask(ctx context.Context, header link.Header, encode func([]byte) []byte) ([]byte, error) {
	answer := make(chan []byte, 1)
	c.mu.Lock()
	c.lastRequest++
	header.Call = c.lastRequest
	c.answers[header.Call] = answer
	c.mu.Unlock()
	c.out.Send(ctx, header, encode)
	select {
	case message := <-answer:
		return message, nil
	case <-ctx.Done():
		c.takeAnswer(header.Call)
		return nil, ctx.Err()
	}
}

func (c *child) deliver(in *link.Reader, request uint32) error {
	answer := c.takeAnswer(request)
	if answer == nil {
		return nil
	}
	message, err := in.Payload(nil)
	if err == nil {
		answer <- message
	}
	return err
}

func (c *child) takeAnswer(request uint32) chan []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.answers[request]
	delete(c.answers, request)
	return answer
}
