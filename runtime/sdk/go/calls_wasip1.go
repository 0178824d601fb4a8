package hookwell

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/hookwell/hookwell/runtime/sdk/go/internal/bridge"
)

//go:wasmimport hookwell call
//go:noescape
func hostCall(op string, args *byte, argsLength uint32, body *byte, bodyLength uint32) (id uint32)

//go:wasmimport hookwell wait
//go:noescape
func hostWait(nanoseconds int64, lengths *[3]uint32) (id uint32)

// repliesFile polls as readable when a reply has arrived.
const repliesFile = 3

// calls are the host calls in flight.
type calls struct {
	// mu is needed though a guest has one thread, since any allocation may make a goroutine give way to the collector.
	mu      sync.Mutex
	replies *os.File
	waiting map[uint32]chan reply
}

type reply struct{ err, meta, body []byte }

func newCalls() *calls {
	return &calls{replies: os.NewFile(repliesFile, "replies"), waiting: map[uint32]chan reply{}}
}

func (c *calls) call(op string, args, body []byte) (JSON, []byte, error) {
	return c.callUnless(nil, op, args, body)
}

func (c *calls) callUnless(abandon <-chan struct{}, op string, args, body []byte) (meta, replyBody []byte, err error) {
	r, later := c.begin(op, withSteps(args), body)
	if later != nil {
		select {
		case r = <-later:
		case <-abandon:
			return nil, nil, bridge.ErrAbandoned
		}
	}
	if len(r.err) > 0 {
		return nil, nil, errors.New(string(r.err))
	}
	return r.meta, r.body, nil
}

// begin returns a call's reply, or where it will come. To leave a goroutine and come back is dear in WebAssembly, so
// it waits in the host for as long as nothing else could happen.
func (c *calls) begin(op string, args, body []byte) (now reply, later chan reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := hostCall(op, unsafe.SliceData(args), uint32(len(args)), unsafe.SliceData(body), uint32(len(body)))
	if len(c.waiting) == 0 && idleFor != nil {
		if answered, r := receive(idleFor()); answered == id {
			return r, nil
		}
	}
	later = make(chan reply, 1)
	if c.waiting[id] = later; len(c.waiting) == 1 {
		go c.deliver()
	}
	return now, later
}

// receive returns the next reply, or id 0 if none comes in time.
func receive(nanoseconds int64) (id uint32, r reply) {
	var lengths [3]uint32
	if id = hostWait(nanoseconds, &lengths); id != 0 {
		r = reply{read(partReplyError, lengths[0]), read(partReplyMeta, lengths[1]), read(partReplyBody, lengths[2])}
	}
	return id, r
}

// deliver hands out replies until no call is in flight. It waits in Go's poller, so other goroutines and timers go on.
func (c *calls) deliver() {
	file, err := c.replies.SyscallConn()
	if err == nil {
		err = file.Read(func(uintptr) (done bool) {
			c.mu.Lock()
			defer c.mu.Unlock()
			for len(c.waiting) > 0 {
				id, r := receive(0)
				if id == 0 {
					return false
				}
				c.waiting[id] <- r
				delete(c.waiting, id)
			}
			return true
		})
	}
	if err != nil {
		hostFail("waiting for the host: " + err.Error())
	}
}

// withSteps adds the steps that the goroutine is inside to a host call's arguments, an object that is not empty.
func withSteps(args []byte) []byte {
	names := enclosingSteps()
	if names == nil {
		return args
	}
	list, _ := json.Marshal(names) // Strings always encode.
	return slices.Concat(args[:len(args)-1], []byte(`,"steps":`), list, []byte("}"))
}
