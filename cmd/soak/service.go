package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// service is what the relays post to. It comes and goes, and records what it took.
type service struct {
	address string
	// reservation is a socket that is bound to the address and does not listen. So while the service is away,
	// connections are refused, and no other program is given its port.
	reservation int
	listener    net.Listener

	mu sync.Mutex
	// status is its answer. taken has when it took each name, and turnedAway the names that got another answer.
	status     int
	taken      map[string][]time.Time
	turnedAway map[string]bool
	// outages counts them by status, where 0 is a refused connection.
	outages map[int]int
}

func sharePort(socket int) error {
	return unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
}

func startService(ctx context.Context) (*service, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(socket)
	bindErr := errors.Join(sharePort(socket), unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(socket)
	if err = errors.Join(bindErr, err); err != nil {
		return nil, err
	}
	s := &service{
		address: fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port), reservation: socket, status: http.StatusOK,
		taken: map[string][]time.Time{}, turnedAway: map[string]bool{}, outages: map[int]int{},
	}
	return s, s.listen(ctx)
}

func (s *service) listen(ctx context.Context) error {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		controlErr := raw.Control(func(socket uintptr) { err = sharePort(int(socket)) })
		return errors.Join(controlErr, err)
	}}
	listener, err := config.Listen(ctx, "tcp4", s.address)
	if err != nil {
		return err
	}
	s.listener = listener
	server := &http.Server{Handler: s, ReadHeaderTimeout: patience}
	// A connection that was kept would still be served while the listener is closed.
	server.SetKeepAlivesEnabled(false)
	go func() { _ = server.Serve(listener) }() // it ends when the listener is closed
	return nil
}

func (s *service) close() {
	s.listener.Close()
	unix.Close(s.reservation)
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, err := io.ReadAll(r.Body)
	if err != nil {
		return // the server was killed as it wrote
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status == http.StatusOK {
		s.taken[string(name)] = append(s.taken[string(name)], time.Now())
	} else {
		s.turnedAway[string(name)] = true
	}
	if s.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "2")
	}
	w.WriteHeader(s.status)
}

func (s *service) answer(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

// comeAndGo has each kind of outage in turn, until stop is called. Then the service stays.
func (s *service) comeAndGo(ctx context.Context, random *rand.Rand) (stop func() error) {
	going, cancel := context.WithCancel(ctx)
	stay := func(least time.Duration) {
		select {
		case <-time.After(least + time.Duration(random.Int64N(int64(least)))):
		case <-going.Done():
		}
	}
	var err error
	var running sync.WaitGroup
	running.Go(func() {
		kinds := []int{0, http.StatusServiceUnavailable, http.StatusTooManyRequests}
		for i := 0; going.Err() == nil && err == nil; i++ {
			status := kinds[i%len(kinds)]
			s.outages[status]++
			if status == 0 {
				s.listener.Close()
				stay(time.Second)
				err = s.listen(ctx)
			} else {
				s.answer(status)
				stay(time.Second)
				s.answer(http.StatusOK)
			}
			stay(2 * time.Second)
		}
	})
	return func() error {
		cancel()
		running.Wait()
		return err
	}
}

// recovered counts a package's deliveries that were turned away and then taken.
func (s *service) recovered(pkg string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.turnedAway {
		if strings.HasPrefix(name, pkg+" ") && len(s.taken[name]) > 0 {
			count++
		}
	}
	return count
}
