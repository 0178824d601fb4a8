package delivery

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// Finished is how a sync delivery's run ended.
type Finished struct {
	*domain.RunFinished
	Result []byte
	// Format is the responseFormat of the version that ran.
	Format   string
	Replayed bool
}

// ErrStillQueued is the error of a wait that ended before the run did. The delivery will still run.
var ErrStillQueued = domain.Errorf(domain.CodeUnavailable, "the delivery is stored, and its run has not ended")

var errTooManyCallers = domain.Errorf(domain.CodeUnavailable, "too many callers are waiting for this account's runs")

const (
	// queueGrace is how much longer than the run's deadline a sync caller waits, for the time in the queue.
	queueGrace = 30 * time.Second
	// stallCheck is how often a sync caller's wait looks whether its run can still end.
	stallCheck = 5 * time.Second
)

// caller is someone who waits for a run, and so holds a connection.
type caller struct {
	delivery uint64
	queue    dispatch.Queue
	finished chan Finished
}

type callers struct {
	mu         sync.Mutex
	byDelivery map[uint64]*caller
	byAccount  counts[string]
}

func (c *callers) add(e *eventstore.Entry) *caller {
	added := &caller{e.Delivery, queueOf(e.Account, e.Target), make(chan Finished, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byDelivery[e.Delivery] = added
	c.byAccount.add(e.Account, 1)
	return added
}

// remove returns the caller who was waiting for a delivery, or nil.
func (c *callers) remove(delivery uint64) *caller {
	c.mu.Lock()
	defer c.mu.Unlock()
	removed := c.byDelivery[delivery]
	if removed != nil {
		delete(c.byDelivery, delivery)
		c.byAccount.add(removed.queue.Account, -1)
	}
	return removed
}

func (c *callers) tell(finished Finished) {
	if waiting := c.remove(finished.Delivery); waiting != nil {
		waiting.finished <- finished
	}
}

// callerRoom refuses a caller whose run could not start now, or whose account has its share of those who wait.
func (s *Service) callerRoom(state *projections.WriterState, queue dispatch.Queue) error {
	s.callers.mu.Lock()
	own, total := s.callers.byAccount[queue.Account], len(s.callers.byDelivery)
	s.callers.mu.Unlock()
	switch {
	case s.closed.Load():
		return eventstore.ErrClosed
	case !domain.WithinShare(own, total, s.MaxCallers, state.Catalog.Accounts.Count("")):
		return errTooManyCallers
	case s.isStalled(queue):
		return errStalled
	}
	return s.Executor.Capacity().Unavailable
}

// Wait returns the outcome of a delivery whose Admission is Awaited. Once ctx has ended, its caller holds nothing.
func (s *Service) Wait(ctx context.Context, admission Admission) (Finished, error) {
	c := admission.caller
	if c == nil {
		return s.replay(admission.replayed)
	}
	deadline := time.Now().Add(s.RunTimeout + queueGrace)
	patience := time.NewTimer(stallCheck)
	defer patience.Stop()
	for {
		select {
		case finished := <-c.finished:
			return finished, nil
		case <-patience.C:
			if left := time.Until(deadline); left > 0 && !s.Executor.Capacity().Stalled() && !s.isStalled(c.queue) {
				patience.Reset(min(left, stallCheck))
				continue
			}
		case <-ctx.Done():
		case <-s.alive.Done():
		}
		if s.callers.remove(c.delivery) == nil {
			return <-c.finished, nil // the outcome came at this very moment
		}
		admission.pending.Wait()
		return Finished{}, ErrStillQueued
	}
}

// dismissed is what a caller is told of a delivery that its owner cancelled.
func dismissed(delivery uint64) Finished {
	return Finished{RunFinished: &domain.RunFinished{Delivery: delivery, Failure: domain.FailureDismissed, Status: http.StatusBadGateway}}
}

func (s *Service) replay(position uint64) (Finished, error) {
	e, err := s.Store.Log.Event(position)
	if err != nil {
		return Finished{}, err
	}
	run, ran := e.Data.(*domain.RunFinished)
	if !ran {
		run = dismissed(position).RunFinished
	}
	finished := Finished{RunFinished: run, Replayed: true}
	if finished.Failure != "" {
		return finished, nil
	}
	_, webhook, err := s.declarationAt(finished.Target, "", finished.Version)
	if err != nil {
		return Finished{}, err
	}
	finished.Format = webhook.ResponseFormat
	result, found, err := s.Store.Vault.Kept(e, eventstore.KeptResult)
	if !found && err == nil {
		err = ErrResultGone
	}
	finished.Result = result
	return finished, err
}
