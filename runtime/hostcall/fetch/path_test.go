package fetch

import (
	"bufio"
	"fmt"
	"net"
	"net/textproto"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

// rawServer answers with the request's target and Accept header, and redirects to a query that begins "to=".
// net/http's own server would refuse some of the targets.
func rawServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request := textproto.NewReader(bufio.NewReader(conn))
			line, _ := request.ReadLine()
			header, _ := request.ReadMIMEHeader()
			target, status := strings.Fields(line)[1], "200 OK"
			if _, location, moved := strings.Cut(target, "?to="); moved {
				status = "302 Found\r\nLocation: " + location
			}
			fmt.Fprintf(conn, "HTTP/1.1 %s\r\nConnection: close\r\n\r\n%s %s", status, target, header.Get("Accept"))
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAPathIsSentAsItIsSpelt(t *testing.T) {
	host := rawServer(t)
	s := session(t, &grants{hosts: []string{host}})
	for path, want := range map[string]string{
		"/a^b/c%2Fd":           "/a^b/c%2Fd",
		"/50%/x?a=%&b=|#c%":    "/50%/x?a=%&b=|",
		"/%7e/[a]|b/%e9":       "/%7e/[a]|b/%e9",
		"/a b/é/{c}":           "/a%20b/%C3%A9/%7Bc%7D",
		"//a/b":                "//a/b",
		"/a%2Fb/^/c?to=../50%": "/a%2Fb/50%",
		"/a?to=/b^/c%2Fd":      "/b^/c%2Fd",
	} {
		response := must(t, s, Request{URL: "http://" + host + path})
		if string(response.Body) != want+" */*" || response.URL != "http://"+host+want {
			t.Errorf("%s was sent as %s, and is reported as %s", path, response.Body, response.URL)
		}
	}
	own := must(t, s, Request{URL: "http://" + host, Headers: [][2]string{{"accept", "text/csv"}}})
	if string(own.Body) != "/ text/csv" {
		t.Errorf("the server got %s", own.Body)
	}
}
