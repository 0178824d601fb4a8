package protocol

import (
	"context"
	"sync"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// A storage call is a round trip between processes, and the runs that want a busy key would make theirs one after
// another. So the Service guesses the replies where it can, and sends its guesses ahead of the run's next real call or
// its outcome. The Client makes those calls before it takes anything else from the run: see confirm.go. After a wrong
// guess the run starts again, so one that has done something outside storage guesses no more.

const (
	// maxGuessedBytes bounds the storage calls of one run that are guessed or kept track of, with their replies.
	maxGuessedBytes = 128 << 10
	// maxUnconfirmed is how long a run may go on from guesses that have not been sent.
	maxUnconfirmed = 100 * time.Millisecond
)

// guessing is what the runs of a Service share. Its lock also guards their guessers.
type guessing struct {
	mu     sync.Mutex
	lines  lines
	values values
}

// guesser guesses for one run.
type guesser struct {
	*guessing
	pkg string
	// send queues guesses for the Client, and must not wait. ctx is that of the run's calls.
	send func(ctx context.Context, guesses []byte)

	// mayErr says that a wrong guess would cost only time. retried says that the run was not allowed one at all.
	mayErr, retried bool
	// locked says that the host may hold locks for the run. It then joins no line, since the host could not see a
	// deadlock that went through one.
	locked  bool
	place   place
	writes  map[storageKey]executor.Reply // what a read of each would give
	promise promisedWrite

	ctx     context.Context
	unsent  []byte
	spent   int
	overdue *time.Timer
}

// promisedWrite is certain to succeed: see executor.Reply.WriteRoom.
type promisedWrite struct {
	key  storageKey
	room int
}

func (g *guesser) keyOf(call executor.Call) storageKey { return storageKey{g.pkg, string(call.Args)} }

func isGuessable(call executor.Call) bool {
	return (call.Op == executor.OpStorageGet || call.Op == executor.OpStorageSet) && len(call.Args) <= maxKnownBytes
}

// spend reports whether there is room to keep track of a call.
func (g *guesser) spend(call executor.Call, reply executor.Reply) bool {
	size := framingBytes + len(call.Args) + len(call.Body) + len(reply.Body)
	if g.spent+size > maxGuessedBytes {
		return false
	}
	g.spent += size
	return true
}

// guess returns the reply to a call, if that can be foreseen without waiting.
func (g *guesser) guess(ctx context.Context, call executor.Call) (reply executor.Reply, guessed bool) {
	if !isGuessable(call) {
		return reply, false
	}
	key := g.keyOf(call)
	g.mu.Lock()
	defer g.mu.Unlock()
	if reply, guessed = g.foresee(key, call); !guessed || !g.spend(call, reply) {
		return reply, false
	}
	if len(g.unsent) == 0 {
		g.ctx, g.overdue = ctx, time.AfterFunc(maxUnconfirmed, g.sendOverdue)
	}
	g.unsent = wire.AppendGuess(g.unsent, wire.Guess{Call: call, Reply: reply})
	g.note(key, call, reply)
	return reply, true
}

func (g *guesser) foresee(key storageKey, call executor.Call) (reply executor.Reply, likely bool) {
	isWrite := call.Op == executor.OpStorageSet
	if isWrite && key == g.promise.key && len(call.Body) < g.promise.room {
		return written, true
	}
	if !g.mayErr || !g.lines.take(&g.place, key) {
		return reply, false
	}
	if isWrite {
		return written, true
	}
	if own, changed := g.writes[key]; changed {
		return own, true
	}
	return g.values.guess(key)
}

// note follows what a storage call has done, by a reply that was guessed or real.
func (g *guesser) note(key storageKey, call executor.Call, reply executor.Reply) {
	g.promise = promisedWrite{key, reply.WriteRoom}
	if g.writes == nil {
		g.writes = map[storageKey]executor.Reply{}
	}
	switch {
	case reply.Error != "":
	case call.Op == executor.OpStorageSet:
		g.writes[key] = executor.Reply{Meta: present.Meta, Body: call.Body}
	case call.Op == executor.OpStorageDelete:
		g.writes[key] = absent
	}
}

// waitInLine returns once the runs ahead have done with a call's key, or there is no point in waiting.
func (g *guesser) waitInLine(ctx context.Context, call executor.Call) {
	if !isGuessable(call) {
		return
	}
	g.mu.Lock()
	waits := !g.locked && g.lines.join(&g.place, g.keyOf(call))
	released := g.place.released
	g.mu.Unlock()
	if waits {
		executor.SetWaiting(ctx, true)
		defer executor.SetWaiting(ctx, false)
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
}

// beforeAsking precedes a call that goes to the host.
func (g *guesser) beforeAsking(call executor.Call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.flush()
	if call.IsStorage() {
		g.locked = true
		g.place.stopWaiting()
	} else {
		g.mayErr = false
	}
}

// answered takes the host's reply to a call.
func (g *guesser) answered(call executor.Call, reply executor.Reply) {
	if !call.IsStorage() {
		return
	}
	key := g.keyOf(call)
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, changed := g.writes[key]; call.Op == executor.OpStorageGet && reply.Error == "" && !changed {
		if g.values.learn(key, reply); g.retried {
			g.values.distrust(g.pkg)
		}
	}
	if g.spend(call, reply) {
		g.note(key, call, reply)
	} else {
		g.mayErr, g.promise = false, promisedWrite{}
		delete(g.writes, key)
		g.values.known.Remove(key)
	}
}

func (g *guesser) sendOverdue() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.place.waitsIn != nil && len(g.unsent) > 0 {
		g.overdue.Reset(maxUnconfirmed) // It is not going on from them.
	} else {
		g.flush()
	}
}

func (g *guesser) flush() {
	if len(g.unsent) > 0 {
		g.overdue.Stop()
		g.send(g.ctx, g.unsent)
		g.unsent, g.locked = nil, true
		g.place.stopWaiting()
	}
}

// finish precedes the run's outcome.
func (g *guesser) finish(succeeded bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.flush(); succeeded {
		for key, reply := range g.writes {
			g.values.set(key, reply)
		}
	}
	g.lines.leave(&g.place)
}

// abandon forgets a start of the run that has no outcome. Another start will guess only what is promised.
func (g *guesser) abandon() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lines.leave(&g.place)
	g.mayErr, g.locked, g.unsent, g.writes, g.promise = false, false, nil, nil, promisedWrite{}
}
