package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/openfiles"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/gate"
	"github.com/hookwell/hookwell/ingress/mcp"
	"github.com/hookwell/hookwell/ingress/web"
)

const (
	adminHeaderTimeout = 10 * time.Second
	adminIdleTimeout   = 2 * time.Minute
	adminHeaderBytes   = 32 << 10
	// adminBodyTimeout keeps an upload that has stalled from holding its share of memory for good.
	adminBodyTimeout = 15 * time.Minute
)

// adminRoutes is all that the admin listener serves but the pages.
func (s *Server) adminRoutes(identify api.Authenticator, requests *control.Requests) *http.ServeMux {
	authenticate := func(r *http.Request) (control.Caller, error) {
		caller, err := identify(r)
		if err == nil {
			err = requests.Admit(r, caller)
		}
		return caller, err
	}
	mux := http.NewServeMux()
	mux.Handle(mcp.Path, mcp.Handler(s.Control, authenticate, s.config.Logger))
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /metrics", s.Metrics)
	mux.Handle(api.Prefix, api.Handler(s.Control, authenticate, s.config.Logger))
	return mux
}

func (s *Server) newRequests() *control.Requests {
	return control.NewRequests(openfiles.Divide().Admin, s.Store.Accounts)
}

func (s *Server) startAdmin(context.Context) error {
	plain, err := s.listenAdmin("admin", s.config.AdminSocket, s.config.AdminListen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --admin-listen", err)
	}
	listener, err := s.withTLS(plain, s.config.AdminTLS)
	if err != nil {
		return err
	}
	s.AdminURL = s.config.AdminTLS.scheme() + reachable(listener.Addr())
	if s.AdminOrigin, err = domain.ParseAdminOrigin(cmp.Or(s.config.AdminOrigin, s.AdminURL)); err != nil {
		return errors.Join(err, listener.Close())
	}
	requests := s.newRequests()
	closed, endForms := context.WithCancel(context.Background())
	pages, err := web.Handler(web.Config{
		Control: s.Control, Requests: requests, Origin: s.AdminOrigin, BehindProxy: s.config.BehindProxy, Now: s.Store.Now,
		Logger: s.config.Logger, Closed: closed,
	})
	if err != nil {
		endForms()
		return errors.Join(err, listener.Close())
	}
	routes := s.adminRoutes(api.ByToken(s.Control), requests)
	routes.Handle("/", pages)
	s.serveHTTP(listener, routes)
	s.onClose(func() error { endForms(); return nil })
	return nil
}

// startLocal gives commands on this machine a listener of their own, so that they work whatever address,
// name and certificate the admin listener has.
func (s *Server) startLocal(context.Context) error {
	listener, err := s.listenAdmin("local", nil, "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Local = &api.Client{URL: "http://" + listener.Addr().String(), Token: rand.Text() + rand.Text()}
	s.serveHTTP(listener, s.adminRoutes(api.ByLocalToken(s.Control, s.Local.Token, s.Operator.Name), s.newRequests()))
	if s.config.Store.FS != nil {
		return nil // the data directory is not on this machine's disk
	}
	retract, err := api.Announce(s.config.Store.Dir, *s.Local)
	if err == nil {
		s.onClose(retract)
	}
	return err
}

// serveHTTP serves until Close, which cancels the requests under way and waits for them, since they use the store.
func (s *Server) serveHTTP(listener net.Listener, handler http.Handler) {
	var open sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if open.TryRLock() {
				defer open.RUnlock()
				if r.ContentLength != 0 {
					// net/http lifts this at the body's end. It fails only when the client has gone.
					_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(adminBodyTimeout))
				}
				handler.ServeHTTP(w, r)
			} else {
				http.Error(w, "the server is shutting down", http.StatusServiceUnavailable)
			}
		}),
		ReadHeaderTimeout: adminHeaderTimeout,
		IdleTimeout:       adminIdleTimeout,
		ErrorLog:          log.New(httpLog{s.config.Logger}, "", 0),
		MaxHeaderBytes:    adminHeaderBytes,
	}
	gate.Protect(server)
	go func() { s.fail(server.Serve(listener)) }()
	s.onClose(func() error {
		err := server.Close()
		open.Lock()
		return err
	})
}
