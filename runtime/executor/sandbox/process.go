package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
)

const (
	// silentPings is how many pings in a row a child may leave unanswered. They are counted, not timed, so
	// that a machine that was suspended does not wake to kill it.
	silentPings = 15
	// overduePings is how long past its time limit a run may be out. The limit does not count the wait for
	// a turn, so this is long: it is for a child that answers pings and yet has lost a run.
	overduePings   = 900
	startTimeout   = time.Minute
	maxStderrBytes = 16 << 10
)

// death is the error of the runs that were in a child when it ended.
type death struct {
	cause       string
	killed      bool // by SIGKILL, and not by the server
	outOfMemory bool
}

func (d *death) Error() string { return "the sandbox process ended: " + d.cause }

// process is the server's end of one child.
type process struct {
	config  *Config
	module  func(context.Context, domain.Program, string) ([]byte, error)
	pid     int
	started time.Time
	out     *link.Writer
	ctx     context.Context
	kill    context.CancelCauseFunc
	ready   chan struct{} // closed at the first pong, which comes once the child is confined
	ended   chan struct{} // closed once death is set
	death   *death
	heard   atomic.Bool
	loading chan struct{} // a slot for each module being sent
	tasks   sync.WaitGroup

	mu      sync.Mutex
	flights map[uint64]*flight // nil after the end
	lastRun uint64
	pings   int64
	modules map[string]domain.Program // those of the runs that it has been given
}

// start starts a child and waits until it is confined.
func (s *Sandbox) start(with settings) (*process, error) {
	p := &process{
		config: &s.config, started: time.Now(), out: link.NewWriter(),
		ready: make(chan struct{}), ended: make(chan struct{}), loading: make(chan struct{}, maxModuleRequests),
		flights: map[uint64]*flight{}, modules: map[string]domain.Program{},
	}
	if p.module = s.moduleFor; with.CheckBytes > 0 {
		p.module = func(_ context.Context, _ domain.Program, hash string) ([]byte, error) {
			return s.config.Modules.Get(hash)
		}
	}
	p.ctx, p.kill = context.WithCancelCause(s.ctx)
	if !s.spawn(func() { p.end(p.live(with)) }) {
		return nil, executor.ErrClosed
	}
	p.out.Signal(link.Header{Kind: kindPing})
	select {
	case <-p.ready:
		return p, nil
	case <-time.After(startTimeout):
		p.kill(errors.New("it never answered"))
		<-p.ended
	case <-p.ended:
	}
	if s.ctx.Err() != nil {
		return nil, executor.ErrClosed
	}
	return nil, fmt.Errorf("start the sandbox process: %s", p.death.cause)
}

// live starts the child and serves it to its end.
func (p *process) live(with settings) *death {
	// The kernel ends the child when the thread that started it ends, so that thread is held.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	encoded, err := json.Marshal(with)
	if err != nil {
		return &death{cause: err.Error()}
	}
	cmd, err := confine.Command(p.ctx, childFlag, string(encoded))
	if err != nil {
		return &death{cause: err.Error()}
	}
	stderr := &head{}
	cmd.Stderr = stderr
	toChild, fromChild, err := startWithPipes(cmd)
	if err != nil {
		return &death{cause: err.Error()}
	}
	p.pid = cmd.Process.Pid
	// A write fails only when the child has gone, which Wait reports.
	p.tasks.Go(func() { _ = p.out.Run(toChild, p.busy) })
	p.tasks.Go(func() { p.listen(link.NewReader(fromChild)) })
	if with.CheckBytes == 0 { // A check has a deadline of its own.
		p.tasks.Go(p.watch)
	}

	_ = cmd.Wait()
	died := explain(cmd.ProcessState, context.Cause(p.ctx), string(stderr.text))
	if len(stderr.text) > 0 {
		p.config.Logger.Debug("the sandbox process wrote", "text", string(stderr.text))
	}
	p.kill(died)
	p.out.Close()
	toChild.Close()
	// The reader goes on to the end of the pipe, so outcomes that were sent are not lost.
	p.tasks.Wait()
	fromChild.Close()
	return died
}

func startWithPipes(cmd *exec.Cmd) (toChild, fromChild *os.File, err error) {
	childIn, toChild, err := confine.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer childIn.Close()
	fromChild, childOut, err := confine.Pipe()
	if err != nil {
		toChild.Close()
		return nil, nil, err
	}
	defer childOut.Close()
	cmd.ExtraFiles = []*os.File{childIn, childOut}
	if err := cmd.Start(); err != nil {
		toChild.Close()
		fromChild.Close()
		return nil, nil, err
	}
	return toChild, fromChild, nil
}

// explain says why a child ended. ourReason is set if the server ended it.
func explain(state *os.ProcessState, ourReason error, stderr string) *death {
	if ourReason != nil {
		return &death{cause: ourReason.Error()}
	}
	died := &death{cause: state.String()}
	line, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	if line != "" {
		died.cause += fmt.Sprintf(", after %.300q", line)
	}
	if state != nil {
		status, _ := state.Sys().(syscall.WaitStatus)
		died.killed = status.Signaled() && status.Signal() == syscall.SIGKILL
		died.outOfMemory = state.ExitCode() == exitOverCap || strings.Contains(line, "out of memory") ||
			strings.Contains(line, "address space") // as a build with the race detector puts it
	}
	return died
}

func (p *process) end(died *death) {
	p.kill(died)
	p.out.Close()
	p.mu.Lock()
	flights := p.flights
	p.flights, p.death = nil, died
	p.mu.Unlock()
	close(p.ended)
	for _, f := range flights {
		close(f.landed)
	}
}

func (p *process) alive() bool { return p.ctx.Err() == nil }

func (p *process) close() {
	p.kill(executor.ErrClosed)
	<-p.ended
}

func (p *process) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.flights) > 1
}

// watch ends a child that has stopped answering.
func (p *process) watch() {
	select {
	case <-p.ready:
	case <-p.ctx.Done():
	}
	ticker := time.NewTicker(p.config.pingEvery)
	defer ticker.Stop()
	for silent := 0; ; {
		select {
		case <-p.ctx.Done():
			return
		case <-ticker.C:
		}
		if silent++; p.heard.Swap(false) {
			silent = 0
		}
		if silent >= silentPings {
			p.kill(errors.New("it stopped answering"))
		} else if p.hasOverdueRun() {
			p.kill(errors.New("it kept a run long past its time limit"))
		}
		p.out.Signal(link.Header{Kind: kindPing})
	}
}

// hasOverdueRun counts a ping, and reports whether any run should have ended by it.
func (p *process) hasOverdueRun() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pings++
	for _, f := range p.flights {
		if p.pings > f.duePing {
			return true
		}
	}
	return false
}

// head keeps the start of what is written to it, where the Go runtime says why it is ending.
type head struct{ text []byte }

func (h *head) Write(p []byte) (int, error) {
	h.text = append(h.text, p[:min(len(p), maxStderrBytes-len(h.text))]...)
	return len(p), nil
}
