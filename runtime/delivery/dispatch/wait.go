package dispatch

import (
	"errors"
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
var ErrStillQueued = errors.New("the delivery is stored, and its run has not ended")

// queueGrace is how much longer than the run's deadline a sync caller waits, for the time in the queue.
const queueGrace = 30 * time.Second

// Wait returns the outcome of a sync delivery.
func (d *Dispatcher) Wait(admission Admission) (Finished, error) {
	if admission.finished == nil {
		return d.replay(admission.replayed)
	}
	deadline := time.Now().Add(d.RunTimeout + queueGrace)
	patience := time.NewTimer(staffCheck)
	defer patience.Stop()
	for {
		select {
		case finished, ended := <-admission.finished:
			if ended {
				return finished, nil
			}
		case <-patience.C:
			if left := time.Until(deadline); left > 0 && d.executorIsStaffed() {
				patience.Reset(min(left, staffCheck))
				continue
			}
		}
		return Finished{}, ErrStillQueued
	}
}

func (d *Dispatcher) replay(position uint64) (Finished, error) {
	e, err := d.Store.Event(position)
	if err != nil {
		return Finished{}, err
	}
	finished := Finished{RunFinished: e.Data.(*domain.RunFinished), Replayed: true}
	if finished.Failure != "" {
		return finished, nil
	}
	_, webhook, err := d.declarationAt(finished.Target, finished.Version)
	if err != nil {
		return Finished{}, err
	}
	finished.Format = webhook.ResponseFormat
	result, found, err := d.Store.Kept(e, eventstore.KeptResult)
	if !found && err == nil {
		err = errors.New("the stored result has expired")
	}
	finished.Result = result
	return finished, err
}
