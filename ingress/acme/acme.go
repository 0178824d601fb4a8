// Package acme gets and renews the listeners' certificates, with certmagic. It proves that it has a name by the
// TLS-ALPN-01 challenge, which the listeners themselves answer, so it needs no port of its own.
package acme

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/mail"
	"os"
	"time"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"
)

// Config says which certificate authority to ask. The zero value means that none is asked.
type Config struct {
	// Email is the account's contact.
	Email string
	// Directory is the authority's URL. The default is that of Let's Encrypt.
	Directory string
	// RootsFile has, in PEM, the roots of a private authority's own HTTPS.
	RootsFile string
	// CheckEvery is how often the certificates are looked at for renewal. The default is 10 minutes.
	CheckEvery time.Duration
}

// On reports whether certificates are wanted.
func (c Config) On() bool { return c != Config{} }

// Check refuses what could never get a certificate for a name.
func (c Config) Check(name string) error {
	if address, err := mail.ParseAddress(c.Email); err != nil || address.Address != c.Email {
		return fmt.Errorf("--acme takes your email address, and %q is not one", c.Email)
	}
	if net.ParseIP(name) != nil {
		return fmt.Errorf("--acme needs a name in the DNS, and %s is an address", name)
	}
	if c.Directory == "" && !certmagic.SubjectQualifiesForPublicCert(name) {
		return fmt.Errorf("--acme needs a public name, which %s is not: for a private authority, add --acme-directory", name)
	}
	return nil
}

// Manager holds the certificates of some names.
type Manager struct {
	names  []string
	cache  *certmagic.Cache
	magic  *certmagic.Config
	issuer *certmagic.ACMEIssuer
}

// New returns a manager that keeps its account and certificates in dir. It has those that were saved, and
// asks for nothing until Start.
func New(ctx context.Context, config Config, names []string, dir string, logger *slog.Logger) (*Manager, error) {
	roots, err := readRoots(config.RootsFile)
	if err != nil {
		return nil, err
	}
	m, log := &Manager{names: names}, zap.New(logCore{logger})
	ready := make(chan struct{})
	defer close(ready)
	m.cache = certmagic.NewCache(certmagic.CacheOptions{
		RenewCheckInterval: config.CheckEvery, Logger: log,
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) {
			<-ready
			return m.magic, nil
		},
	})
	m.magic = certmagic.New(m.cache, certmagic.Config{
		Storage: &certmagic.FileStorage{Path: dir}, Logger: log, OCSP: certmagic.OCSPConfig{DisableStapling: true},
		// Some senders name no server, and a health check may name another.
		DefaultServerName: names[0], FallbackServerName: names[0],
		OnEvent: func(_ context.Context, event string, data map[string]any) error {
			if event == "cert_obtained" {
				logger.Info("got a certificate", "name", data["identifier"], "renewal", data["renewal"])
			}
			return nil
		},
	})
	m.issuer = certmagic.NewACMEIssuer(m.magic, certmagic.ACMEIssuer{
		CA: cmp.Or(config.Directory, certmagic.LetsEncryptProductionCA), Email: config.Email, Agreed: true,
		TrustedRoots: roots, DisableHTTPChallenge: true, DisableDistributedSolvers: true, Logger: log,
	})
	m.magic.Issuers = []certmagic.Issuer{m.issuer}
	for _, name := range names {
		_, _ = m.magic.CacheManagedCertificate(ctx, name) // Start deals with one that is missing.
	}
	return m, nil
}

func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--acme-roots: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--acme-roots: %s has no certificate in PEM", path)
	}
	return roots, nil
}

// TLS returns the settings of a listener, which serves the certificates and answers the challenges.
func (m *Manager) TLS() *tls.Config {
	config := m.magic.TLSConfig()
	config.NextProtos = append([]string{"http/1.1"}, config.NextProtos...)
	return config
}

// Start gets and renews the certificates in the background, until ctx ends. A failure is logged and tried again, so an
// authority that is down stops no server.
func (m *Manager) Start(ctx context.Context, listener *net.TCPAddr) error {
	// certmagic listens for a challenge at this address unless something already does.
	m.issuer.ListenHost, m.issuer.AltTLSALPNPort = listener.IP.String(), listener.Port
	// A saved certificate may have fallen due while the server was stopped. A failure has been logged.
	go func() { _ = m.cache.RenewManagedCertificates(ctx) }()
	return m.magic.ManageAsync(ctx, m.names)
}

// Close stops the renewals.
func (m *Manager) Close() error {
	m.cache.Stop()
	return nil
}
