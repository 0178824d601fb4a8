package control

import (
	"context"
	"net/http"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/share"
)

// MaxRequestBytes bounds the body of any request of an owner's. Only a publish may have that much.
const MaxRequestBytes = 256 << 20

// A body of up to smallRequestBytes is read at once. Larger ones share requestBytes.
const (
	smallRequestBytes = 64 << 10
	requestBytes      = 2 * MaxRequestBytes
)

// Requests shares one listener's connections, and the memory for their bodies, between accounts.
type Requests struct{ connections, bodies *share.Pool }

// NewRequests is for a listener that holds so many connections. accounts says how many the server has.
func NewRequests(connections int, accounts func() int) *Requests {
	return &Requests{share.NewPool(connections, accounts), share.NewPool(requestBytes, accounts)}
}

var errTooManyRequests = domain.Errorf(domain.CodeUnavailable,
	"the account has its share of requests under way: try again when one has ended")

// Admit counts a request against its caller's share until it ends. Nothing may have been read of its body.
func (q *Requests) Admit(r *http.Request, caller Caller) error {
	ctx, account := r.Context(), caller.Account.ID
	if !q.connections.TryTake(account, 1) {
		return errTooManyRequests
	}
	context.AfterFunc(ctx, func() { q.connections.Give(account, 1) })
	size := int(min(r.ContentLength, MaxRequestBytes))
	if size < 0 {
		size = MaxRequestBytes
	}
	if size <= smallRequestBytes {
		return nil
	}
	err := q.bodies.Take(ctx, account, size)
	if err == nil {
		context.AfterFunc(ctx, func() { q.bodies.Give(account, size) })
	}
	return err
}
