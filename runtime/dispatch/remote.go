package dispatch

import "time"

// remote is an executor whose workers come and go. No method waits.
type remote interface {
	// Slots is how many runs the workers can have at once.
	Slots() int
	// Staffed reports whether any worker is left, even one that is draining.
	Staffed() bool
}

// staffCheck is how often a sync caller's wait looks whether a worker is left.
const staffCheck = 5 * time.Second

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
