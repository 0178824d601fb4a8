package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/cmd/internal/launch"
)

// server is the binary under test, through all its lives.
type server struct {
	binary, work, data string
	reserve            uint64

	// address is read by the senders. The rest is for one goroutine.
	address atomic.Pointer[string]
	*launch.Server
	// kills has the time of each kill, of the server or of a child.
	kills []time.Time
}

func (s *server) command(args ...string) *exec.Cmd {
	command := exec.Command(s.binary, args...)
	command.Dir, command.Env = s.work, append(os.Environ(), "HOOKWELL_DATA="+s.data, "HOOKWELL_URL=", "HOOKWELL_TOKEN=")
	return command
}

func (s *server) start() error {
	command := s.command("serve", "--run-timeout=5s")
	if s.reserve > 0 {
		command.Args = append(command.Args, fmt.Sprint("--disk-reserve=", s.reserve))
	}
	started, err := launch.Serve(command, s.data)
	if err == nil {
		s.Server = started
		s.address.Store(&started.Address)
	}
	return err
}

func (s *server) kill() {
	s.kills = append(s.kills, time.Now())
	s.Stop(syscall.SIGKILL)
}

func (s *server) stop() error {
	if !s.Stop(syscall.SIGTERM) {
		return fmt.Errorf("after SIGTERM: %s", s.Cmd.ProcessState)
	}
	return nil
}

// livesFor waits, and fails if the server ends meanwhile.
func (s *server) livesFor(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-s.Ended:
		return fmt.Errorf("the server ended by itself: %s", s.Cmd.ProcessState)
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
		switch s.Cmd.Process.Pid {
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
		s.kills = append(s.kills, time.Now())
		_ = syscall.Kill(children[random.IntN(len(children))], syscall.SIGKILL) // it may just have ended
	}
	return err
}
