// Package fetch makes HTTP requests for guests: only to allowed hosts, with secrets filled in on the way
// out and scrubbed on the way back.
package fetch

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hookwell/hookwell/domain"
)

// The limits of fetching.
const (
	MaxBodyBytes   = 4 << 20 // of a request or a response, the latter after inflating
	MaxHeaderBytes = 64 << 10
	MaxPerRun      = 100
	MaxInFlight    = 8 // of one run; more wait their turn
	MaxRedirects   = 10
	Timeout        = 60 * time.Second
	// MaxPackageBytes bounds the bodies that the fetches of one package have in memory at once. More wait.
	MaxPackageBytes = 128 << 20
	// maxClientBytes does so for all packages, and accounts share it.
	maxClientBytes = 512 << 20
	// ownSockets bounds the connections of a client that the server has for itself.
	ownSockets = 32

	maxPools        = 256
	maxIdlePerPool  = 64
	idleTimeout     = 30 * time.Second
	connectDeadline = 10 * time.Second
)

var errTimeout = fmt.Errorf("no whole answer in %v", Timeout)

// Grants is what the owner has given a package. It is asked at each request, so a change holds at once.
type Grants interface {
	// Name is the package as the owner would write it in a command.
	Name() string
	// Hosts returns the allowed hosts, as domain.ParseHost gives them.
	Hosts() []string
	// Secret returns a secret of the package's account, its revision, and those of its approvals that cover the package.
	Secret(name string) (value []byte, revision uint64, approvals domain.Approvals, exists bool)
}

// Client holds the connections of all packages. No two packages share one.
type Client struct {
	tls      *tls.Config // nil but in tests
	sockets  sockets
	accounts func() int

	mu       sync.Mutex
	pools    *simplelru.LRU[string, *http.Transport]
	inFlight bytesInFlight
}

// NewClient returns a Client for the few fetches that the server makes for itself.
func NewClient() *Client { return NewSharedClient(ownSockets, func() int { return 1 }) }

// NewSharedClient returns a Client that has up to so many connections, idle ones included. accounts says how many
// share them.
func NewSharedClient(connections int, accounts func() int) *Client {
	pools, _ := simplelru.NewLRU(maxPools, func(_ string, pool *http.Transport) { pool.CloseIdleConnections() })
	return &Client{
		sockets: newSockets(connections, accounts), accounts: accounts, pools: pools,
		inFlight: bytesInFlight{byPackage: map[string]int{}, byAccount: map[string]*accountBytes{}},
	}
}

func (c *Client) closeIdle() {
	c.mu.Lock()
	pools := c.pools.Values()
	c.mu.Unlock()
	for _, pool := range pools {
		pool.CloseIdleConnections()
	}
}

// Close closes the idle connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pools.Purge()
}

func (c *Client) pool(packageID string, r route) *http.Transport {
	key := fmt.Sprint(packageID, " ", r)
	c.mu.Lock()
	defer c.mu.Unlock()
	if pool, ok := c.pools.Get(key); ok {
		return pool
	}
	dialer := &net.Dialer{Timeout: connectDeadline, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return r.permits(to)
	}}
	// Proxy stays nil: through a proxy, the address dialled would say nothing of where the request goes.
	pool := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return c.sockets.dial(ctx, dialer, network, address, c.closeIdle)
		},
		TLSClientConfig:        c.tls.Clone(),
		TLSHandshakeTimeout:    connectDeadline,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           maxIdlePerPool,
		MaxIdleConnsPerHost:    maxIdlePerPool,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: MaxHeaderBytes,
		WriteBufferSize:        16 << 10, // so that a typical event goes in one write
	}
	c.pools.Add(key, pool)
	return pool
}
