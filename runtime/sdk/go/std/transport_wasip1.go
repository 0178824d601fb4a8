package std

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/hookwell/hookwell/runtime/sdk/go/internal/bridge"
)

// Libraries clone DefaultTransport and assert its type, so it stays what it is, and only its way to dial changes.
func init() {
	transport := http.DefaultTransport.(*http.Transport)
	transport.Proxy, transport.DialContext, transport.DialTLSContext = nil, dialer("http"), dialer("https")
	net.DefaultResolver.PreferGo = true
	net.DefaultResolver.Dial = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("an export has no sockets: give the client http.DefaultTransport, or a clone of it")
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

type fetchArgs struct {
	Method   string      `json:"method"`
	URL      string      `json:"url"`
	Headers  [][2]string `json:"headers"`
	Redirect string      `json:"redirect"`
}

func serve(conn net.Conn, origin string) error {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return err
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	if bridge.Call == nil {
		return errors.New("requests cannot be made while the module starts: make them in the handler")
	}
	// http.Client follows redirects by its own rules. The headers are sorted, so that a rerun makes the same call.
	args := fetchArgs{Method: request.Method, URL: origin + request.RequestURI, Redirect: "manual"}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			args.Headers = append(args.Headers, [2]string{name, value})
		}
	}
	encoded, _ := json.Marshal(args) // Strings always encode.
	meta, body, err := bridge.Call("fetch", encoded, body)
	if err != nil {
		return err
	}
	var answer struct {
		Status  int
		Headers [][2]string
	}
	if err := json.Unmarshal(meta, &answer); err != nil {
		return err
	}
	response := http.Response{
		StatusCode: answer.Status, ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Request: request, Close: true,
		ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}
	for _, header := range answer.Headers {
		response.Header.Add(header[0], header[1])
	}
	if request.Method == http.MethodHead { // Its length is that of the body that was left out.
		_ = json.Unmarshal([]byte(response.Header.Get("Content-Length")), &response.ContentLength)
	}
	return response.Write(conn)
}
