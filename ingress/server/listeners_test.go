package server_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// issueCertificate writes a new certificate into a directory, and returns a client that trusts it alone.
func issueCertificate(t *testing.T, dir string) (server.TLSFiles, *http.Client) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.OK(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"example.com", "*.example.com"}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	files := server.TLSFiles{Cert: filepath.Join(dir, "fullchain.pem"), Key: filepath.Join(dir, "privkey.pem")}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	testkit.OK(t, errors.Join(certErr, keyErr, os.WriteFile(files.Cert, certPEM, 0o600),
		os.WriteFile(files.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600)))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return files, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

// answerOf returns the status and body of an answer, or the error.
func answerOf(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func TestBothListenersServeTLSAndFollowARenewal(t *testing.T) {
	dir := t.TempDir()
	files, client := issueCertificate(t, dir)
	s := servertest.Start(t, func(c *server.Config) { c.TLS = files })
	hook := s.NewHook("")
	check := func(when string) {
		t.Helper()
		s.Advance(time.Minute)
		delivered, healthy := answerOf(client.Post(hook.URL, "", strings.NewReader("{}"))), answerOf(client.Get(s.AdminURL+"/healthz"))
		if !strings.HasPrefix(hook.URL, "https://") || delivered != `202 {"ok":true}` || healthy != `200 {"ok":true}` {
			t.Fatalf("%s: ingress said %s, and admin %s", when, delivered, healthy)
		}
	}
	check("at first")
	if got := answerOf(client.Post(hook.URL, "", strings.NewReader(strings.Repeat("x", 4<<20)))); !strings.HasPrefix(got, "413") {
		t.Errorf("a body that is too large got %s", got)
	}
	testkit.OK(t, os.WriteFile(files.Key, []byte("half written"), 0o600))
	check("in the middle of a renewal")
	_, client = issueCertificate(t, dir)
	check("after a renewal")
}

func TestAnAdminListenerOffLoopbackNeedsTLSOrAProxy(t *testing.T) {
	files := server.TLSFiles{Cert: "cert", Key: "key"}
	for address, exposed := range map[string]bool{"": false, "127.0.0.1:1": false, "[::1]:1": false, "localhost:1": false, ":1": true, "0.0.0.0:1": true, "[::]:1": true, "192.0.2.1:1": true} {
		if err := (server.Config{AdminListen: address}).CheckAdminExposure(); (err != nil) != exposed {
			t.Errorf("%q: %v", address, err)
		}
		for _, config := range []server.Config{{TLS: files}, {AdminTLS: files}, {BehindProxy: true}} {
			config.AdminListen = address
			testkit.OK(t, config.CheckAdminExposure())
		}
	}
}

// holdConnections opens connections that each send the beginning of a request, or nothing, and no more.
func holdConnections(t *testing.T, address string, count int, beginnings ...string) {
	for i := range count {
		conn, err := net.Dial("tcp", address)
		testkit.OK(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, beginnings[i%len(beginnings)])
		testkit.OK(t, err)
	}
}

func TestSlowAndIdleConnectionsCannotUseUpTheServer(t *testing.T) {
	const descriptors = 12_000 // both ends are in this process
	var limit syscall.Rlimit
	if testkit.OK(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)); limit.Cur < descriptors {
		testkit.Lacks(t, "a limit of 12,000 open files")
	}
	s := servertest.Start(t)
	hook := s.NewHook(`"responseMode": "sync"`)
	hook.Post("", "{}") // compiles the export
	target, err := url.Parse(hook.URL)
	testkit.OK(t, err)

	working := make(chan servertest.Response, 1)
	go func() { working <- hook.Post("?do=sleep&with=4000", "{}") }()
	testkit.Eventually(t, "a sync call is running", func() bool { return s.Deliveries.Running() == 1 })
	post := "POST " + target.Path + " HTTP/1.1\r\nHost: h\r\n"
	idle := "GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n"
	holdConnections(t, target.Host, 4600, "", post, idle, post+"Content-Length: 100\r\n\r\nx", idle, "", post, idle,
		post+"Content-Length: 1000000\r\n\r\n"+strings.Repeat("x", 10_000))
	holdConnections(t, strings.TrimPrefix(s.AdminURL, "http://"), 700, "", "GET /", idle, "POST /api/v1/x HTTP/1.1\r\nHost: h\r\nContent-Length: 100\r\n\r\nx")

	// Sooner than the read timeout, which would free the listener anyway.
	fresh := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 25 * time.Second}
	for _, size := range []int{10, 1 << 20} {
		if got := answerOf(fresh.Post(hook.URL+"?do=return&with=7", "", strings.NewReader(strings.Repeat("x", size)))); got != "200 7" {
			t.Errorf("a new sender of %d bytes got %s", size, got)
		}
	}
	if got := <-working; got.Status != http.StatusOK {
		t.Errorf("the sync call got %d", got.Status)
	}
	metrics := scrapeMetrics(t, s)
	for listener, limit := range map[string]float64{"ingress": 4096, "admin": 512} {
		label := fmt.Sprintf("{listener=%q}", listener)
		if open, shed := metrics["hookwell_open_connections"+label], metrics["hookwell_shed_connections_total"+label]; open > limit || shed == 0 {
			t.Errorf("%s holds %v connections, and has shed %v", listener, open, shed)
		}
	}
}
