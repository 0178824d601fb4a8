package dispatch

import "time"

// remote is an executor whose workers come and go. No method waits.
type remote interface {
	// Available says why no run could start now, if none could.
	Available() error
	// Slots is how many runs the workers can have at once.
	Slots() int
	// Staffed reports whether any worker is left, even one that is draining.
	Staffed() bool
}

// staffCheck is how often a sync caller's wait looks whether a worker is left.
const staffCheck = 5 * time.Second

// executorRoom refuses a sync delivery at once when nothing could run it. An ack delivery can wait.
func (d *Dispatcher) executorRoom(sync bool) error {
	if workers, is := d.Executor.(remote); is && sync {
		return workers.Available()
	}
	return nil
}

// executorHasSlot keeps a package's runs in their webhooks' queues, where they take turns, when the executor
// could only make them wait. Twice its slots keeps those busy while outcomes are being committed.
func (d *Dispatcher) executorHasSlot(running int) bool {
	workers, is := d.Executor.(remote)
	return !is || running == 0 || running < 2*workers.Slots()
}

func (d *Dispatcher) executorIsStaffed() bool {
	workers, is := d.Executor.(remote)
	return !is || workers.Staffed()
}
