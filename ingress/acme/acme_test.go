package acme_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/acme"
	"github.com/hookwell/hookwell/ingress/acme/acmetest"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// site is a server for hooks.example.com and admin.example.com, and the authority that it asks.
type site struct {
	*servertest.Server
	authority *acmetest.Authority
}

func startSite(t *testing.T, lifetime, checkEvery time.Duration) site {
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.OK(t, err)
	authority := acmetest.Start(t, socket.Addr().(*net.TCPAddr).Port, lifetime)
	s := servertest.Start(t, func(c *server.Config) {
		c.Socket, c.Origin, c.AdminOrigin = socket, "https://hooks.example.com", "https://admin.example.com:8443"
		c.ACME = authority.Config
		c.ACME.CheckEvery = checkEvery
	})
	s.Config.Socket = nil // A restart listens at the same address.
	return site{s, authority}
}

// served returns the certificate with which a name answers a health check, or nil if none verifies.
func (s site) served(name string) *x509.Certificate {
	address := s.IngressAddr.String()
	if strings.HasPrefix(name, "admin.") {
		address = strings.TrimPrefix(s.AdminURL, "https://")
	}
	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.authority.Roots}, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
	response, err := client.Get("https://" + name + "/healthz")
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		s.T.Errorf("%s answered %s", name, response.Status)
	}
	return response.TLS.PeerCertificates[0]
}

// await returns the first certificate of a name that is not the one given.
func (s site) await(name string, not *x509.Certificate) (leaf *x509.Certificate) {
	testkit.Eventually(s.T, name+" has a new certificate", func() bool {
		leaf = s.served(name)
		return leaf != nil && !leaf.Equal(not)
	})
	return leaf
}

func TestCertificatesAreIssuedAndRenewedWhileServing(t *testing.T) {
	// certmagic renews at the latest when five checks are left, so these are due about two seconds after they are issued.
	s := startSite(t, 12*time.Second, 2*time.Second)
	names, first := []string{"hooks.example.com", "admin.example.com"}, map[string]*x509.Certificate{}
	for _, name := range names {
		first[name] = s.await(name, nil)
	}
	for _, name := range names {
		if renewed := s.await(name, first[name]); !renewed.NotAfter.After(first[name].NotAfter) || !slices.Equal(renewed.DNSNames, []string{name}) {
			t.Errorf("%s until %v was followed by %v until %v", name, first[name].NotAfter, renewed.DNSNames, renewed.NotAfter)
		}
		if want := fmt.Sprintf(`msg="got a certificate" name=%s renewal=true`, name); !strings.Contains(s.Log(), want) {
			t.Errorf("the log lacks %s:\n%s", want, s.Log())
		}
	}
}

func TestARestartServesTheSavedCertificateAtOnceWhileTheAuthorityIsDown(t *testing.T) {
	s := startSite(t, 90*24*time.Hour, 0)
	issued := s.await("hooks.example.com", nil)
	s.await("admin.example.com", nil)
	s.authority.Down.Store(true)
	s.Restart()
	if again := s.served("hooks.example.com"); again == nil || !again.Equal(issued) {
		t.Errorf("after a restart the certificate is %v", again)
	}
}

// No server starts here, so no authority is asked.
func TestTheOriginsImplyTheListenersAndTheNames(t *testing.T) {
	const origin = "https://hooks.example.com"
	files := server.TLSFiles{Cert: "cert.pem", Key: "key.pem"}
	for _, c := range []struct {
		config server.Config
		want   string
	}{
		{server.Config{Origin: origin}, "[hooks.example.com] :443  "},
		{server.Config{Origin: "https://Hooks.example.com/in", Listen: ":8787"}, "[hooks.example.com] :8787  "},
		{server.Config{Origin: origin, AdminOrigin: "https://admin.example.com:8443"}, "[hooks.example.com admin.example.com] :443 :8443 "},
		{server.Config{Origin: origin, AdminListen: ":8443"}, "[hooks.example.com] :443 :8443 https://hooks.example.com:8443"},
		{server.Config{Origin: origin, AdminOrigin: "https://admin.example.com", BehindProxy: true}, "[hooks.example.com] :443  "},
		{server.Config{Origin: origin, AdminOrigin: "https://admin.example.com", AdminTLS: files}, "[hooks.example.com] :443  "},
		{server.Config{Origin: origin, AdminOrigin: "https://admin.example.com"}, "port 443 is for senders alone"},
		{server.Config{}, "--acme needs the name"},
		{server.Config{Origin: "http://hooks.example.com"}, "--acme needs the name"},
		{server.Config{Origin: origin + ":8443"}, "--origin cannot have the port 8443"},
		{server.Config{Origin: "https://localhost"}, "--acme needs a public name"},
		{server.Config{Origin: "https://192.0.2.1"}, "--acme needs a name in the DNS"},
		{server.Config{Origin: origin, TLS: files}, "give either --acme or --tls-cert"},
		{server.Config{Origin: origin, ACME: acme.Config{Email: "me"}}, `--acme takes your email address, and "me"`},
	} {
		if !c.config.ACME.On() {
			c.config.ACME.Email = "operator@example.com"
		}
		names, err := c.config.PlanACME()
		got := fmt.Sprint(names, " ", c.config.Listen, " ", c.config.AdminListen, " ", c.config.AdminOrigin)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, and not %q", got, c.want)
		}
	}
}
