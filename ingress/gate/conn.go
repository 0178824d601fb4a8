package gate

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// Conn is a connection that its listener may close while it waits for its peer.
type Conn struct {
	net.Conn
	listener *Listener
	closed   chan struct{}

	// since is when the connection was accepted or last written to. bodyDue is when its large body should have
	// arrived, or zero. Both are on the listener's clock.
	since, bodyDue            atomic.Int64
	reading, writing, working atomic.Bool
}

func (c *Conn) waitsForPeer() bool { return c.writing.Load() || c.reading.Load() && !c.working.Load() }

func (c *Conn) Read(p []byte) (int, error) {
	c.reading.Store(true)
	defer c.reading.Store(false)
	return c.Conn.Read(p)
}

func (c *Conn) Write(p []byte) (int, error) {
	c.since.Store(c.listener.now())
	c.writing.Store(true)
	defer c.writing.Store(false)
	return c.Conn.Write(p)
}

// CloseWrite shuts down the writing side.
func (c *Conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

// Close implements net.Conn. It may be called again.
func (c *Conn) Close() error {
	l := c.listener
	l.mu.Lock()
	_, open := l.conns[c]
	delete(l.conns, c)
	l.mu.Unlock()
	if !open {
		return nil
	}
	close(c.closed)
	return c.Conn.Close()
}

func mebibytes(size int) int64 { return (int64(size) + 1<<20 - 1) >> 20 }

// BeginLargeBody waits until there is memory for a body of that size. Unless it fails, EndLargeBody must follow.
func (c *Conn) BeginLargeBody(size int) error {
	l, share := c.listener, mebibytes(size)
	if !l.bodies.TryAcquire(share) {
		if err := c.queueForLargeBody(share); err != nil {
			return err
		}
	}
	c.bodyDue.Store(l.now() + int64(bodyGrace) + (share-1)*int64(gracePerMebibyte))
	return nil
}

// queueForLargeBody waits its turn, in order of arrival, so that small bodies cannot starve a large one.
func (c *Conn) queueForLargeBody(share int64) error {
	// A connection in this queue can be shed, or the queue could take them all.
	c.reading.Store(true)
	defer c.reading.Store(false)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	acquired := make(chan error, 1)
	go func() { acquired <- c.listener.bodies.Acquire(ctx, share) }()
	for l := c.listener; ; {
		if last, now := l.evicted.Load(), l.now(); now-last > int64(recheck) && l.evicted.CompareAndSwap(last, now) {
			l.shedSlowBodies()
		}
		select {
		case err := <-acquired:
			return err
		case <-c.closed:
			cancel()
			return <-acquired // nil if its turn had just come, and then reading fails
		case <-time.After(grace):
		}
	}
}

// EndLargeBody gives back the memory of a body of that size.
func (c *Conn) EndLargeBody(size int) {
	c.bodyDue.Store(0)
	c.listener.bodies.Release(mebibytes(size))
}
