package gate

import (
	"context"
	"time"
)

// idleGrace is how long a draining listener keeps a connection on which nothing has been asked. HTTP/1.1 cannot close
// one without a race against the peer's next request, so a busy peer is given the time to make that request, and to be
// told in the answer that the connection ends.
const idleGrace = time.Second

// Drain stops accepting, and returns once every connection has ended, or ctx has. The server must by now be closing
// each connection after its answer. Connections that stay idle are closed here.
func (l *Listener) Drain(ctx context.Context) {
	l.Close()
	for began := l.now(); l.accepting.Load() || l.Open() > 0; {
		select {
		case <-time.After(recheck):
		case <-ctx.Done():
			return
		}
		for _, conn := range l.idleSince(began) {
			conn.Close()
		}
	}
}

// idleSince returns the connections that have been idle for idleGrace, counted from a time at the earliest.
func (l *Listener) idleSince(earliest int64) (idle []*Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		waitsForRequest := conn.reading.Load() && !conn.asked.Load()
		if waitsForRequest && l.now()-max(earliest, conn.since.Load()) > int64(idleGrace) {
			idle = append(idle, conn)
		}
	}
	return idle
}
