package gate

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

const (
	// watchAfter spares an answer that comes quickly the cost of watching.
	watchAfter = 50 * time.Millisecond
	// maxAhead bounds what is read while watching: the end of a TLS session, or requests that were sent early.
	maxAhead = 16 << 10
)

// UntilHangUp returns a context that ends when the peer closes its side of the connection. Nobody may read from the
// connection until stop has returned, and what arrived meanwhile is then read first.
//
// It reads beneath TLS, where a close is seen whether or not the peer ends its session properly.
func (c *Conn) UntilHangUp() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(watchAfter, func() {
		c.watch(ctx, cancel)
		c.watched <- struct{}{}
	})
	return ctx, func() {
		if cancel(); !timer.Stop() {
			<-c.watched
		}
	}
}

// watch reads ahead until ctx ends. Setting a deadline fails only on a closed connection, which the read finds too.
func (c *Conn) watch(ctx context.Context, hungUp func()) {
	_ = c.SetReadDeadline(time.Time{})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	_, err := io.CopyN(&c.ahead, c.Conn, int64(maxAhead-c.ahead.Len()))
	if !stop() {
		<-interrupted
		_ = c.SetReadDeadline(time.Time{})
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		hungUp()
	}
}
