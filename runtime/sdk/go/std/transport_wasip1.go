package std

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"

	"github.com/hookwell/hookwell/runtime/sdk/go/internal/bridge"
)

// Libraries clone DefaultTransport and assert its type, so it stays what it is. It hands its requests straight to the
// host. A clone keeps only its way to dial, and so writes each to a pipe, which is slower.
func init() {
	transport := http.DefaultTransport.(*http.Transport)
	transport.Proxy, transport.DialContext, transport.DialTLSContext = nil, dialer("http"), dialer("https")
	transport.ForceAttemptHTTP2 = false // It would claim https.
	transport.RegisterProtocol("http", direct{transport})
	transport.RegisterProtocol("https", direct{transport})
	net.DefaultResolver.PreferGo = true
	net.DefaultResolver.Dial = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("an export has no sockets: give the client http.DefaultTransport, or a clone of it")
	}
	bridge.Warm = func() { rehearse(direct{transport}) }
}

// direct turns a request into a fetch, with no connection.
type direct struct{ transport *http.Transport }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	watchesConnection := httptrace.ContextClientTrace(request.Context()) != nil || d.transport.ResponseHeaderTimeout > 0
	cancelsOnlyByChannel := request.Cancel != nil && request.Context().Done() == nil //nolint:staticcheck // Old clients do.
	if watchesConnection || cancelsOnlyByChannel || request.URL.Host == "" {
		return nil, http.ErrSkipAltProtocol
	}
	return fetch(request, request.URL.Scheme+"://"+request.URL.Host+request.URL.RequestURI())
}

// rehearse makes a request that no host sees, so that net/http builds its tables before the snapshot.
func rehearse(transport direct) {
	bridge.Call = func(<-chan struct{}, string, []byte, []byte) (meta, body []byte, err error) {
		return []byte(`{"status":200,"headers":[["content-type","text/plain"]]}`), []byte("."), nil
	}
	defer func() { bridge.Call = nil }()
	client := http.Client{Transport: transport}
	if response, err := client.Post("https://example.invalid/", "text/plain", strings.NewReader(".")); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
}

// connection is a pipe whose other end turns one request into a fetch.
type connection struct {
	net.Conn
	// failure is why the fetch got no answer.
	failure error
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.failure != nil {
		err = c.failure
	}
	return n, err
}

func dialer(scheme string) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		near, far := net.Pipe()
		c := &connection{Conn: near}
		go func() {
			defer far.Close()
			c.failure = serve(far, scheme+"://"+address)
		}()
		return c, nil
	}
}

func serve(conn net.Conn, origin string) error {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return err
	}
	response, err := fetch(request, origin+request.RequestURI)
	if err != nil {
		return err
	}
	response.Close = true
	return response.Write(conn)
}
