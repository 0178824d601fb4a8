// Package link carries frames over a pair of pipes, many to a system call.
//
// A frame is a header of 17 bytes, little-endian, and a payload:
//
//	payload size (4), kind (1), run (8), call (4)
package link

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
	// highWater is how much may be waiting to be written before Send waits.
	highWater = 512 << 10
	// batchBytes is enough to be worth a write without waiting for more.
	batchBytes = 64 << 10
	// maxKeptBytes bounds the write buffers that are kept for reuse.
	maxKeptBytes = 4 << 20
)

// Kind says what a frame is.
type Kind byte

// Header says what a frame is about.
type Header struct {
	Kind Kind
	Run  uint64
	Call uint32
}

// Reader reads frames, for one goroutine.
type Reader struct {
	in     *bufio.Reader
	unread int
}

// NewReader returns a Reader of in.
func NewReader(in io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(in, readBytes)} }

// Next returns the next frame's header and the size of its payload, which is the other side's word and
// must be checked before Payload is called. A payload that was not read is skipped.
func (r *Reader) Next() (header Header, size int, err error) {
	if _, err := r.in.Discard(r.unread); err != nil {
		return Header{}, 0, err
	}
	raw, err := r.in.Peek(headerBytes)
	if err != nil {
		return Header{}, 0, err
	}
	r.unread = int(binary.LittleEndian.Uint32(raw))
	header = Header{Kind(raw[4]), binary.LittleEndian.Uint64(raw[5:]), binary.LittleEndian.Uint32(raw[13:])}
	_, err = r.in.Discard(headerBytes)
	return header, r.unread, err
}

// Payload reads the frame's payload, into buffer if it fits.
func (r *Reader) Payload(buffer []byte) ([]byte, error) {
	if cap(buffer) < r.unread {
		buffer = make([]byte, r.unread)
	}
	buffer, r.unread = buffer[:r.unread], 0
	_, err := io.ReadFull(r.in, buffer)
	return buffer, err
}

// Writer gathers the frames of many goroutines, and writes all that are waiting at once.
type Writer struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []byte
	drained chan struct{} // set while a sender waits for room
	closed  bool
}

// NewWriter returns a Writer, which writes nothing until Run is called.
func NewWriter() *Writer { return &Writer{wake: make(chan struct{}, 1)} }

// Send queues a frame whose payload is what encode appends. It waits for room, and gives up when ctx ends.
// After Close, frames are dropped.
func (w *Writer) Send(ctx context.Context, header Header, encode func([]byte) []byte) {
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
func (w *Writer) Signal(header Header) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(header, func(out []byte) []byte { return out })
}

func (w *Writer) add(header Header, encode func([]byte) []byte) {
	if w.closed {
		return
	}
	start := len(w.waiting)
	out := append(w.waiting, 0, 0, 0, 0, byte(header.Kind))
	out = encode(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(out, header.Run), header.Call))
	binary.LittleEndian.PutUint32(out[start:], uint32(len(out)-start-headerBytes))
	if w.waiting = out; start == 0 {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// Run writes to out until Close or an error. While busy reports that more frames are likely, it lets the
// goroutines that are ready add theirs before it writes.
func (w *Writer) Run(out io.Writer, busy func() bool) error {
	defer w.Close()
	var spare []byte
	for range w.wake {
		if w.size() < batchBytes && busy() {
			runtime.Gosched()
		}
		batch := w.take(spare)
		if _, err := out.Write(batch); err != nil {
			return err
		}
		if spare = batch[:0]; cap(spare) > maxKeptBytes {
			spare = nil
		}
	}
	return nil
}

func (w *Writer) size() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting)
}

func (w *Writer) take(spare []byte) (batch []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	batch, w.waiting = w.waiting, spare
	if w.drained != nil {
		close(w.drained)
		w.drained = nil
	}
	return batch
}

// Close drops what is waiting and ends Run. It may be called again.
func (w *Writer) Close() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.wake)
	}
	w.mu.Unlock()
	w.take(nil)
}
