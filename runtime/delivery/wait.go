package delivery

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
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

// queueGrace is how much longer than the run's deadline a sync caller waits, for the time in the queue.
const queueGrace = 30 * time.Second

// stallCheck is how often a sync caller's wait looks whether a worker is left.
const stallCheck = 5 * time.Second

// callers are those who wait for runs: a chan Finished by delivery.
type callers struct{ waiting sync.Map }

func (c *callers) add(delivery uint64) <-chan Finished {
	finished := make(chan Finished, 1)
	c.waiting.Store(delivery, finished)
	return finished
}

func (c *callers) tell(finished Finished) {
	if caller, waits := c.waiting.LoadAndDelete(finished.Delivery); waits {
		caller.(chan Finished) <- finished
	}
}

// Wait returns the outcome of a sync delivery.
func (s *Service) Wait(ctx context.Context, admission Admission) (Finished, error) {
	if admission.finished == nil {
		return s.replay(admission.replayed)
	}
	deadline := time.Now().Add(s.RunTimeout + queueGrace)
	patience := time.NewTimer(stallCheck)
	defer patience.Stop()
	for {
		select {
		case finished := <-admission.finished:
			return finished, nil
		case <-patience.C:
			if left := time.Until(deadline); left > 0 && !s.Executor.Capacity().Stalled() {
				patience.Reset(min(left, stallCheck))
				continue
			}
		case <-ctx.Done():
			return Finished{}, ctx.Err()
		case <-s.alive.Done():
			if len(admission.finished) > 0 {
				continue
			}
		}
		return Finished{}, ErrStillQueued
	}
}

func (s *Service) replay(position uint64) (Finished, error) {
	e, err := s.Store.Log.Event(position)
	if err != nil {
		return Finished{}, err
	}
	finished := Finished{RunFinished: e.Data.(*domain.RunFinished), Replayed: true}
	if finished.Failure != "" {
		return finished, nil
	}
	_, webhook, err := s.declarationAt(finished.Target, finished.Version)
	if err != nil {
		return Finished{}, err
	}
	finished.Format = webhook.ResponseFormat
	result, found, err := s.Store.Vault.Kept(e, eventstore.KeptResult)
	if !found && err == nil {
		err = errors.New("the stored result has expired")
	}
	finished.Result = result
	return finished, err
}
