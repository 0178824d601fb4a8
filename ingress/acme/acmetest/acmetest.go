// Package acmetest runs Let's Encrypt's test authority, Pebble, on loopback. It validates for real, against a DNS
// server of its own in which every name is 127.0.0.1.
package acmetest

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"
	"github.com/miekg/dns"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/acme"
)

// Authority is a running Pebble.
type Authority struct {
	// Config points a server at it.
	Config acme.Config
	// Roots verify the certificates that it issues.
	Roots *x509.CertPool
	// Down makes it answer 503.
	Down atomic.Bool
}

// Start starts an authority that checks names at a port of 127.0.0.1, and whose certificates last for a lifetime.
func Start(t *testing.T, port int, lifetime time.Duration) *Authority {
	// Pebble would otherwise wait at random, refuse some nonces, and now and then skip a renewal's challenge.
	t.Setenv("PEBBLE_VA_NOSLEEP", "1")
	t.Setenv("PEBBLE_WFE_NONCEREJECT", "0")
	t.Setenv("PEBBLE_AUTHZREUSE", "0")
	t.Setenv("PEBBLE_VA_ALWAYS_VALID", "0")
	logger, store := log.New(io.Discard, "", 0), db.NewMemoryStore()
	issuer := ca.New(logger, store, "", "ecdsa", 0, 1, map[string]ca.Profile{"default": {ValidityPeriod: uint64(lifetime.Seconds())}})
	validator := va.New(logger, port, port, true, startDNS(t), store)
	front := wfe.New(logger, store, validator, issuer, []string{"pebble.test"}, true, false, 1, 1)
	a, handler := &Authority{Roots: x509.NewCertPool()}, front.Handler()
	a.Roots.AddCert(issuer.GetRootCert(0).Cert)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.Down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	a.Config = acme.Config{
		Email: "operator@example.com", Directory: server.URL + wfe.DirectoryPath, RootsFile: filepath.Join(t.TempDir(), "roots.pem"),
	}
	own := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	testkit.OK(t, os.WriteFile(a.Config.RootsFile, own, 0o600))
	return a
}

func startDNS(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	server := &dns.Server{Listener: listener, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		if q := query.Question[0]; q.Qtype == dns.TypeA {
			header := dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
			reply.Answer = []dns.RR{&dns.A{Hdr: header, A: net.IPv4(127, 0, 0, 1)}}
		}
		_ = w.WriteMsg(reply) // Pebble reports an answer that it does not get.
	})}
	go func() { _ = server.ActivateAndServe() }() // It ends with its listener.
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}
