package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/ingress/api"
)

// server is the binary under test, through all its lives.
type server struct {
	binary, work, data string
	reserve            uint64

	// ready is read by the senders. The rest is for one goroutine.
	ready   atomic.Pointer[readyLine]
	process *exec.Cmd
	ended   chan struct{}
	client  *api.Client
}

type readyLine struct {
	Msg    string `json:"msg"`
	Listen string `json:"listen"`
	Admin  string `json:"admin"`
}

func (s *server) command(args ...string) *exec.Cmd {
	command := exec.Command(s.binary, args...)
	command.Dir, command.Env = s.work, append(os.Environ(), "HOOKWELL_DATA="+s.data, "HOOKWELL_URL=", "HOOKWELL_TOKEN=")
	return command
}

func (s *server) start() (err error) {
	logFile, err := os.OpenFile(filepath.Join(s.work, "server.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	process := s.command("serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--run-timeout=5s", "--log-format=json")
	if s.reserve > 0 {
		process.Args = append(process.Args, fmt.Sprint("--disk-reserve=", s.reserve))
	}
	stderr, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return errors.Join(err, logFile.Close())
	}
	ready, ended := make(chan *readyLine, 1), make(chan struct{})
	s.process, s.ended = process, ended
	go func() {
		defer close(ended)
		defer logFile.Close()
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			fmt.Fprintln(logFile, lines.Text())
			if line := new(readyLine); json.Unmarshal(lines.Bytes(), line) == nil && line.Msg == "ready" {
				ready <- line
			}
		}
		_ = process.Wait() // ProcessState has the result
	}()
	select {
	case line := <-ready:
		s.ready.Store(line)
	case <-ended:
		return fmt.Errorf("the server did not start: %s", process.ProcessState)
	case <-time.After(patience):
		s.kill()
		return errors.New("the server did not become ready")
	}
	s.client, err = api.Local(s.data)
	return err
}

func (s *server) kill() {
	_ = s.process.Process.Kill() // it may have ended
	<-s.ended
}

func (s *server) stop() error {
	if err := s.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if <-s.ended; !s.process.ProcessState.Success() {
		return fmt.Errorf("after SIGTERM: %s", s.process.ProcessState)
	}
	return nil
}

// livesFor waits, and fails if the server ends meanwhile.
func (s *server) livesFor(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-s.ended:
		return fmt.Errorf("the server ended by itself: %s", s.process.ProcessState)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// family returns the ids of the server's children, and the resident bytes of the server and of those together.
func (s *server) family() (children []int, own, theirs float64, err error) {
	listing, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,rss=").Output()
	for line := range strings.Lines(string(listing)) {
		var pid, parent int
		var kib float64
		if _, err := fmt.Sscan(line, &pid, &parent, &kib); err != nil {
			return nil, 0, 0, fmt.Errorf("ps printed %s", strconv.Quote(line))
		}
		switch s.process.Process.Pid {
		case pid:
			own = kib * 1024
		case parent:
			children, theirs = append(children, pid), theirs+kib*1024
		}
	}
	return children, own, theirs, err
}

func (s *server) killChild(random *rand.Rand) error {
	children, _, _, err := s.family()
	if len(children) > 0 {
		_ = syscall.Kill(children[random.IntN(len(children))], syscall.SIGKILL) // it may just have ended
	}
	return err
}
