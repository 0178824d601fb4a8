// Package server wires the whole program together, so that a command and a test start the same thing.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/acme"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/ingress/hooks"
	"github.com/hookwell/hookwell/ingress/metrics"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
	"github.com/hookwell/hookwell/runtime/delivery"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
	"github.com/hookwell/hookwell/runtime/hostcall"
)

// cacheDir, in the data directory, holds compiled modules. It can be deleted while no server runs.
const cacheDir = "cache"

// Server is a running Hookwell.
type Server struct {
	Store       *eventstore.Store
	Projections *projections.Set
	Deliveries  *delivery.Service
	Control     *control.Control
	Metrics     *metrics.Metrics
	// Sandbox is nil when exports run elsewhere.
	Sandbox *sandbox.Sandbox
	// Fleet is nil unless exports run on workers.
	Fleet *fleet.Fleet

	Origin      domain.Origin
	IngressAddr net.Addr
	AdminURL    string
	// AdminOrigin is where browsers reach the pages.
	AdminOrigin domain.Origin
	Operator    *domain.Account
	// Local reaches the API as the operator.
	Local *api.Client

	config   Config
	executor executor.Executor
	calls    *hostcall.Calls
	hooks    *hooks.Server
	ingress  hooks.Listener
	// acme is nil, and has no names, unless the Config asks for it.
	acme      *acme.Manager
	acmeNames []string

	failed chan error
	// closers undo the steps of Start, and are called last first.
	closers []func(context.Context) error
	closing sync.Once
}

