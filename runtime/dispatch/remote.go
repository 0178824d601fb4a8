package dispatch

// executorHasSlot keeps a package's runs in their webhooks' queues, where they take turns, when the executor
// could only make them wait. Twice its slots keeps those busy while outcomes are being committed.
func (d *Dispatcher) executorHasSlot(running int) bool {
	remote, is := d.Executor.(interface{ Slots() int })
	return !is || running == 0 || running < 2*remote.Slots()
}
