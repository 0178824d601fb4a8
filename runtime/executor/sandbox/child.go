package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// maxIdleWorkers bounds the goroutines that wait for another run with their stacks already grown.
const maxIdleWorkers = 128

// RunIfChild does nothing, unless this process was started as a sandbox: then it never returns. Call it
// first in main, and in the TestMain of a package whose tests call Start.
func RunIfChild() { runIfChild(newEngine) }

// engineMaker makes the executor inside a child, before the child is confined.
type engineMaker func(settings, executor.Modules) (executor.Runner, error)

func runIfChild(makeEngine engineMaker) {
	if len(os.Args) != 3 || os.Args[1] != childFlag {
		return
	}
	// The end of the pipe is the end of the server.
	if err := serveParent(os.Args[2], makeEngine); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

// child is the sandbox process's end of the link.
type child struct {
	engine  executor.Runner
	out     *link.Writer
	work    chan *job
	idle    atomic.Int32
	buffers sync.Pool     // of *[]byte
	loading chan struct{} // a slot for each module asked for

	mu          sync.Mutex
	jobs        map[uint64]*job
	answers     map[uint32]chan []byte // for host calls and modules
	lastRequest uint32
}

func serveParent(encoded string, makeEngine engineMaker) error {
	var with settings
	if err := json.Unmarshal([]byte(encoded), &with); err != nil {
		return err
	}
	files, err := confine.KeepOnly(fdFromServer, fdToServer)
	if err != nil {
		return err
	}
	c := &child{
		out: link.NewWriter(), work: make(chan *job), loading: make(chan struct{}, maxModuleRequests),
		buffers: sync.Pool{New: func() any { return new([]byte) }},
		jobs:    map[uint64]*job{}, answers: map[uint32]chan []byte{},
	}
	if c.engine, err = makeEngine(with, c); err != nil {
		return err
	}
	if with.CheckBytes > 0 {
		go exitPast(with.CheckBytes)
	}
	// The address space is the backstop, for an allocation that exitPast would see too late.
	rules := confine.Rules{Dir: with.CacheDir, Write: with.WriteCache, MoreAddressSpace: 4 * with.CheckBytes}
	if err := confine.Apply(rules); err != nil {
		return fmt.Errorf("confine the sandbox process: %w", err)
	}
	// A write fails only when the server has gone, which the reader sees too.
	go func() { _ = c.out.Run(files[1], c.busy) }()
	return c.listen(link.NewReader(files[0]))
}

// exitPast ends the process once Go holds more memory than limit. Go cannot recover from a failed allocation.
func exitPast(limit uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > limit {
			os.Exit(exitOverCap)
		}
	}
}

func (c *child) listen(in *link.Reader) error {
	for {
		header, _, err := in.Next()
		if err != nil {
			return err
		}
		switch header.Kind {
		case kindRun, kindCheck:
			err = c.accept(in, header)
		case kindReply, kindModule:
			err = c.deliver(in, header.Call)
		case kindCancel:
			c.drop(header.Run)
		case kindPing:
			c.out.Signal(link.Header{Kind: kindPong})
		}
		if err != nil {
			return err
		}
	}
}

func (c *child) accept(in *link.Reader, header link.Header) (err error) {
	j := &job{child: c, id: header.Run, check: header.Kind == kindCheck, buffer: c.buffers.Get().(*[]byte)}
	if *j.buffer, err = in.Payload(*j.buffer); err != nil {
		return err
	}
	if j.run, err = wire.ParseRun(*j.buffer); err != nil {
		return err
	}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	c.mu.Lock()
	c.jobs[j.id] = j
	c.mu.Unlock()
	select {
	case c.work <- j:
	default:
		go c.worker(j)
	}
	return nil
}

func (c *child) worker(j *job) {
	for {
		c.do(j)
		if c.idle.Add(1) > maxIdleWorkers {
			c.idle.Add(-1)
			return
		}
		j = <-c.work
		c.idle.Add(-1)
	}
}

func (c *child) do(j *job) {
	outcome, err := j.execute()
	if err != nil {
		outcome = executor.Outcome{Failure: domain.FailureSandboxCrashed, Detail: err.Error()}
	}
	if j.ctx.Err() == nil {
		c.out.Send(j.ctx, link.Header{Kind: kindOutcome, Run: j.id}, func(out []byte) []byte { return wire.AppendOutcome(out, &outcome) })
	}
	c.drop(j.id)
	c.buffers.Put(j.buffer)
}

func (c *child) drop(id uint64) {
	c.mu.Lock()
	j := c.jobs[id]
	delete(c.jobs, id)
	c.mu.Unlock()
	if j != nil {
		j.cancel()
	}
}

func (c *child) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.jobs) > 1
}
