package gate

import (
	"net"
	"sync/atomic"
	"time"
)

// Conn is a connection that its listener may close while it waits for its peer.
type Conn struct {
	net.Conn
	listener *Listener
	closed   chan struct{}

	// since is when the connection was accepted or last written to. bodySince is when it got a large body's
	// slot, or zero. Both are on the listener's clock.
	since, bodySince          atomic.Int64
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

// BeginLargeBody waits until there is memory for a large body. Unless it fails, EndLargeBody must follow.
func (c *Conn) BeginLargeBody() error {
	l := c.listener
	select {
	case l.bodies <- struct{}{}:
	default:
		if err := c.queueForLargeBody(); err != nil {
			return err
		}
	}
	c.bodySince.Store(l.now())
	return nil
}

func (c *Conn) queueForLargeBody() error {
	// A connection in this queue can be shed, or the queue could take them all.
	c.reading.Store(true)
	defer c.reading.Store(false)
	for l := c.listener; ; {
		if last, now := l.evicted.Load(), l.now(); now-last > int64(recheck) && l.evicted.CompareAndSwap(last, now) {
			l.shedSlowBodies()
		}
		select {
		case l.bodies <- struct{}{}:
			return nil
		case <-c.closed:
			return net.ErrClosed
		case <-time.After(grace):
		}
	}
}

// EndLargeBody says that the body has been read, or never will be.
func (c *Conn) EndLargeBody() {
	c.bodySince.Store(0)
	<-c.listener.bodies
}
