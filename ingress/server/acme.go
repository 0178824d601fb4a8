package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/acme"
)

// acmeDir, in the data directory, holds the ACME account and the certificates. A backup leaves it out.
const acmeDir = "acme"

// challengePort is where a public authority checks a name.
const challengePort = "443"

// PlanACME checks a Config that asks for certificates, and fills in the addresses that its origins imply. It returns
// the names to get certificates for, that of ingress first.
func (c *Config) PlanACME() (names []string, err error) {
	if !c.ACME.On() {
		return nil, nil
	}
	if c.TLS != (TLSFiles{}) {
		return nil, errors.New("give either --acme or --tls-cert")
	}
	origin, err := domain.ParseOrigin(c.Origin)
	if err != nil || !origin.IsHTTPS() {
		return nil, errors.New("--acme needs the name to get a certificate for, as in --origin https://hooks.example.com")
	}
	name, port := origin.NameAndPort()
	if c.ACME.Directory == "" && port != challengePort {
		return nil, fmt.Errorf("--origin cannot have the port %s, since Let's Encrypt checks %s on port 443", port, name)
	}
	c.Listen, names = cmp.Or(c.Listen, ":"+port), []string{name}
	adminName, err := c.planAdminACME(name, port)
	if err != nil {
		return nil, err
	}
	if c.TLS.byACME = true; adminName != "" {
		c.AdminTLS.byACME = true
		names = slices.Compact(append(names, adminName))
	}
	for _, name := range names {
		if err := c.ACME.Check(name); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// planAdminACME returns the name for the admin listener's certificate, or "" if it needs none: it is plain HTTP on
// loopback, or has its own certificate, or a proxy in front.
func (c *Config) planAdminACME(ingressName, ingressPort string) (string, error) {
	if c.AdminTLS != (TLSFiles{}) || c.BehindProxy {
		return "", nil
	}
	if c.AdminOrigin == "" {
		address, err := net.ResolveTCPAddr("tcp", cmp.Or(c.AdminListen, DefaultAdminListen))
		if err != nil || address.IP.IsLoopback() {
			return "", nil //nolint:nilerr // CheckAdminExposure names a bad address.
		}
		c.AdminOrigin = fmt.Sprintf("https://%s:%d", ingressName, address.Port)
	}
	origin, err := domain.ParseAdminOrigin(c.AdminOrigin)
	if err != nil || !origin.IsHTTPS() {
		return "", err
	}
	name, port := origin.NameAndPort()
	if c.AdminListen == "" && port == ingressPort {
		return "", fmt.Errorf("port %s is for senders alone: give --admin-origin a port of its own, as in https://%s:8443, "+
			"or give --listen and --admin-listen an address each", port, name)
	}
	c.AdminListen = cmp.Or(c.AdminListen, ":"+port)
	return name, nil
}

// openACME comes before the listeners, which need its certificates.
func (s *Server) openACME(ctx context.Context) (err error) {
	if !s.config.ACME.On() {
		return nil
	}
	s.acme, err = acme.New(ctx, s.config.ACME, s.acmeNames, filepath.Join(s.config.Store.Dir, acmeDir), s.config.Logger)
	if err == nil {
		s.onClose(s.acme.Close)
	}
	return err
}

// startACME comes after the listeners, which answer its challenges.
func (s *Server) startACME(ctx context.Context) error {
	if s.acme == nil {
		return nil
	}
	alive, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.onClose(func() error {
		cancel()
		return nil
	})
	return s.acme.Start(alive, s.IngressAddr.(*net.TCPAddr))
}