// Start returns a server that is ready: its log is recovered, its backlog resumed and its listeners open.
func Start(ctx context.Context, config Config) (*Server, error) {
	acmeNames, err := config.PlanACME()
	if err != nil {
		return nil, err
	}
	config.fillDefaults()
	if err := config.CheckAdminExposure(); err != nil {
		return nil, err
	}
	s := &Server{config: config, acmeNames: acmeNames, failed: make(chan error, 1)}
	for _, step := range []func(context.Context) error{
		s.openStore, s.openACME, s.startExecutor, s.startIngress, s.startExpiring, s.startLoggingFailures,
		s.admitWorkers, s.startAdmin, s.startACME, s.startLocal,
	} {
		if err := step(ctx); err != nil {
			now, cancel := context.WithCancel(ctx)
			cancel()
			_ = s.Close(now) // the first error is the cause
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) onClose(closer func() error) {
	s.closers = append(s.closers, func(context.Context) error { return closer() })
}

func (s *Server) openStore(ctx context.Context) (err error) {
	if s.Store, err = eventstore.Open(s.config.Store); err != nil {
		return err
	}
	s.onClose(s.Store.Close)
	if s.Projections, err = projections.Start(ctx, s.Store, s.config.Logger); err != nil {
		return err
	}
	s.closers = append(s.closers, func(ctx context.Context) error {
		_ = s.Projections.CatchUp(ctx) // only spares the next start the work
		return s.Projections.Close()
	})
	return control.UpgradeApprovals(ctx, s.Projections)
}

func (s *Server) startExecutor(context.Context) (err error) {
	s.calls = hostcall.New(s.Store)
	s.onClose(func() error {
		s.calls.Close()
		return nil
	})
	if s.config.NATS.URL != "" {
		return s.startFleet()
	}
	if s.config.Executor != nil {
		s.executor = s.config.Executor(s.Store.Modules)
		return nil
	}
	s.Sandbox, err = sandbox.Start(sandbox.Config{
		Modules: s.Store.Modules, CacheDir: cmp.Or(s.config.CacheDir, filepath.Join(s.config.Store.Dir, cacheDir)),
		MemoryBudget: s.config.MemoryBudget, Logger: s.config.Logger,
	})
	if err != nil {
		return err
	}
	s.executor = s.Sandbox
	s.onClose(s.Sandbox.Close)
	return nil
}

func (s *Server) startIngress(ctx context.Context) error {
	plain, err := hooks.Listen(s.config.Socket, s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	listener, err := s.withTLS(plain, s.config.TLS)
	if err != nil {
		return err
	}
	s.onClose(func() error {
		listener.Close() // ingress has, unless the start failed
		return nil
	})
	s.ingress, s.IngressAddr = plain, listener.Addr()
	origin := s.config.Origin
	if origin == "" {
		origin = s.config.TLS.scheme() + reachable(s.IngressAddr)
	}
	if s.Origin, err = domain.ParseOrigin(origin); err != nil {
		return err
	}
	hub, err := github.New(s.config.GitHub)
	if err != nil {
		return err
	}
	s.Deliveries, err = delivery.Start(delivery.Config{
		Store: s.Store, Projections: s.Projections, Executor: s.executor, Calls: s.calls,
		HoldJobs: s.config.HoldJobs, FollowUpLimits: s.config.FollowUpLimits,
		Engine: &delivery.Engine{Hash: jsengine.SHA256, Modules: s.Store.Modules, Load: func(ctx context.Context) ([]byte, error) {
			return jsengine.Load(ctx, s.config.JSEngine)
		}},
		RunTimeout: s.config.RunTimeout, MaxBacklog: s.config.MaxBacklog, MaxCallers: hooks.MaxCallers(), Logger: s.config.Logger,
	})
	if err != nil {
		return err
	}
	s.onClose(s.Deliveries.Close)
	if err := s.startMetrics(); err != nil {
		return err
	}
	s.watchListener("ingress", plain.Listener)
	s.hooks = hooks.New(hooks.Config{
		Store: s.Store, Catalog: s.Projections.Catalog, Deliveries: s.Deliveries, Origin: s.Origin, Answered: s.Metrics.Answered, Logger: s.config.Logger,
		KeepSecret: func(mint *domain.Mint, value []byte) error { return s.Control.Secrets.KeepOwn(mint, value) },
	})
	s.onClose(s.hooks.Close)
	s.Control = control.New(control.Config{
		Store: s.Store, Projections: s.Projections, Deliveries: s.Deliveries, Executor: s.executor, Calls: s.calls,
		Origin: s.Origin, Ingress: s.hooks.Transport(), JSEngine: s.config.JSEngine, GitHub: hub, RunTimeout: s.config.RunTimeout,
		Seed: s.config.Seed, Fleet: s.Fleet, AdminOrigin: func() string { return s.AdminOrigin.String() },
	})
	if s.Operator, err = s.Control.Users.EnsureOperator(ctx, s.config.User); err != nil {
		return err
	}
	go func() { s.fail(s.hooks.Serve(listener)) }()
	stopCatchingUp := s.Control.CatchUp.Start(s.config.Logger)
	s.onClose(func() error {
		stopCatchingUp()
		return nil
	})
	return nil
}

// reachable returns an address at which this machine reaches a listener.
func reachable(addr net.Addr) string {
	if tcp := addr.(*net.TCPAddr); tcp.IP.IsUnspecified() {
		return fmt.Sprintf("localhost:%d", tcp.Port)
	}
	return addr.String()
}

func (s *Server) fail(err error) {
	select {
	case s.failed <- errors.Join(errors.New("a listener has stopped"), err):
	default:
	}
}

// Failed delivers an error if a listener stops before Close.
func (s *Server) Failed() <-chan error { return s.failed }

// Close drains the server and closes it. When ctx ends, the runs that are left are abandoned, to go again
// after the next start.
func (s *Server) Close(ctx context.Context) (err error) {
	s.closing.Do(func() {
		if s.Deliveries != nil {
			// The listeners stay open while the runs end: deliveries are stored, and callers get their results.
			s.Deliveries.Drain(ctx)
			s.ingress.Drain(ctx)
		}
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer(ctx))
		}
	})
	return err
}
