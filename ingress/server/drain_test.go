package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestEveryConnectionThatIsOpenAtAStopGetsItsAnswer(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"responseMode": "sync"`)
	request := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\n{}",
		strings.TrimPrefix(hook.URL, s.Origin.String()))
	send := func(conn net.Conn, text string) {
		_, err := io.WriteString(conn, text)
		testkit.OK(t, err)
	}
	answered := func(conn net.Conn, wantClose bool) {
		t.Helper()
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testkit.OK(t, err)
		if _, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK || response.Close != wantClose {
			t.Errorf("got %+v, %v", response, err)
		}
	}
	var keptAlive, halfSent, idle net.Conn
	for _, conn := range []*net.Conn{&keptAlive, &halfSent, &idle} {
		var err error
		*conn, err = net.Dial("tcp", s.IngressAddr.String())
		testkit.OK(t, errors.Join(err, (*conn).SetDeadline(time.Now().Add(time.Minute))))
		defer (*conn).Close()
		send(*conn, request)
		answered(*conn, false)
	}
	send(halfSent, request[:len(request)-1])

	closed := make(chan error)
	go func() { closed <- s.Close(t.Context()) }()
	testkit.Eventually(t, "the listener has closed", func() bool {
		conn, err := net.Dial("tcp", s.IngressAddr.String())
		return err != nil || conn.Close() != nil
	})
	send(keptAlive, request)
	answered(keptAlive, true)
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("an idle connection ended with %v", err)
	}
	send(halfSent, request[len(request)-1:])
	answered(halfSent, true)
	testkit.OK(t, <-closed)
}
