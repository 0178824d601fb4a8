package hooks

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/hookwell/hookwell/eventstore/openfiles"
	"github.com/hookwell/hookwell/ingress/gate"
)

// The most that is read and thrown away, after an answer, so that the sender gets to read it.
const (
	lingerTime  = 5 * time.Second
	lingerBytes = 128 << 20
)

// Listen returns a listener for Serve, on a socket if one is given and otherwise on an address. TLS goes on top of it.
func Listen(socket *net.TCPListener, address string) (Listener, error) {
	listener, err := gate.Listen(socket, address, openfiles.Divide().Ingress)
	return Listener{listener}, err
}

// Listener is a gate whose connections can linger.
type Listener struct{ *gate.Listener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.AcceptConn()
	if err != nil {
		return nil, err
	}
	return &lingeringConn{Conn: conn}, nil
}

// lingeringConn avoids closing a socket with unread input, which resets it and can discard the answer.
type lingeringConn struct {
	*gate.Conn
	unread atomic.Bool
	// timedOut says that the last read did. Some of fasthttp's errors hide that.
	timedOut atomic.Bool
}

func (c *lingeringConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.timedOut.Store(errors.Is(err, os.ErrDeadlineExceeded))
	return n, err
}

func (c *lingeringConn) Close() error {
	if c.unread.Swap(false) && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, c.Conn, lingerBytes) // however it ends, the wait is over
	}
	return c.Conn.Close()
}

// closeGently ends the connection after the answer to a request that has not been read to its end.
func closeGently(c *fiber.Ctx) {
	c.Context().SetConnectionClose()
	if conn := connOf(c); conn != nil {
		conn.unread.Store(true)
	}
}

// connOf returns a request's connection, or nil if it did not come through Listen.
func connOf(c *fiber.Ctx) *lingeringConn {
	conn, _ := gate.UnderTLS(c.Context().Conn()).(*lingeringConn)
	return conn
}
