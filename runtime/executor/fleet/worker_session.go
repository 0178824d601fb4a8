package fleet

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/runtime/executor/protocol"
)

// workerSession is the worker's end of a session.
type workerSession struct {
	worker       *Worker
	pipe         *pipe
	subscription *nats.Subscription
	service      *protocol.Service
	patience     time.Duration
	// busy has an element for each slot that is in use, or promised to a pull.
	busy      chan struct{}
	unsettled sync.WaitGroup

	mu     sync.Mutex
	offers map[uint64]jetstream.Msg // those that have a slot, by id
}

func (w *Worker) newSession(opened *pipe, subscription *nats.Subscription, patience time.Duration) *workerSession {
	s := &workerSession{
		worker: w, pipe: opened, subscription: subscription, service: protocol.NewService(), patience: patience,
		busy: make(chan struct{}, w.config.Slots), offers: map[uint64]jetstream.Msg{},
	}
	s.service.Finished = func(id uint64) { s.settle(id, jetstream.Msg.Ack) }
	return s
}

// serve works until the session has ended, and returns why it did.
func (s *workerSession) serve() error {
	defer func() { _ = s.subscription.Unsubscribe() }()
	defer context.AfterFunc(s.worker.alive, func() { s.pipe.abort(errors.New("the worker was stopped")) })()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { s.pipe.keepAlive(s.patience, s.reportProgress) })
	tasks.Go(func() { s.pipe.abort(s.service.Serve(s.worker.sandbox, s.pipe, s.pipe, s.handle)) })

	taking, stop := context.WithCancel(s.pipe.ctx)
	defer stop()
	defer context.AfterFunc(s.worker.taking, stop)()
	s.service.Signal(protocol.Header{Kind: kindReady})
	s.takeOffers(taking)
	s.service.Signal(protocol.Header{Kind: kindDraining})
	tasks.Go(func() {
		s.unsettled.Wait()
		// The server ends the session, once it has read all that came before.
		s.service.Signal(protocol.Header{Kind: kindLeave})
	})
	<-s.pipe.ctx.Done()
	for id := range s.openOffers() {
		s.settle(id, jetstream.Msg.Nak)
	}
	return context.Cause(s.pipe.ctx)
}

func (s *workerSession) beat() time.Duration { return s.patience / beatsOfPatience }

func (s *workerSession) takeOffers(ctx context.Context) {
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

// pull asks for as many offers as there are free slots, once there is one.
func (s *workerSession) pull(ctx context.Context, consumer jetstream.Consumer) error {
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
	for offers := batch.Messages(); ; promised-- {
		select {
		case offer, open := <-offers:
			if !open {
				return batch.Error()
			}
			s.lease(offer)
		case <-ctx.Done():
			go handBack(offers)
			return ctx.Err()
		}
	}
}

// handBack returns the offers of a pull that is no longer wanted, until it runs out.
func handBack(offers <-chan jetstream.Msg) {
	for offer := range offers {
		_ = offer.Nak() // Without it JetStream only takes longer.
	}
}

// lease asks the server for the run of an offer, which has been given a slot.
func (s *workerSession) lease(offer jetstream.Msg) {
	if len(offer.Data()) != offerBytes {
		_ = offer.Term()
		<-s.busy
		return
	}
	id := binary.BigEndian.Uint64(offer.Data())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offers[id] != nil { // It is a repeat of one that this worker has.
		_ = s.postpone(offer)
		<-s.busy
		return
	}
	s.offers[id] = offer
	s.unsettled.Add(1)
	s.service.Signal(protocol.Header{Kind: kindLease, Run: id})
}

func (s *workerSession) handle(header protocol.Header) error {
	switch header.Kind {
	case kindTaken:
		s.settle(header.Run, s.postpone)
	case kindGone:
		s.settle(header.Run, jetstream.Msg.Ack)
	}
	return nil
}

// postpone hands back the offer of a run that is leased already. It is wanted again if that lease is lost.
func (s *workerSession) postpone(offer jetstream.Msg) error { return offer.NakWithDelay(s.beat()) }

// settle frees an offer's slot and answers JetStream. If that answer is lost, the offer is only delivered again.
func (s *workerSession) settle(id uint64, answer func(jetstream.Msg) error) {
	s.mu.Lock()
	offer := s.offers[id]
	delete(s.offers, id)
	s.mu.Unlock()
	if offer == nil {
		return
	}
	if s.pipe.ctx.Err() != nil {
		answer = jetstream.Msg.Nak // The server may not have heard the outcome.
	}
	_ = answer(offer)
	<-s.busy
	s.unsettled.Done()
}

// reportProgress tells JetStream that the worker is still at work on its offers.
func (s *workerSession) reportProgress() error {
	for _, offer := range s.openOffers() {
		_ = offer.InProgress() // If the offer is delivered again, the server says that the run is taken.
	}
	return nil
}

func (s *workerSession) openOffers() map[uint64]jetstream.Msg {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.offers)
}
