package fleet

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/protocol"
)

var errLeft = errors.New("the worker has drained")

// session is the server's end of its connection with one worker.
type session struct {
	fleet  *Fleet
	token  string
	pipe   *pipe
	client *protocol.Client

	finished   atomic.Uint64
	slotsAdded int // to the queue, by the goroutine that reads

	mu   sync.Mutex
	info WorkerInfo
}

func (f *Fleet) newSession(id, tokenID string, h hello, keys welcome) *session {
	subject := f.names.down(id)
	publish := func(packet []byte) error { return f.conn.Publish(subject, packet) }
	s := &session{
		fleet: f, token: h.Token, pipe: newPipe(publish, int(f.conn.MaxPayload()), keys.Down, keys.Up),
		info: WorkerInfo{ID: id, Name: h.Name, TokenID: tokenID, Slots: h.Slots},
	}
	readModule := func(_ domain.Program, hash string) ([]byte, error) { return f.config.Modules.Get(hash) }
	s.client = protocol.NewClient(readModule, s.end)
	return s
}

// serve sends the welcome and serves the worker until the session ends.
func (s *session) serve(sealedWelcome []byte) {
	f := s.fleet
	subscription, err := f.conn.Subscribe(f.names.up(s.info.ID), func(m *nats.Msg) { s.pipe.receive(m.Data) })
	if err != nil {
		return
	}
	defer func() { _ = subscription.Unsubscribe() }()
	if s.pipe.publish(sealedWelcome) != nil {
		return
	}
	f.tasks.Go(func() { s.pipe.keepAlive(f.config.Patience, s.authenticate) })
	s.client.Serve(s.pipe, s.pipe, s.handle)
	s.setSlots(0)
}

// end ends the session and says why in the log, if the worker had joined.
func (s *session) end(cause error) {
	s.pipe.abort(cause)
	s.mu.Lock()
	info, logger := s.info, s.fleet.config.Logger
	s.info.JoinedAt = time.Time{}
	s.mu.Unlock()
	switch {
	case info.JoinedAt.IsZero() || s.fleet.ctx.Err() != nil:
	case errors.Is(cause, errLeft):
		logger.Info("a worker has left", "worker", info.Name)
	default:
		logger.Warn("a worker is lost, and its runs will go again",
			"worker", info.Name, "runs", s.client.Running(), "cause", cause)
	}
}

func (s *session) authenticate() error {
	_, err := s.fleet.authenticate(s.token)
	return err
}

func (s *session) setSlots(slots int) {
	s.fleet.queue.addSlots(slots - s.slotsAdded)
	s.slotsAdded = slots
}

func (s *session) handle(header protocol.Header) error {
	if err := s.authenticate(); err != nil {
		return err
	}
	switch header.Kind {
	case kindReady:
		s.mu.Lock()
		s.info.JoinedAt = time.Now().UTC()
		s.mu.Unlock()
		s.setSlots(s.info.Slots)
		s.fleet.config.Logger.Info("a worker has joined", "worker", s.info.Name, "slots", s.info.Slots, "token", s.info.TokenID)
	case kindDraining:
		s.mu.Lock()
		s.info.Draining = true
		s.mu.Unlock()
		s.setSlots(0)
	case kindLeave:
		return errLeft
	case kindLease:
		if found, granted := s.fleet.queue.lease(header.Run, s); !found {
			s.client.Signal(protocol.Header{Kind: kindGone, Run: header.Run})
		} else if !granted {
			s.client.Signal(protocol.Header{Kind: kindTaken, Run: header.Run})
		}
	}
	return nil
}

// attribute names the worker in an error of its own. A refusal is about the program, wherever it was tried.
func (s *session) attribute(err error) error {
	if _, refused := errors.AsType[*executor.RefusedError](err); refused {
		return err
	}
	return fmt.Errorf("on worker %q: %w", s.describe().Name, err)
}

func (s *session) describe() WorkerInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := s.info
	info.Running, info.Finished = s.client.Running(), s.finished.Load()
	return info
}
