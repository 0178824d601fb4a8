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
	// MaxPackageBytes bounds the bodies that the fetches of one package hold at once.
	MaxPackageBytes = 128 << 20

	maxPools        = 256
	maxIdlePerPool  = 64
	idleTimeout     = 30 * time.Second
	connectDeadline = 10 * time.Second
)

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

	mu    sync.Mutex
	pools *simplelru.LRU[string, *http.Transport]
	held  map[string]int // bytes of bodies in flight, by package
}

// NewClient returns a Client with no connection yet.
func NewClient() *Client {
	pools, _ := simplelru.NewLRU(maxPools, func(_ string, pool *http.Transport) { pool.CloseIdleConnections() })
	return &Client{pools: pools, held: map[string]int{}}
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

// allowance counts the bytes of one fetch against its package's limit.
type allowance struct {
	client    *Client
	packageID string
	bytes     int
}

func (a *allowance) take(bytes int) error {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	if a.client.held[a.packageID]+bytes > MaxPackageBytes {
		return fmt.Errorf("the package's fetches in flight hold over %d MiB", MaxPackageBytes>>20)
	}
	a.client.held[a.packageID] += bytes
	a.bytes += bytes
	return nil
}

// Write counts what passes through an io.TeeReader.
func (a *allowance) Write(p []byte) (int, error) { return len(p), a.take(len(p)) }

func (a *allowance) release() {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	if a.client.held[a.packageID] -= a.bytes; a.client.held[a.packageID] == 0 {
		delete(a.client.held, a.packageID)
	}
}
