package server

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"

	"github.com/hookwell/hookwell/eventstore/openfiles"
	"github.com/hookwell/hookwell/ingress/gate"
	"github.com/hookwell/hookwell/ingress/metrics"
)

func (s *Server) startMetrics() (err error) {
	if s.Metrics, err = metrics.Start(s.Store, s.Projections, s.Deliveries); err == nil && s.Sandbox != nil {
		s.Metrics.Counter("sandbox_restarts_total", "Times that the sandbox process was replaced.", nil, s.Sandbox.Restarts)
	}
	return err
}

func (s *Server) watchListener(name string, listener *gate.Listener) {
	labels := metrics.Labels{"listener": name}
	s.Metrics.Gauge("open_connections", "Connections that a listener holds.", labels, listener.Open)
	s.Metrics.Counter("shed_connections_total", "Slow or idle connections closed to make room.", labels, listener.Shed)
}

// listenAdmin opens a listener for serveHTTP.
func (s *Server) listenAdmin(name string, socket *net.TCPListener, address string) (*gate.Listener, error) {
	listener, err := gate.Listen(socket, address, openfiles.Divide().Admin)
	if err == nil {
		s.watchListener(name, listener)
	}
	return listener, err
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if s.Deliveries.Draining() {
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, `{"ok":false}`)
		return
	}
	_, _ = io.WriteString(w, `{"ok":true}`)
}

// httpLog takes net/http's complaints. Anyone can cause a failed handshake, so those are only for debugging.
type httpLog struct{ *slog.Logger }

func (l httpLog) Write(line []byte) (int, error) {
	level := slog.LevelWarn
	if bytes.Contains(line, []byte("TLS handshake error")) {
		level = slog.LevelDebug
	}
	l.Log(context.Background(), level, string(bytes.TrimSpace(line)))
	return len(line), nil
}
