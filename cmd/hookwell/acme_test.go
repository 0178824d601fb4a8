package main

import (
	"crypto/tls"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/acme/acmetest"
)

func TestServeGetsACertificateWithACME(t *testing.T) {
	// The authority must know the port before the server starts, so the socket is passed on as systemd would pass it.
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.OK(t, err)
	defer socket.Close()
	file, err := socket.File()
	testkit.OK(t, err)
	defer file.Close()
	authority := acmetest.Start(t, socket.Addr().(*net.TCPAddr).Port, 24*time.Hour)
	serve := exec.Command("sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec hookwell serve "$@"`, "sh",
		"--data", t.TempDir(), "--admin-listen", "127.0.0.1:0", "--origin", "https://hooks.example.com",
		"--acme", authority.Config.Email, "--acme-directory", authority.Config.Directory, "--acme-roots", authority.Config.RootsFile)
	serve.ExtraFiles, serve.Stderr = append(serve.ExtraFiles, file), t.Output()
	testkit.OK(t, serve.Start())
	defer func() {
		testkit.OK(t, serve.Process.Kill())
		_ = serve.Wait() // It has been killed.
	}()
	testkit.Eventually(t, "the certificate verifies", func() bool {
		trust := &tls.Config{RootCAs: authority.Roots, ServerName: "hooks.example.com"}
		conn, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Second}, "tcp", socket.Addr().String(), trust)
		return err == nil && conn.Close() == nil
	})
}
