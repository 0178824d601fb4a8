package runtime

import _ "unsafe" // for go:linkname

// hookwellIdleFor lets the SDK wait in the host, without leaving its goroutine, for as long as the scheduler would.
//
//go:linkname hookwellIdleFor hookwell.idleFor
var hookwellIdleFor func() int64

func init() {
	hookwellIdleFor = func() int64 {
		pp := getg().m.p.ptr()
		if !runqempty(pp) || !sched.runq.empty() || gcphase != _GCoff || netpollAnyWaiters() {
			return 0
		}
		if when := pp.timers.wakeTime(); when != 0 {
			return max(0, when-nanotime())
		}
		return -1
	}
}
