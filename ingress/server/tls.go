package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"
)

// rereadAfter is how long a certificate is served before its files are read again.
const rereadAfter = 10 * time.Second

// TLSFiles name a PEM certificate chain and its key. The zero value means no TLS.
type TLSFiles struct {
	Cert, Key string
	// byACME, which PlanACME sets, takes the place of the files.
	byACME bool
}

func (f TLSFiles) scheme() string {
	if f == (TLSFiles{}) {
		return "http://"
	}
	return "https://"
}

// certificate follows a pair of files through their renewals.
type certificate struct {
	files  TLSFiles
	now    func() time.Time
	logger *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
}

func (c *certificate) reread() error {
	c.read = c.now()
	pair, err := tls.LoadX509KeyPair(c.files.Cert, c.files.Key)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", c.files.Cert, c.files.Key, err)
	}
	if c.current == nil || !pair.Leaf.Equal(c.current.Leaf) {
		c.logger.Info("serving a certificate", "file", c.files.Cert, "expires", pair.Leaf.NotAfter)
	}
	c.current = &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.now().Sub(c.read).Abs() >= rereadAfter {
		// A renewal writes two files, and this may fall between them.
		if err := c.reread(); err != nil {
			c.logger.Warn("the previous certificate stays in use", "error", err)
		}
	}
	return c.current, nil
}

// withTLS puts TLS on a listener if there are files for it, or it has ACME's certificates. It closes the listener if it fails.
func (s *Server) withTLS(listener net.Listener, files TLSFiles) (net.Listener, error) {
	if files.byACME {
		return tls.NewListener(listener, s.acme.TLS()), nil
	}
	if files == (TLSFiles{}) {
		return listener, nil
	}
	c := &certificate{files: files, now: s.Store.Now, logger: s.config.Logger}
	if err := c.reread(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: c.get, NextProtos: []string{"http/1.1"}}), nil
}

// CheckAdminExposure refuses an admin listener whose tokens and passwords would cross a network in the clear.
func (c Config) CheckAdminExposure() error {
	c.fillDefaults()
	if c.AdminTLS != (TLSFiles{}) || c.BehindProxy {
		return nil
	}
	address, err := net.ResolveTCPAddr("tcp", c.AdminListen)
	if err != nil {
		return fmt.Errorf("--admin-listen: %w", err)
	}
	if !address.IP.IsLoopback() {
		return fmt.Errorf("--admin-listen %s would send passwords, tokens and URLs over the network unencrypted: "+
			"give --acme, or --tls-cert and --tls-key, or --behind-proxy if a proxy in front does TLS, or listen on 127.0.0.1", c.AdminListen)
	}
	return nil
}
