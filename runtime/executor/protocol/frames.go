package protocol

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"runtime"
	"sync"
)

const (
	headerBytes = 17
	readBytes   = 128 << 10
	// highWater is how much may be waiting to be written before send waits.
	highWater = 512 << 10
	// batchBytes is enough to be worth a write without waiting for more.
	batchBytes = 64 << 10
	// maxKeptBytes bounds the write buffers that are kept for reuse.
	maxKeptBytes = 4 << 20
)

// Header says what a frame is about. On the wire it is 17 bytes, little-endian, and the payload follows:
//
//	payload size (4), kind (1), run (8), request (4)
type Header struct {
	Kind Kind
	Run  uint64
	// Request numbers a host call or a request for a module. The answer repeats it.
	Request uint32
}

// reader reads frames, for one goroutine.
type reader struct {
	in     *bufio.Reader
	unread int
}

// readFrames hands each frame to the transport and then, unless it was the transport's own, to handle. It goes on
// until either fails or the stream ends. A payload that handle does not read is skipped.
func readFrames(in io.Reader, transport Transport, handle func(*reader, Header) error) error {
	r := &reader{in: bufio.NewReaderSize(in, readBytes)}
	for {
		if _, err := r.in.Discard(r.unread); err != nil {
			return err
		}
		raw, err := r.in.Peek(headerBytes)
		if err != nil {
			return err
		}
		r.unread = int(binary.LittleEndian.Uint32(raw))
		header := Header{Kind(raw[4]), binary.LittleEndian.Uint64(raw[5:]), binary.LittleEndian.Uint32(raw[13:])}
		_, _ = r.in.Discard(headerBytes) // It cannot fail after Peek.
		if err = transport(header); err == nil && header.Kind < KindTransport {
			err = handle(r, header)
		}
		if err != nil {
			return err
		}
	}
}

// payload reads the frame's payload, into buffer if it fits. Its size is the other side's word, hence the limit.
func (r *reader) payload(buffer []byte, limit int) ([]byte, error) {
	if r.unread > limit {
		return nil, violation("a frame of %d bytes, where %d are allowed", r.unread, limit)
	}
	if cap(buffer) < r.unread {
		buffer = make([]byte, r.unread)
	}
	buffer, r.unread = buffer[:r.unread], 0
	_, err := io.ReadFull(r.in, buffer)
	return buffer, err
}

// writer gathers the frames of many goroutines, and writes all that are waiting at once.
type writer struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []byte
	drained chan struct{} // set while a sender waits for room
	woken   bool          // pump has been told of what is waiting
	closed  bool
}

func newWriter() *writer { return &writer{wake: make(chan struct{}, 1)} }

// send queues a frame whose payload is what encode appends. It waits for room, and gives up when ctx ends.
// After close, frames are dropped.
func (w *writer) send(ctx context.Context, header Header, encode func([]byte) []byte) {
	w.mu.Lock()
	for len(w.waiting) > highWater {
		if w.drained == nil {
			w.drained = make(chan struct{})
		}
		drained := w.drained
		w.mu.Unlock()
		select {
		case <-drained:
		case <-ctx.Done():
			return
		}
		w.mu.Lock()
	}
	w.add(header, encode)
	w.mu.Unlock()
}

// Signal queues a frame with no payload, and never waits.
func (w *writer) Signal(header Header) { w.sendAtOnce(header, nil) }

// sendAtOnce never waits for room, so its caller must bound what it sends.
func (w *writer) sendAtOnce(header Header, payload []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(header, verbatim(payload))
}

func (w *writer) add(header Header, encode func([]byte) []byte) {
	if w.closed {
		return
	}
	start := len(w.waiting)
	out := append(w.waiting, 0, 0, 0, 0, byte(header.Kind))
	out = binary.LittleEndian.AppendUint64(out, header.Run)
	out = encode(binary.LittleEndian.AppendUint32(out, header.Request))
	binary.LittleEndian.PutUint32(out[start:], uint32(len(out)-start-headerBytes))
	if w.waiting = out; !w.woken {
		w.woken = true
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// pump writes to out until close, or an error, which the reading side meets too.
// While busy reports that more frames are likely, it lets the goroutines that are ready add theirs first.
func (w *writer) pump(out io.Writer, busy func() bool) {
	defer w.close()
	var spare []byte
	for range w.wake {
		if w.size() < batchBytes && busy() {
			runtime.Gosched()
		}
		batch := w.take(spare)
		if _, err := out.Write(batch); err != nil {
			return
		}
		if spare = batch[:0]; cap(spare) > maxKeptBytes {
			spare = nil
		}
	}
}

func (w *writer) size() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting)
}

func (w *writer) take(spare []byte) (batch []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	batch, w.waiting, w.woken = w.waiting, spare, false
	if w.drained != nil {
		close(w.drained)
		w.drained = nil
	}
	return batch
}

// close drops what is waiting and ends pump. It may be called again.
func (w *writer) close() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.wake)
	}
	w.mu.Unlock()
	w.take(nil)
}
