package gate_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/gate"
)

// serve holds two connections. A request to /work is answered once release is closed.
func serve(t *testing.T) (listener *gate.Listener, working <-chan bool, release chan struct{}) {
	listener, err := gate.Listen(nil, "127.0.0.1:0", 2)
	testkit.OK(t, err)
	began, release := make(chan bool, 2), make(chan struct{})
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/work" {
			began <- true
			<-release
		}
	})}
	gate.Protect(server)
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { server.Close() })
	return listener, began, release
}

func send(t *testing.T, listener net.Listener, request string) net.Conn {
	conn, err := net.Dial("tcp", listener.Addr().String())
	testkit.OK(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	testkit.OK(t, err)
	return conn
}

func answered(conn net.Conn, within time.Duration) bool {
	_ = conn.SetReadDeadline(time.Now().Add(within)) // a closed connection fails the read too
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.Contains(line, "200 OK")
}

const (
	get  = "GET / HTTP/1.1\r\nHost: h\r\n\r\n"
	long = 30 * time.Second
)

func TestADribblerIsShedBeforeANewerIdleConnection(t *testing.T) {
	listener, _, _ := serve(t)
	dribbler := send(t, listener, "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 100\r\n\r\n")
	idle := send(t, listener, get)
	if !answered(idle, long) {
		t.Fatal("no answer")
	}
	time.Sleep(time.Second)
	_, err := io.WriteString(dribbler, "x")
	testkit.OK(t, err)
	time.Sleep(200 * time.Millisecond)
	if !answered(send(t, listener, get), long) {
		t.Fatal("a newcomer got no answer")
	}
	if _, err := io.WriteString(idle, get); err != nil || !answered(idle, long) || listener.Shed() != 1 {
		t.Fatalf("the wrong connection was shed, or %d were", listener.Shed())
	}
}

func TestANewcomerWaitsWhileEveryConnectionIsAtWork(t *testing.T) {
	listener, working, release := serve(t)
	callers := []net.Conn{
		send(t, listener, "GET /work HTTP/1.1\r\nHost: h\r\n\r\n"),
		send(t, listener, "POST /work HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\nx"),
	}
	<-working
	<-working
	newcomer := send(t, listener, get)
	if answered(newcomer, 1500*time.Millisecond) || listener.Shed() != 0 {
		t.Fatal("a connection at work was shed, or the limit was passed")
	}
	close(release)
	for i, conn := range append(callers, newcomer) {
		if !answered(conn, long) {
			t.Errorf("connection %d got no answer", i)
		}
	}
}
