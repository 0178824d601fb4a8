package engine

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"time"
)

// origin is where a start-up or a run begins: all of its randomness and its time of day follow from it.
type origin struct {
	Seed     [32]byte
	UnixNano int64
}

func newOrigin() origin {
	o := origin{UnixNano: time.Now().UnixNano()}
	_, _ = rand.Read(o.Seed[:]) // It never fails.
	return o
}

// simulatedTick is how far a simulated clock moves at each reading, so that a loop that watches it ends.
const simulatedTick = time.Microsecond

// world is all that a guest takes from outside, but for the answers to its calls.
//
// While a program starts, its clock is simulated, so the snapshot follows from the origin alone. In a run the
// clock is real, and each reading goes on the recording, if there is one. In a replay it comes from there.
type world struct {
	origin origin
	random *mathrand.ChaCha8 // made at first use
	// The guest's monotonic clock reads base + elapsed. A run's base is where its start-up ended.
	base, elapsed time.Duration
	starting      bool
	recorder      *recorder
	replayer      *replayer
}

func (r *execution) readClock() time.Duration {
	w := &r.world
	switch {
	case w.starting:
		w.elapsed += simulatedTick
	case w.replayer != nil:
		w.elapsed = w.replayer.clock(w.elapsed)
	default:
		w.elapsed = time.Since(r.began)
		w.recorder.clock(w.elapsed)
	}
	return w.elapsed
}

// Now returns the time of day.
func (in *Instance) Now() time.Time {
	return time.Unix(0, in.run.world.origin.UnixNano).Add(in.run.readClock())
}

// Monotonic reads a clock that is above zero, never goes back, and goes on in each run from where Start left it.
func (in *Instance) Monotonic() time.Duration { return in.run.world.base + in.run.readClock() }

// Random fills p with bytes that are fit for cryptography.
func (in *Instance) Random(p []byte) {
	w := &in.run.world
	if w.random == nil {
		w.random = mathrand.NewChaCha8(w.origin.Seed)
	}
	_, _ = w.random.Read(p) // It never fails.
}
