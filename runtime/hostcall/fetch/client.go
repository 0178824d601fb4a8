// Package fetch makes HTTP requests for guests: only to allowed hosts, with secrets filled in on the way
// out and scrubbed on the way back.
package fetch

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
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
	// Secret returns a secret of the package's account, and the hosts that it may be sent to.
	Secret(name string) (value []byte, approvedHosts []string, ok bool)
}

// Client holds the connections of all packages. No two packages share one.
type Client struct {
	tls *tls.Config // nil but in tests

	mu       sync.Mutex
	pools    *simplelru.LRU[string, *http.Transport]
	inFlight map[string]*packageBytes // by package
}

// NewClient returns a Client with no connection yet.
func NewClient() *Client {
	pools, _ := simplelru.NewLRU(maxPools, func(_ string, pool *http.Transport) { pool.CloseIdleConnections() })
	return &Client{pools: pools, inFlight: map[string]*packageBytes{}}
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
		DialContext:            dialer.DialContext,
		TLSClientConfig:        c.tls.Clone(),
		TLSHandshakeTimeout:    connectDeadline,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           maxIdlePerPool,
		MaxIdleConnsPerHost:    maxIdlePerPool,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: MaxHeaderBytes,
	}
	c.pools.Add(key, pool)
	return pool
}
