package fleet

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A pipe is one end of an encrypted stream of bytes, over plain NATS messages. Each is a packet:
//
//	number (8), then under AES-256-GCM with the number as nonce: bytes read so far (8), last (1), data
//
// A packet that is forged or repeated is ignored. Nothing is sent twice: a packet that is lost ends the
// pipe, and so does silence. The data of the last packet is why its sender ended the pipe.
type pipe struct {
	publish    func([]byte) error
	maxData    int
	seal, open cipher.AEAD
	// ctx ends with the pipe, and has the cause.
	ctx    context.Context
	cancel context.CancelCauseFunc

	sending sync.Mutex
	sent    uint64 // packets
	scratch []byte

	mu       sync.Mutex
	changed  sync.Cond
	received uint64 // packets
	unread   [][]byte
	// These count bytes of data.
	written, peerRead, read, reported uint64
}

const (
	numberBytes    = 8
	headBytes      = 9
	packetOverhead = numberBytes + headBytes + 16
	maxPacketBytes = 256 << 10
	// window is how much may be written and not yet read. It keeps a large module from filling NATS's
	// buffer for a slow reader, whom NATS would cut off.
	window = 2 << 20
	// beatsOfPatience is how many signs of life are sent in the time that the other side waits for one.
	beatsOfPatience = 5
	maxReasonBytes  = 200
)

var (
	errPacketLost = errors.New("NATS lost a message")
	errSilent     = errors.New("no sign of life came in time")
)

// farewell is why the other side ended a pipe.
type farewell string

func (f farewell) Error() string { return "ended by the other side: " + string(f) }

// newPipe returns a pipe whose packets, of at most maxPayload bytes, go to publish, which must not keep them.
func newPipe(publish func([]byte) error, maxPayload int, sealKey, openKey [keyBytes]byte) *pipe {
	p := &pipe{
		publish: publish, maxData: max(min(maxPayload, maxPacketBytes)-packetOverhead, maxReasonBytes),
		seal: newAEAD(sealKey), open: newAEAD(openKey),
	}
	p.changed.L = &p.mu
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

func newAEAD(key [keyBytes]byte) cipher.AEAD {
	block, _ := aes.NewCipher(key[:]) // Neither can fail for a key of this size.
	aead, _ := cipher.NewGCM(block)
	return aead
}

func nonceOf(packet []byte) []byte { return append(make([]byte, 4, 12), packet[:numberBytes]...) }

func (p *pipe) send(last byte, data []byte) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	p.mu.Lock()
	p.reported = p.read
	read := p.read
	p.mu.Unlock()

	packet := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(p.scratch[:0], p.sent), read)
	packet = append(append(packet, last), data...)
	p.scratch = p.seal.Seal(packet[:numberBytes], nonceOf(packet), packet[numberBytes:], nil)
	p.sent++
	err := p.publish(p.scratch)
	if err != nil {
		p.abort(fmt.Errorf("%w: %w", errNotConnected, err))
	}
	return err
}

// receive takes over a message from the other side's subject. It never waits.
func (p *pipe) receive(packet []byte) {
	if len(packet) < packetOverhead {
		return
	}
	plain, err := p.open.Open(packet[numberBytes:numberBytes], nonceOf(packet), packet[numberBytes:], nil)
	if err != nil {
		return
	}
	if err := p.accept(binary.BigEndian.Uint64(packet), plain); err != nil {
		p.abort(err)
	}
}

func (p *pipe) accept(number uint64, plain []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	data := plain[headBytes:]
	switch {
	case number < p.received || p.ctx.Err() != nil:
		return nil
	case plain[headBytes-1] != 0:
		return farewell(data[:min(len(data), maxReasonBytes)])
	case number > p.received:
		return errPacketLost
	}
	p.received++
	p.peerRead = binary.BigEndian.Uint64(plain)
	if len(data) > 0 {
		p.unread = append(p.unread, data)
	}
	p.changed.Broadcast()
	return nil
}

// Write waits while the window is full. It is for one goroutine.
func (p *pipe) Write(data []byte) (int, error) {
	for done := 0; done < len(data); {
		size := min(len(data)-done, p.maxData)
		p.mu.Lock()
		for p.written+uint64(size) > p.peerRead+window && p.ctx.Err() == nil {
			p.changed.Wait()
		}
		p.written += uint64(size)
		p.mu.Unlock()
		if p.ctx.Err() != nil || p.send(0, data[done:done+size]) != nil {
			return done, context.Cause(p.ctx)
		}
		done += size
	}
	return len(data), nil
}

// Read is for one goroutine. Once the pipe has ended it gives nothing more, even of what had arrived.
func (p *pipe) Read(into []byte) (int, error) {
	p.mu.Lock()
	for len(p.unread) == 0 && p.ctx.Err() == nil {
		p.changed.Wait()
	}
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return 0, context.Cause(p.ctx)
	}
	n := copy(into, p.unread[0])
	if p.unread[0] = p.unread[0][n:]; len(p.unread[0]) == 0 {
		p.unread[0], p.unread = nil, p.unread[1:]
	}
	p.read += uint64(n)
	due := p.read-p.reported >= window/4
	p.mu.Unlock()
	if due {
		_ = p.send(0, nil) // A failure ends the pipe.
	}
	return n, nil
}

// keepAlive sends signs of life, calling onBeat with each, and ends the pipe if the other side's stop or
// onBeat fails. It returns when the pipe has ended, after telling the other side why.
func (p *pipe) keepAlive(patience time.Duration, onBeat func() error) {
	ticker := time.NewTicker(patience / beatsOfPatience)
	defer ticker.Stop()
	// Beats are counted and not time, so that a pause of this process is not held against the other.
	for heard, missed := uint64(0), 0; p.ctx.Err() == nil; {
		_ = p.send(0, nil) // A failure ends the pipe.
		select {
		case <-p.ctx.Done():
			continue
		case <-ticker.C:
		}
		p.mu.Lock()
		if missed++; p.received != heard {
			heard, missed = p.received, 0
		}
		p.mu.Unlock()
		if missed >= beatsOfPatience {
			p.abort(errSilent)
		} else if err := onBeat(); err != nil {
			p.abort(err)
		}
	}
	reason := context.Cause(p.ctx).Error()
	_ = p.send(1, []byte(reason[:min(len(reason), maxReasonBytes)])) // Without it, silence tells.
}

// abort ends the pipe. The first cause counts.
func (p *pipe) abort(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancel(cause)
	p.unread = nil
	p.changed.Broadcast()
}
