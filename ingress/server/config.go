package server

import (
	"cmp"
	"log/slog"
	"net"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/acme"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

// The defaults of a Config.
const (
	DefaultListen      = "127.0.0.1:8787"
	DefaultAdminListen = "127.0.0.1:8788"
	DefaultUser        = "me"
)

// Config describes a server. Only Store.Dir is required.
type Config struct {
	Store eventstore.Options
	// Listen serves ingress alone, and AdminListen everything else.
	Listen, AdminListen string
	// Socket and AdminSocket, if set, are already listening, and take the place of those addresses.
	Socket, AdminSocket *net.TCPListener
	// Origin is where senders reach Listen. The default is its own address.
	Origin string
	// AdminOrigin is where browsers reach AdminListen. The default is its own address.
	AdminOrigin string
	// TLS is for both listeners, unless AdminTLS is set.
	TLS, AdminTLS TLSFiles
	// ACME, if it is on, gets the certificates in place of TLS. The listeners then default to their origins' ports.
	ACME acme.Config
	// BehindProxy allows the admin listener any address without TLS.
	BehindProxy bool
	// User names the first account, on the first start.
	User       string
	RunTimeout time.Duration
	MaxBacklog int
	// MemoryBudget bounds the memory of all guests together, in bytes.
	MemoryBudget int
	// CacheDir keeps compiled modules. The default is in the data directory.
	CacheDir string
	JSEngine string
	GitHub   github.Config
	Logger   *slog.Logger
	// Seed is as in control.Config.
	Seed []byte
	// HoldJobs and FollowUpLimits are as in delivery.Config.
	HoldJobs       bool
	FollowUpLimits domain.FollowUpLimits
	// NATS, if it has a URL, sends every run to the workers there.
	NATS fleet.NATS
	// WorkerPatience is how long a worker may be silent before its runs go to another.
	WorkerPatience time.Duration
	// Executor, if set, supplies what runs exports in place of a sandbox of the server's own.
	Executor func(executor.Modules) executor.Executor
}

func (c *Config) fillDefaults() {
	c.Listen, c.AdminListen = cmp.Or(c.Listen, DefaultListen), cmp.Or(c.AdminListen, DefaultAdminListen)
	if !c.TLS.byACME {
		c.AdminTLS = cmp.Or(c.AdminTLS, c.TLS)
	}
	c.User = cmp.Or(c.User, DefaultUser)
	c.RunTimeout = cmp.Or(c.RunTimeout, executor.DefaultTimeout)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.Store.Logger = c.Logger
}
