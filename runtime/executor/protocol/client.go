package protocol

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// ModuleReader reads a module or script of a program.
type ModuleReader func(program domain.Program, hash string) ([]byte, error)

// Client is the end of a connection that has the runs.
type Client struct {
	*writer
	abort      func(cause error)
	readModule ModuleReader
	loading    chan struct{} // has an element for each module being sent
	tasks      sync.WaitGroup
	order      order

	mu       sync.Mutex
	attempts map[uint64]*attempt // nil once the connection has ended
	lastRun  uint64
	modules  map[string]domain.Program // those of the runs that have been sent
}

// NewClient returns a Client that calls abort to have the connection ended.
func NewClient(readModule ModuleReader, abort func(cause error)) *Client {
	return &Client{
		writer: newWriter(), abort: abort, readModule: readModule, loading: make(chan struct{}, maxModuleRequests),
		order: newOrder(), attempts: map[uint64]*attempt{}, modules: map[string]domain.Program{},
	}
}

// Serve carries frames until the connection ends. The runs that are then under way return ErrLost.
func (c *Client) Serve(in io.Reader, out io.Writer, transport Transport) {
	c.tasks.Go(func() { c.pump(out, func() bool { return c.Running() > 1 }) })
	// When the stream just ends, the transport knows the cause better.
	if err := readFrames(in, transport, c.handle); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		c.abort(err)
	}
	c.close()
	c.mu.Lock()
	for _, a := range c.attempts {
		close(a.last)
	}
	c.attempts = nil
	c.mu.Unlock()
	c.tasks.Wait()
}

// Running counts the runs and checks under way.
func (c *Client) Running() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.attempts)
}

// Age notes that time has passed, and returns how far past its time limit the most overdue run is. The limit
// leaves out waiting for others, so the runs share the time, and none ages while it has a host call in flight.
func (c *Client) Age(passed time.Duration) (overdue time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range c.attempts {
		if !a.calling() {
			a.age += passed / time.Duration(len(c.attempts))
		}
		overdue = max(overdue, a.age-a.timeout)
	}
	return overdue
}

func (c *Client) handle(in *reader, header Header) error {
	c.mu.Lock()
	a, lastRun := c.attempts[header.Run], c.lastRun
	c.mu.Unlock()
	switch {
	case header.Kind < KindOutcome || header.Kind > KindGuesses:
		return violation("a frame of unknown kind %d", header.Kind)
	case header.Kind == KindWantModule:
		return c.sendModule(in, header)
	case header.Run > lastRun:
		return violation("a frame for a run that it was never given")
	case a == nil:
		return nil // The run has been cancelled.
	case header.Kind == KindReset:
		return a.reset()
	case header.Kind == KindCall:
		return a.call(in, header)
	case header.Kind == KindGuesses:
		return a.confirm(in, header)
	}
	limit := wire.MaxDetailBytes
	if header.Kind == KindOutcome {
		limit = a.maxOutcomeBytes
	}
	payload, err := in.payload(nil, limit)
	if err == nil && c.remove(header.Run) {
		a.last <- frame{header.Kind, payload}
	}
	return err
}

// sendModule answers a request for a module, which must be of a run that has been sent.
func (c *Client) sendModule(in *reader, request Header) error {
	hash, err := in.payload(nil, hashBytes)
	if err != nil {
		return err
	}
	c.mu.Lock()
	program, given := c.modules[string(hash)]
	c.mu.Unlock()
	if !given {
		return violation("a request for a module of no run of its own")
	}
	select {
	case c.loading <- struct{}{}:
	default:
		return violation("too many requests for modules at once")
	}
	c.tasks.Go(func() {
		module, err := c.readModule(program, string(hash))
		if request.Kind = KindAnswer; err != nil {
			why := errorFrame(err)
			request.Kind, module = why.kind, why.payload
		}
		c.send(context.Background(), request, func(out []byte) []byte {
			<-c.loading // before the other side can see the answer and ask again
			return append(out, module...)
		})
	})
	return nil
}

// waitingSignaller passes on what a host call says with executor.SetWaiting.
func (c *Client) waitingSignaller(request uint32) func(waiting bool) {
	return func(waiting bool) {
		header := Header{Kind: KindResumed, Request: request}
		if waiting {
			header.Kind = KindWaiting
		}
		c.Signal(header)
	}
}

// add reports whether the connection is still there to carry the attempt.
func (c *Client) add(id uint64, a *attempt, program domain.Program) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.attempts == nil {
		return false
	}
	c.attempts[id], c.lastRun = a, max(c.lastRun, id)
	c.modules[program.Module] = program
	if program.Script != "" {
		c.modules[program.Script] = program
	}
	return true
}

func (c *Client) remove(id uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, present := c.attempts[id]
	delete(c.attempts, id)
	return present
}
