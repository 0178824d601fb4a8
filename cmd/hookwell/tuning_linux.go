package main

import (
	"time"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// relaxTimers lets the kernel wake this process's threads, and its children's, up to a millisecond late. Go's monitor
// thread would otherwise wake every 70 µs while there is work, and each time interrupt a request or a guest.
func relaxTimers() {
	_, _, _ = psx.Syscall3(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0) // A refusal costs only speed.
}
