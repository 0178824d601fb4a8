// Package fleettest starts a real nats-server on loopback, and workers as real processes. Only tests import it.
package fleettest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

// Process is a child of the test's, killed when the test ends.
type Process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

func start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	testkit.OK(t, cmd.Start())
	p := &Process{cmd, make(chan struct{})}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // Wait has the status.
	}()
	t.Cleanup(p.Kill)
	return p
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Freeze returns once SIGSTOP has stopped the process.
func (p *Process) Freeze(t testing.TB) {
	t.Helper()
	p.Signal(syscall.SIGSTOP)
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	testkit.OK(t, err)
}

// Wait returns how the process ended.
func (p *Process) Wait() *os.ProcessState {
	<-p.ended
	return p.cmd.ProcessState
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// NATS is a nats-server with JetStream.
type NATS struct {
	*Process
	URL string

	t         testing.TB
	dir, port string
	flags     []string
}

// StartNATS starts a nats-server on a free port, with any further flags.
func StartNATS(t testing.TB, flags ...string) *NATS {
	t.Helper()
	n := &NATS{t: t, dir: t.TempDir(), port: "-1", flags: flags}
	n.Resume()
	return n
}

// StartCluster starts three servers that form one cluster.
func StartCluster(t testing.TB) (nodes []*NATS) {
	t.Helper()
	// JetStream wants each server to know a route when it starts, so these ports are chosen beforehand.
	var routes []string
	var listeners []net.Listener
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.OK(t, err)
		routes, listeners = append(routes, "nats://"+listener.Addr().String()), append(listeners, listener)
	}
	for i, route := range routes {
		listeners[i].Close()
		nodes = append(nodes, StartNATS(t,
			"--name", fmt.Sprint("n", i), "--cluster_name", "test", "--cluster", route, "--routes", strings.Join(routes, ",")))
	}
	return nodes
}

// Resume starts the server again after it has ended, on the same port and data.
func (n *NATS) Resume() {
	n.t.Helper()
	program := testkit.Need(n.t, "nats-server")
	flags := []string{"--addr", "127.0.0.1", "--port", n.port, "--jetstream", "--store_dir", n.store(), "--ports_file_dir", n.dir}
	n.Process = start(n.t, exec.Command(program, append(flags, n.flags...)...))
	var ports struct{ NATS []string }
	testkit.Eventually(n.t, "nats-server listens", func() bool {
		text, _ := os.ReadFile(filepath.Join(n.dir, fmt.Sprintf("%s_%d.ports", filepath.Base(program), n.cmd.Process.Pid)))
		return json.Unmarshal(text, &ports) == nil && len(ports.NATS) > 0
	})
	address, err := url.Parse(ports.NATS[0])
	testkit.OK(n.t, err)
	n.URL, n.port = ports.NATS[0], address.Port()
}

func (n *NATS) store() string { return filepath.Join(n.dir, "store") }

// Wipe kills the server, deletes its data and starts it again.
func (n *NATS) Wipe() {
	n.t.Helper()
	n.Kill()
	testkit.OK(n.t, os.RemoveAll(n.store()))
	n.Resume()
}

const workerVariable = "HOOKWELL_TEST_WORKER"

// StartWorker starts the test binary as a worker, which SIGTERM drains. TestMain must call RunIfWorker.
func StartWorker(t testing.TB, config fleet.WorkerConfig) *Process {
	t.Helper()
	settings, err := json.Marshal(config)
	testkit.OK(t, err)
	program, err := os.Executable()
	testkit.OK(t, err)
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), workerVariable+"="+string(settings))
	if testing.Verbose() {
		cmd.Stderr = os.Stderr
	}
	return start(t, cmd)
}

// RunIfWorker does not return in a process that StartWorker started. Call it after sandbox.RunIfChild.
func RunIfWorker() {
	settings := os.Getenv(workerVariable)
	if settings == "" {
		return
	}
	if err := work(settings); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func work(settings string) error {
	var config fleet.WorkerConfig
	if err := json.Unmarshal([]byte(settings), &config); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	worker, err := fleet.StartWorker(config)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-worker.Done():
	}
	return worker.Close(context.Background())
}
