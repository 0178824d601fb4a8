package gate

import (
	"context"
	"io"
	"net"
	"net/http"
)

type connKey struct{}

// Protect keeps a server's connections from being shed while their handlers work. net/http needs this because
// it goes on reading from a connection meanwhile, to see it close. The server must speak HTTP/1 alone.
func Protect(server *http.Server) {
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, UnderTLS(conn))
	}
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := r.Context().Value(connKey{}).(*Conn)
		conn.working.Store(r.Body == http.NoBody)
		defer conn.working.Store(false)
		if r.Body != http.NoBody {
			// net/http looks at the type of the original's body to decide whether to keep the connection.
			copied := *r
			copied.Body, r = watchedBody{r.Body, conn}, &copied
		}
		next.ServeHTTP(w, r)
	})
}

// watchedBody counts a connection as waiting for its peer until the body has been read.
type watchedBody struct {
	io.ReadCloser
	conn *Conn
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.conn.working.Store(err == io.EOF)
	return n, err
}
