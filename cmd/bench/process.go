package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// process is a server that the benchmark has started.
type process struct {
	cmd     *exec.Cmd
	address string
	exited  chan struct{}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// startProcess runs a command, made for a free address, and waits until something listens there.
func startProcess(ctx context.Context, dir string, command func(address string) ([]string, error)) (*process, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	args, err := command(address)
	if err != nil {
		return nil, err
	}
	p := &process{exec.CommandContext(ctx, args[0], args[1:]...), address, make(chan struct{})}
	p.cmd.Dir = dir
	if p.cmd.Stderr, err = os.Create(dir + "/stderr"); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // it is ended by a signal
		close(p.exited)
	}()
	return p, p.await("it listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// await polls until done, for as long as the process lives and up to ten minutes.
func (p *process) await(what string, done func() bool) error {
	for deadline := time.After(10 * time.Minute); !done(); {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-deadline:
			return errors.New("gave up waiting until " + what)
		case <-p.exited:
			said, _ := os.ReadFile(p.cmd.Dir + "/stderr")
			return fmt.Errorf("%s ended before %s:\n%s", p.cmd.Path, what, said)
		}
	}
	return nil
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended
	<-p.exited
}
