package protocol

import (
	"bytes"
	"sync/atomic"

	"github.com/hookwell/hookwell/runtime/executor"
)

// promise is the write that a run may make without an answer: see executor.Reply.WriteRoom. Each end keeps its own,
// since the Client cannot trust the Service.
type promise struct{ open atomic.Pointer[promisedWrite] }

type promisedWrite struct {
	args []byte
	room int
}

// note records what a reply promises.
func (p *promise) note(call executor.Call, reply executor.Reply) {
	if reply.WriteRoom > 0 {
		p.open.Store(&promisedWrite{call.Args, reply.WriteRoom})
	}
}

// take reports whether a call is the promised write. Any storage call ends the promise.
func (p *promise) take(call executor.Call) bool {
	if !call.IsStorage() {
		return false
	}
	write := p.open.Swap(nil)
	return write != nil && call.Op == executor.OpStorageSet && bytes.Equal(call.Args, write.args) && len(call.Body) < write.room
}
