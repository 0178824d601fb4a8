package hookwell

import (
	"errors"
	"os"
	"unsafe"
)

//go:wasmimport hookwell call
//go:noescape
func hostCall(op string, args *byte, argsLength uint32, body *byte, bodyLength uint32) (id uint32)

//go:wasmimport hookwell wait
//go:noescape
func hostWait(nanoseconds int64, lengths *[3]uint32) (id uint32)

// repliesFile polls as readable when a reply has arrived.
const repliesFile = 3

// calls are the host calls in flight. A guest has one thread and no preemption, so they need no lock.
type calls struct {
	replies *os.File
	waiting map[uint32]chan reply
}

type reply struct{ err, meta, body []byte }

func newCalls() *calls {
	return &calls{os.NewFile(repliesFile, "replies"), map[uint32]chan reply{}}
}

func (c *calls) call(op string, args, body []byte) (JSON, []byte, error) {
	args = withSteps(args)
	answered := make(chan reply, 1)
	c.waiting[hostCall(op, unsafe.SliceData(args), uint32(len(args)), unsafe.SliceData(body), uint32(len(body)))] = answered
	if len(c.waiting) == 1 {
		go c.deliver()
	}
	r := <-answered
	if len(r.err) > 0 {
		return nil, nil, errors.New(string(r.err))
	}
	return r.meta, r.body, nil
}

// deliver hands out replies until no call is in flight. It waits in Go's poller, so other goroutines and timers go on.
func (c *calls) deliver() {
	file, err := c.replies.SyscallConn()
	if err == nil {
		err = file.Read(func(uintptr) (done bool) {
			var lengths [3]uint32
			for len(c.waiting) > 0 {
				id := hostWait(0, &lengths)
				if id == 0 {
					return false
				}
				c.waiting[id] <- reply{read(partReplyError, lengths[0]), read(partReplyMeta, lengths[1]), read(partReplyBody, lengths[2])}
				delete(c.waiting, id)
			}
			return true
		})
	}
	if err != nil {
		hostFail("waiting for the host: " + err.Error())
	}
}
