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
	"github.com/hookwell/hookwell/runtime/executor/protocol"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

const (
	// silentPings is how many pings in a row a child may leave unanswered. They are counted, not timed, so
	// that a machine that was suspended does not wake to kill it.
	silentPings = 15
	// maxOverdue is how long past its time limit a run may be out. The limit does not count the wait for
	// a turn, so this is long: it is for a child that answers pings and yet has lost a run.
	maxOverdue     = 15 * time.Minute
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
	client  *protocol.Client
	pid     int
	started time.Time
	ctx     context.Context
	kill    context.CancelCauseFunc
	ready   chan struct{} // closed at the first frame, which comes once the child is confined
	ended   chan struct{} // closed once death is set
	death   *death
	frames  atomic.Uint64 // how many have come
	lastRun atomic.Uint64
}

// start starts a child and waits until it is confined.
func (s *Sandbox) start(with settings) (*process, error) {
	p := &process{config: &s.config, started: time.Now(), ready: make(chan struct{}), ended: make(chan struct{})}
	p.ctx, p.kill = context.WithCancelCause(s.ctx)
	p.client = protocol.NewClient(func(program domain.Program, hash string) ([]byte, error) {
		if with.CheckBytes > 0 {
			return s.config.Modules.Get(hash)
		}
		return s.moduleFor(p.ctx, program, hash)
	}, p.kill)
	spawned := s.spawn(func() {
		p.death = p.live(with)
		p.kill(p.death)
		close(p.ended)
	})
	if !spawned {
		return nil, executor.ErrClosed
	}
	p.client.Signal(protocol.Header{Kind: kindPing})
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
	// The kernel ends the child when the thread that started it ends, so this goroutine keeps that thread.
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
	stderr := &firstBytes{}
	cmd.Stderr = stderr
	toChild, fromChild, err := startWithPipes(cmd)
	if err != nil {
		return &death{cause: err.Error()}
	}
	p.pid = cmd.Process.Pid
	p.config.Logger.Debug("a sandbox process has started", "pid", p.pid)
	var tasks sync.WaitGroup
	tasks.Go(func() { p.client.Serve(fromChild, toChild, p.hear) })
	if with.CheckBytes == 0 { // A check has a deadline of its own.
		tasks.Go(p.watch)
	}

	_ = cmd.Wait()
	died := explain(cmd.ProcessState, context.Cause(p.ctx), string(stderr.text))
	if len(stderr.text) > 0 {
		p.config.Logger.Debug("the sandbox process wrote", "text", string(stderr.text))
	}
	p.kill(died)
	toChild.Close()
	// The reader goes on to the end of the pipe, so outcomes that were sent are not lost.
	tasks.Wait()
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

// do gives the child a run or a check. If the child ends first, the error is a *death.
func (p *process) do(
	ctx context.Context, kind protocol.Kind, run *executor.Run, host executor.Host,
) (executor.Outcome, error) {
	outcome, err := p.client.Do(ctx, kind, p.lastRun.Add(1), run, host)
	if !errors.Is(err, protocol.ErrLost) {
		return outcome, err
	}
	select {
	case <-p.ended:
		return executor.Outcome{}, p.death
	case <-ctx.Done():
		return executor.Outcome{}, ctx.Err()
	}
}

func (p *process) alive() bool { return p.ctx.Err() == nil }

func (p *process) close() {
	p.kill(executor.ErrClosed)
	<-p.ended
}

// hear takes any frame for a sign of life.
func (p *process) hear(protocol.Header) error {
	if p.frames.Add(1) == 1 {
		close(p.ready)
	}
	return nil
}

// watch ends a child that has stopped answering.
func (p *process) watch() {
	select {
	case <-p.ready:
	case <-p.ctx.Done():
	}
	ticker := time.NewTicker(p.config.PingEvery)
	defer ticker.Stop()
	for heard, silent := uint64(0), 0; ; {
		select {
		case <-p.ctx.Done():
			return
		case <-ticker.C:
		}
		if silent++; p.frames.Load() != heard {
			heard, silent = p.frames.Load(), 0
		}
		if silent >= silentPings {
			p.kill(errors.New("it stopped answering"))
		} else if p.client.Age(p.config.PingEvery) > maxOverdue {
			p.kill(errors.New("it kept a run long past its time limit"))
		}
		p.client.Signal(protocol.Header{Kind: kindPing})
	}
}

// firstBytes keeps the start of what is written to it, where the Go runtime says why it is ending.
type firstBytes struct{ text []byte }

func (b *firstBytes) Write(p []byte) (int, error) {
	b.text = append(b.text, p[:min(len(p), maxStderrBytes-len(b.text))]...)
	return len(p), nil
}
