package gate

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/domain/share"
)

const (
	// bodyMebibytes bounds the large bodies that are held at once, each rounded up to a whole MiB. While others wait
	// their turn, a body has bodyGrace to arrive, and gracePerMebibyte more for each MiB past its first.
	bodyMebibytes    = 256
	bodyGrace        = 3 * time.Second
	gracePerMebibyte = 300 * time.Millisecond
)

// Bodies is the memory for large bodies, of which each account has a share.
type Bodies struct{ mebibytes *share.Pool }

// NewBodies returns the memory of one listener. accounts says how many the server has.
func NewBodies(accounts func() int) Bodies { return Bodies{share.NewPool(bodyMebibytes, accounts)} }

// largeBody is what a connection has of Bodies.
type largeBody struct {
	Bodies
	account string
	size    int // in MiB
	// due is when it should have arrived, on the listener's clock.
	due int64
}

// BeginLargeBody waits until an account has memory for a body of that size. Unless it fails, EndLargeBody must follow.
func (c *Conn) BeginLargeBody(of Bodies, account string, size int) error {
	body := &largeBody{Bodies: of, account: account, size: (size + 1<<20 - 1) >> 20}
	if !of.mebibytes.TryTake(account, body.size) {
		if err := c.queueFor(body); err != nil {
			return err
		}
	}
	body.due = c.listener.now() + int64(bodyGrace+time.Duration(body.size-1)*gracePerMebibyte)
	c.body.Store(body)
	return nil
}

func (c *Conn) queueFor(body *largeBody) error {
	// A connection in this queue can be shed, or the queue could take them all.
	c.reading.Store(true)
	defer c.reading.Store(false)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	taken := make(chan error, 1)
	go func() { taken <- body.mebibytes.Take(ctx, body.account, body.size) }()
	for {
		// An account that waits only for its own share is no reason to hurry the bodies of others.
		starved := !body.mebibytes.Has(body.account)
		c.listener.shedAll(func(other *Conn, now int64) bool {
			held := other.body.Load()
			return held != nil && held.due < now && (starved || held.account == body.account)
		})
		select {
		case err := <-taken:
			return err
		case <-c.closed:
			cancel()
			return <-taken // nil if its turn had just come, and then reading fails
		case <-time.After(grace):
		}
	}
}

// EndLargeBody gives back the memory of the connection's body.
func (c *Conn) EndLargeBody() {
	body := c.body.Swap(nil)
	body.mebibytes.Give(body.account, body.size)
}
