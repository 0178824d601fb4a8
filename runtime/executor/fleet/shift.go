package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
)

// shift is the worker's end of a session.
type shift struct {
	worker       *Worker
	pipe         *pipe
	subscription *nats.Subscription
	out          *link.Writer
	patience     time.Duration
	// busy has an element for each slot that is in use, or promised to a pull.
	busy chan struct{}
	runs sync.WaitGroup

	mu           sync.Mutex
	lastClaim    uint64
	lastQuestion uint32
	claims       map[uint64]*claim
	questions    map[uint32]chan frame
}

func (w *Worker) newShift(opened *pipe, subscription *nats.Subscription, patience time.Duration) *shift {
	return &shift{
		worker: w, pipe: opened, subscription: subscription, out: link.NewWriter(), patience: patience,
		busy: make(chan struct{}, w.config.Slots), claims: map[uint64]*claim{}, questions: map[uint32]chan frame{},
	}
}

// run works until the session has ended, and returns why it did.
func (s *shift) run() error {
	defer func() { _ = s.subscription.Unsubscribe() }()
	defer context.AfterFunc(s.worker.alive, func() { s.pipe.abort(errors.New("the worker was stopped")) })()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer s.out.Close()
	tasks.Go(func() { s.pipe.keepAlive(s.patience, s.holdTickets) })
	tasks.Go(func() { _ = s.out.Run(s.pipe, s.crowded) })
	tasks.Go(func() { s.pipe.abort(readFrames(s.pipe, s.handle)) })

	taking, stop := context.WithCancel(s.pipe.ctx)
	defer stop()
	defer context.AfterFunc(s.worker.taking, stop)()
	s.out.Signal(link.Header{Kind: kindReady})
	s.takeTickets(taking)
	s.out.Signal(link.Header{Kind: kindDraining})
	s.runs.Wait()
	// The server ends the session, once it has read all that came before.
	s.out.Signal(link.Header{Kind: kindLeave})
	<-s.pipe.ctx.Done()
	return context.Cause(s.pipe.ctx)
}

func (s *shift) beat() time.Duration { return s.patience / beatsOfPatience }

func (s *shift) takeTickets(ctx context.Context) {
	var logged lastTrouble
	for ; ctx.Err() == nil; pause(ctx, joinPause) {
		lookup, cancel := context.WithTimeout(ctx, s.patience)
		consumer, err := s.worker.stream.Consumer(lookup, s.worker.names.stream(), consumerName)
		cancel()
		for err == nil {
			err = s.pull(ctx, consumer)
		}
		if ctx.Err() == nil && logged.isNew(err) {
			s.worker.config.Logger.Warn("cannot read the work queue, and will try again", "error", err)
		}
	}
}

// pull asks for as many tickets as there are free slots, once there is one.
func (s *shift) pull(ctx context.Context, consumer jetstream.Consumer) error {
	select {
	case s.busy <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	promised := 1
	for ; len(s.busy) < cap(s.busy); promised++ {
		s.busy <- struct{}{} // Nobody else sends.
	}
	defer func() {
		for range promised {
			<-s.busy
		}
	}()
	batch, err := consumer.Fetch(promised, jetstream.FetchMaxWait(s.beat()))
	if err != nil {
		return err
	}
	for tickets := batch.Messages(); ; promised-- {
		select {
		case ticket, open := <-tickets:
			if !open {
				return batch.Error()
			}
			s.runs.Go(func() {
				s.redeem(ticket)
				<-s.busy
			})
		case <-ctx.Done():
			go handBack(tickets)
			return ctx.Err()
		}
	}
}

// handBack returns the tickets of a pull that is no longer wanted, until it runs out.
func handBack(tickets <-chan jetstream.Msg) {
	for ticket := range tickets {
		_ = ticket.Nak() // Without it JetStream only takes longer.
	}
}

// holdTickets tells JetStream that the worker still has its tickets in hand.
func (s *shift) holdTickets() error {
	s.mu.Lock()
	claims := slices.Collect(maps.Values(s.claims))
	s.mu.Unlock()
	for _, c := range claims {
		_ = c.ticket.InProgress() // If the ticket is delivered again, the server says that it is held.
	}
	return nil
}

func (s *shift) crowded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.claims) > 1
}

// handle never waits, so the server can always write.
func (s *shift) handle(next frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if next.Kind == kindCancel {
		if c := s.claims[next.Run]; c != nil {
			c.cancel()
		}
	} else if answer := s.questions[next.Call]; answer != nil {
		delete(s.questions, next.Call)
		answer <- next
	}
	return nil
}

// ask sends a question and waits for its answer. ctx must end with the session.
func (s *shift) ask(ctx context.Context, kind link.Kind, claim uint64, encode func([]byte) []byte) (frame, error) {
	answered := make(chan frame, 1)
	s.mu.Lock()
	s.lastQuestion++
	number := s.lastQuestion
	s.questions[number] = answered
	s.mu.Unlock()
	s.out.Send(ctx, link.Header{Kind: kind, Run: claim, Call: number}, encode)
	select {
	case answer := <-answered:
		return answer, nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.questions, number)
		return frame{}, ctx.Err()
	}
}
