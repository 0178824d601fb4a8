// Package gate is a TCP listener that slow and idle peers cannot use up.
//
// It holds a limited number of connections. At the limit it makes room by closing the one whose peer has kept it
// waiting longest, counted from its last answer, so that dribbling a request does not help. A connection on
// which the server is working is never closed. Addresses play no part: behind a proxy all peers share one.
package gate

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// grace is the least time that a peer has to send its request.
	grace = 500 * time.Millisecond
	// recheck is how often a full listener looks for a connection to close.
	recheck = 20 * time.Millisecond
	// maxWriters bounds the answers that wait in memory for their peers to read them. Past it, each has only grace.
	maxWriters = 128
)

// Listener is a net.Listener with a limit.
type Listener struct {
	tcp    *net.TCPListener
	limit  int
	opened time.Time
	closed chan struct{}
	close  func() error

	mu    sync.Mutex
	conns map[*Conn]struct{}
	shed  atomic.Uint64
	// accepting covers a connection that has been accepted and is not yet among conns.
	accepting atomic.Bool

	writers atomic.Int64 // connections that are being written to
	looked  atomic.Int64 // when shedAll last did
}

// Listen listens on a socket that is given, or else on a TCP address, and holds up to limit connections.
func Listen(listener *net.TCPListener, address string, limit int) (*Listener, error) {
	if listener == nil {
		opened, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		listener = opened.(*net.TCPListener)
	}
	l := &Listener{
		tcp: listener, limit: limit, opened: time.Now(), closed: make(chan struct{}),
		conns: map[*Conn]struct{}{},
	}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return listener.Close()
	})
	return l, nil
}

func (l *Listener) now() int64 { return int64(time.Since(l.opened)) }

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return l.tcp.Addr() }

// Close implements net.Listener. It leaves the connections open.
func (l *Listener) Close() error { return l.close() }

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	conn, err := l.AcceptConn()
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// AcceptConn returns the next connection, once there is room for it.
func (l *Listener) AcceptConn() (*Conn, error) {
	l.accepting.Store(true)
	defer l.accepting.Store(false)
	tcp, err := l.tcp.AcceptTCP()
	if err != nil {
		return nil, err
	}
	l.waitForRoom()
	conn := &Conn{Conn: tcp, listener: l, closed: make(chan struct{}), watched: make(chan struct{}, 1)}
	conn.since.Store(l.now())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[conn] = struct{}{}
	return conn, nil
}

// waitForRoom also ends when the listener closes, since a connection that has been accepted is owed its answer.
func (l *Listener) waitForRoom() {
	for l.Open() >= l.limit && !l.shedSlowest() {
		select {
		case <-time.After(recheck):
		case <-l.closed:
			return
		}
	}
}

// Open returns how many connections are held.
func (l *Listener) Open() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.conns)
}

// Shed returns how many connections have been closed to make room.
func (l *Listener) Shed() uint64 { return l.shed.Load() }

func (l *Listener) shedSlowest() bool {
	var slowest *Conn
	oldest := l.now() - int64(grace)
	l.mu.Lock()
	for conn := range l.conns {
		if since := conn.since.Load(); since < oldest && conn.waitsForPeer() {
			slowest, oldest = conn, since
		}
	}
	l.mu.Unlock()
	if slowest != nil {
		l.shed.Add(1)
		slowest.Close()
	}
	return slowest != nil
}

// shedAll closes the connections that wait for their peers and are too slow. It looks at most once in each recheck.
func (l *Listener) shedAll(tooSlow func(conn *Conn, now int64) bool) {
	last, now := l.looked.Load(), l.now()
	if now-last <= int64(recheck) || !l.looked.CompareAndSwap(last, now) {
		return
	}
	var slow []*Conn
	l.mu.Lock()
	for conn := range l.conns {
		if tooSlow(conn, now) && conn.waitsForPeer() {
			slow = append(slow, conn)
		}
	}
	l.mu.Unlock()
	for _, conn := range slow {
		l.shed.Add(1)
		conn.Close()
	}
}

// UnderTLS returns the connection that a TLS connection runs on, and any other as it is.
func UnderTLS(conn net.Conn) net.Conn {
	if encrypted, is := conn.(*tls.Conn); is {
		return encrypted.NetConn()
	}
	return conn
}
