package hooks

import (
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"
)

// The most that is read and thrown away, after an answer, so that the sender gets to read it.
const (
	lingerTime  = 5 * time.Second
	lingerBytes = 128 << 20
)

// Listen returns a listener for Serve. TLS goes on top of it.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return lingeringListener{listener.(*net.TCPListener)}, nil
}

type lingeringListener struct{ *net.TCPListener }

func (l lingeringListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &lingeringConn{TCPConn: conn}, nil
}

// lingeringConn avoids closing a socket with unread input, which resets it and can discard the answer.
type lingeringConn struct {
	*net.TCPConn
	unread atomic.Bool
}

func (c *lingeringConn) Close() error {
	if c.unread.Swap(false) && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, c.TCPConn, lingerBytes) // however it ends, the wait is over
	}
	return c.TCPConn.Close()
}

// closeGently ends the connection after the answer to a request that has not been read to its end.
func closeGently(c *fiber.Ctx) {
	c.Context().SetConnectionClose()
	conn := c.Context().Conn()
	if encrypted, is := conn.(*tls.Conn); is {
		conn = encrypted.NetConn()
	}
	if lingering, is := conn.(*lingeringConn); is {
		lingering.unread.Store(true)
	}
}
