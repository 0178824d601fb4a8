package protocol

import (
	"bytes"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hookwell/hookwell/runtime/executor"
)

const (
	maxKnownKeys  = 1024
	maxKnownBytes = 16 << 10 // of one key and its value
	// rightToTrust is how many of a package's guesses of one kind must have been right in a row, had they been made.
	rightToTrust = 8
)

// The replies of storage that can be foreseen.
var (
	written = executor.Reply{Meta: []byte(`{}`)}
	absent  = executor.Reply{Meta: []byte(`{"found":false}`)}
	present = executor.Reply{Meta: []byte(`{"found":true}`)}
)

func sameReply(a, b executor.Reply) bool {
	return a.Error == b.Error && bytes.Equal(a.Meta, b.Meta) && bytes.Equal(a.Body, b.Body)
}

// values is what a Service has last seen of storage. A key that it knows is guessed to be unchanged, and any other to
// be absent, as the key of a new event is. The caller guards it.
type values struct {
	known   *simplelru.LRU[storageKey, executor.Reply]
	streaks *simplelru.LRU[kindOfGuess, int]
}

type kindOfGuess struct {
	pkg   string
	known bool
}

func newValues() values {
	known, _ := simplelru.NewLRU[storageKey, executor.Reply](maxKnownKeys, nil)
	streaks, _ := simplelru.NewLRU[kindOfGuess, int](maxKnownKeys, nil)
	return values{known, streaks}
}

func (v values) likely(key storageKey) (executor.Reply, kindOfGuess) {
	reply, known := v.known.Get(key)
	if !known {
		reply = absent
	}
	return reply, kindOfGuess{key.pkg, known}
}

// guess returns the likely reply to a read, and whether such guesses have been right of late.
func (v values) guess(key storageKey) (reply executor.Reply, trusted bool) {
	reply, kind := v.likely(key)
	streak, _ := v.streaks.Get(kind)
	return reply, streak >= rightToTrust
}

// learn takes the host's reply to a read.
func (v values) learn(key storageKey, reply executor.Reply) {
	if likely, kind := v.likely(key); sameReply(likely, reply) {
		streak, _ := v.streaks.Get(kind)
		v.streaks.Add(kind, streak+1)
	} else {
		v.streaks.Remove(kind)
	}
	v.set(key, reply)
}

func (v values) set(key storageKey, reply executor.Reply) {
	if len(key.args)+len(reply.Body) > maxKnownBytes {
		v.known.Remove(key)
	} else {
		v.known.Add(key, executor.Reply{Meta: reply.Meta, Body: reply.Body})
	}
}

func (v values) distrust(pkg string) {
	v.streaks.Remove(kindOfGuess{pkg, true})
	v.streaks.Remove(kindOfGuess{pkg, false})
}
