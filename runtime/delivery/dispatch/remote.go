package dispatch

import "time"

// staffCheck is how often a sync caller's wait looks whether a worker is left.
const staffCheck = 5 * time.Second

// executorRoom refuses a sync delivery at once when nothing could run it. An ack delivery can wait.
func (d *Dispatcher) executorRoom(sync bool) error {
	if sync {
		return d.Executor.Capacity().Unavailable
	}
	return nil
}

// executorHasSlot keeps a package's runs in their webhooks' queues, where they take turns, when the executor
// could only make them wait. Twice its slots keeps those busy while outcomes are being committed.
func (d *Dispatcher) executorHasSlot(running int) bool {
	capacity := d.Executor.Capacity()
	unbounded := capacity.Slots == 0 && capacity.Unavailable == nil
	return unbounded || running == 0 || running < 2*capacity.Slots
}

func (d *Dispatcher) executorIsStaffed() bool {
	return !d.Executor.Capacity().Stalled()
}
