package gate

import (
	"bytes"
	"net"
	"sync/atomic"
)

// Conn is a connection that its listener may close while it waits for its peer.
type Conn struct {
	net.Conn
	listener *Listener
	closed   chan struct{}

	// since is when the connection was accepted or last written to, on the listener's clock.
	since                     atomic.Int64
	body                      atomic.Pointer[largeBody]
	reading, writing, working atomic.Bool
	// asked says that something has been read since the last write.
	asked atomic.Bool

	// ahead is what UntilHangUp has read, and watched says that it has stopped reading.
	ahead   bytes.Buffer
	watched chan struct{}
}

func (c *Conn) waitsForPeer() bool { return c.writing.Load() || c.reading.Load() && !c.working.Load() }

func (c *Conn) Read(p []byte) (int, error) {
	if c.ahead.Len() > 0 {
		return c.ahead.Read(p)
	}
	c.reading.Store(true)
	defer c.reading.Store(false)
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.asked.Store(true)
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	l := c.listener
	c.since.Store(l.now())
	defer l.writers.Add(-1)
	if l.writers.Add(1) > maxWriters {
		l.shedAll(func(other *Conn, now int64) bool {
			return other.writing.Load() && now-other.since.Load() > int64(grace)
		})
	}
	c.asked.Store(false)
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
