package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hookwell/hookwell/eventstore"
)

const (
	// diskWaiters is how many goroutines sync, flush and compact at once.
	diskWaiters = 4
	quietPeriod = 5 * time.Second
)

// addProcessorsForTheDisk makes up for the goroutines that wait for the disk. Each keeps one of Go's processors
// for a while, which on a small machine would leave a core idle.
func addProcessorsForTheDisk() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + diskWaiters)
	}
}

// freeMemoryWhenQuiet returns the garbage of a start or a burst to the system, once no event has come for a while.
// Go would otherwise keep as much again as is in use.
func freeMemoryWhenQuiet(ctx context.Context, store *eventstore.Store) {
	var seen, freed uint64
	for ; ctx.Err() == nil; time.Sleep(quietPeriod) {
		durable := store.Log.Durable()
		if durable == seen && durable != freed {
			debug.FreeOSMemory()
			freed = durable
		}
		seen = durable
	}
}
