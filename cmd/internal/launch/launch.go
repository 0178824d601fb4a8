// Package launch builds and starts the real binary, and other servers, for the benchmark and the soak test.
package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/ingress/api"
)

// patience is how long Await waits. A large backlog takes minutes to drain.
const patience = 10 * time.Minute

// Build builds the binary into a directory, as a release is built, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "hookwell")
	compile := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/hookwell/hookwell/cmd/hookwell")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return binary, compile.Run()
}

// Process is a program that has been started.
type Process struct {
	Cmd *exec.Cmd
	// Address is where it listens.
	Address string
	// Ended is closed once Cmd.ProcessState is set.
	Ended    chan struct{}
	logStart int64
}

// Start starts a command, and adds what it says on standard error to the file server.log in its directory.
func Start(cmd *exec.Cmd) (*Process, error) {
	log, err := os.OpenFile(filepath.Join(cmd.Dir, "server.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	earlier, err := log.Stat()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Cmd: cmd, Ended: make(chan struct{}), logStart: earlier.Size()}
	go func() {
		defer close(p.Ended)
		_ = cmd.Wait() // ProcessState has the result.
	}()
	return p, nil
}

func (p *Process) said() []byte {
	text, _ := os.ReadFile(filepath.Join(p.Cmd.Dir, "server.log")) // Without the file, nothing was said.
	return text[min(p.logStart, int64(len(text))):]
}

// Await polls until done, for as long as the process lives.
func (p *Process) Await(what string, done func() bool) error {
	for deadline := time.After(patience); !done(); {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-deadline:
			return errors.New("gave up waiting until " + what)
		case <-p.Ended:
			return fmt.Errorf("%s ended before %s:\n%s", p.Cmd.Path, what, p.said())
		}
	}
	return nil
}

// Stop sends a signal, waits for the process to end, and reports whether it ended with success.
func (p *Process) Stop(signal syscall.Signal) bool {
	_ = p.Cmd.Process.Signal(signal) // It may have ended.
	<-p.Ended
	return p.Cmd.ProcessState.Success()
}

// Server is a running `hookwell serve`.
type Server struct {
	*Process
	AdminURL string
	Client   *api.Client
}

// Serve starts a command that runs `hookwell serve` on a data directory, on free ports, and returns when it is ready.
func Serve(cmd *exec.Cmd, data string) (*Server, error) {
	cmd.Args = append(cmd.Args, "--data="+data, "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--log-format=json")
	p, err := Start(cmd)
	if err != nil {
		return nil, err
	}
	s := &Server{Process: p}
	err = p.Await("it is ready", func() bool {
		for line := range bytes.Lines(p.said()) {
			if fields := gjson.GetManyBytes(line, "msg", "listen", "admin"); fields[0].Str == "ready" {
				s.Address, s.AdminURL = fields[1].Str, fields[2].Str
			}
		}
		return s.AdminURL != ""
	})
	if err == nil {
		s.Client, err = api.Local(data)
	}
	return s, err
}
