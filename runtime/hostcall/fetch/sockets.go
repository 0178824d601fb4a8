package fetch

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain/share"
	"github.com/hookwell/hookwell/runtime/executor"
)

// idleCheck is how often a dial that waits for a descriptor has idle connections closed.
const idleCheck = 20 * time.Millisecond

// sockets keeps fetches within their part of the process's file descriptors.
//
// There are as many slots for fetches in flight as descriptors, and accounts share the slots. So when a dial finds no
// descriptor, some connection is idle or no longer wanted, and closing those makes room.
type sockets struct {
	slots *share.Pool
	open  chan struct{} // has an element for each connection, idle or not
}

func newSockets(limit int, accounts func() int) sockets {
	return sockets{share.NewPool(limit, accounts), make(chan struct{}, limit)}
}

// takeSlot waits until an account may have one more fetch in flight. The wait is not its run's time.
func (s sockets) takeSlot(ctx context.Context, account string) error {
	if s.slots.TryTake(account, 1) {
		return nil
	}
	executor.SetWaiting(ctx, true)
	defer executor.SetWaiting(ctx, false)
	return s.slots.Take(ctx, account, 1)
}

func (s sockets) dial(
	ctx context.Context, dialer *net.Dialer, network, address string, closeIdle func(),
) (net.Conn, error) {
	if err := s.takeDescriptor(ctx, closeIdle); err != nil {
		return nil, err
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		<-s.open
		return nil, err
	}
	return &countedConn{conn, sync.OnceFunc(func() { <-s.open })}, nil
}

func (s sockets) takeDescriptor(ctx context.Context, closeIdle func()) error {
	select {
	case s.open <- struct{}{}:
		return nil
	default:
	}
	for {
		closeIdle()
		select {
		case s.open <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(idleCheck):
		}
	}
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
