package fleet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
)

const (
	// maxModuleReads bounds the modules that are in memory for one worker.
	maxModuleReads = 2
	// framesAhead is how many frames of one attempt may wait for its goroutine.
	framesAhead = 4
)

var errLeft = errors.New("the worker has drained")

// session is the server's end of one worker's stay.
type session struct {
	fleet *Fleet
	token string
	pipe  *pipe
	out   *link.Writer
	tasks sync.WaitGroup

	finished    atomic.Uint64
	moduleReads chan struct{}
	slotsAdded  int // for the goroutine that reads

	mu       sync.Mutex
	info     WorkerInfo
	attempts map[uint64]*attempt // by claim
}

func (f *Fleet) newSession(id, tokenID string, h hello, keys welcome) *session {
	subject := f.names.down(id)
	return &session{
		fleet: f, token: h.Token, out: link.NewWriter(), moduleReads: make(chan struct{}, maxModuleReads), attempts: map[uint64]*attempt{},
		pipe: newPipe(func(packet []byte) error { return f.conn.Publish(subject, packet) }, int(f.conn.MaxPayload()), keys.Down, keys.Up),
		info: WorkerInfo{ID: id, Name: h.Name, TokenID: tokenID, Slots: h.Slots},
	}
}

// run sends the welcome and serves the worker until the session ends.
func (s *session) run(sealedWelcome []byte) {
	f := s.fleet
	subscription, err := f.conn.Subscribe(f.names.up(s.info.ID), func(m *nats.Msg) { s.pipe.receive(m.Data) })
	if err != nil {
		return
	}
	defer func() { _ = subscription.Unsubscribe() }()
	if s.pipe.publish(sealedWelcome) != nil {
		return
	}
	s.tasks.Go(func() { s.pipe.keepAlive(f.config.Patience, s.authenticate) })
	s.tasks.Go(func() { _ = s.out.Run(s.pipe, func() bool { return s.describe().Running > 1 }) })
	s.pipe.abort(readFrames(s.pipe, s.handle))
	s.out.Close()
	s.offerSlots(0)

	s.mu.Lock()
	for _, a := range s.attempts {
		close(a.frames)
	}
	info, lost := s.info, len(s.attempts)
	s.info.JoinedAt = time.Time{}
	s.mu.Unlock()
	switch cause := context.Cause(s.pipe.ctx); {
	case info.JoinedAt.IsZero() || f.ctx.Err() != nil:
	case errors.Is(cause, errLeft):
		f.config.Logger.Info("a worker has left", "worker", info.Name)
	default:
		f.config.Logger.Warn("a worker is lost, and its runs will go again", "worker", info.Name, "runs", lost, "cause", cause)
	}
	s.tasks.Wait()
}

func (s *session) authenticate() error {
	_, err := s.fleet.authenticate(s.token)
	return err
}

func (s *session) offerSlots(slots int) {
	s.fleet.queue.addSlots(slots - s.slotsAdded)
	s.slotsAdded = slots
}

func (s *session) handle(next frame) error {
	if err := s.authenticate(); err != nil {
		return err
	}
	switch next.Kind {
	case kindReady:
		s.mu.Lock()
		s.info.JoinedAt = time.Now().UTC()
		s.mu.Unlock()
		s.offerSlots(s.info.Slots)
		s.fleet.config.Logger.Info("a worker has joined", "worker", s.info.Name, "slots", s.info.Slots, "token", s.info.TokenID)
	case kindDraining:
		s.mu.Lock()
		s.info.Draining = true
		s.mu.Unlock()
		s.offerSlots(0)
	case kindLeave:
		return errLeft
	case kindClaim:
		return s.claim(next)
	case kindWantModule:
		s.tasks.Go(func() { s.sendModule(next) })
	case kindCall, kindReset, kindOutcome:
		if a := s.attempt(next.Run); a != nil {
			select {
			case a.frames <- next:
			case <-a.ended:
			case <-s.pipe.ctx.Done():
				return context.Cause(s.pipe.ctx) // What follows a frame that was dropped must not be heard.
			}
		}
	default:
		return fmt.Errorf("a frame of unknown kind %d", next.Kind)
	}
	return nil
}

func (s *session) claim(question frame) error {
	if len(question.payload) != ticketBytes || s.attempt(question.Run) != nil {
		return errors.New("a malformed claim")
	}
	a := &attempt{session: s, claim: question.Header, frames: make(chan frame, framesAhead), ended: make(chan struct{})}
	s.mu.Lock()
	s.attempts[question.Run] = a
	s.mu.Unlock()
	found, granted := s.fleet.queue.claim(binary.BigEndian.Uint64(question.payload), a)
	if !granted {
		s.forget(a)
		if question.Kind = kindGone; found {
			question.Kind = kindHeld
		}
		s.out.Signal(question.Header)
	}
	return nil
}

func (s *session) attempt(claim uint64) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attempts[claim]
}

func (s *session) forget(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.attempts, a.claim.Run)
}

func (s *session) answer(ctx context.Context, question link.Header, kind link.Kind, encode func([]byte) []byte) {
	question.Kind = kind
	s.out.Send(ctx, question, encode)
}

func (s *session) sendModule(question frame) {
	select {
	case s.moduleReads <- struct{}{}:
		defer func() { <-s.moduleReads }()
	case <-s.pipe.ctx.Done():
		return
	}
	if module, err := s.fleet.config.Modules.Get(string(question.payload)); err != nil {
		s.answer(s.pipe.ctx, question.Header, kindNoModule, verbatim(err.Error()))
	} else {
		s.answer(s.pipe.ctx, question.Header, kindModule, verbatim(module))
	}
}

func (s *session) describe() WorkerInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := s.info
	info.Running, info.Finished = len(s.attempts), s.finished.Load()
	return info
}
