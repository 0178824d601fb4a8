package server_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor"
)

var proxyCall = flag.Duration("proxy-call", time.Second, "the length of the sync call through nginx; try 88s")

// startNginx runs a recipe in front of a server, with its files in dir. The client reaches nginx whatever a URL's host.
func startNginx(t *testing.T, recipe, dir string, s *servertest.Server) *http.Client {
	nginx := testkit.Need(t, "nginx")
	_, client := issueCertificate(t, dir)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	address := free.Addr().String()
	free.Close()
	recipe = strings.NewReplacer("listen 443", "listen "+address, "127.0.0.1:8787", s.IngressAddr.String(),
		"http://127.0.0.1:8788", s.AdminURL, "/etc/ssl/hookwell", dir, "/var/log/nginx", dir).Replace(recipe)
	// The logs that a distribution sets up, which the recipe has to keep URLs out of.
	config := "daemon off; master_process off; pid nginx.pid; error_log error.log info; events {} http { access_log access.log;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path temp;\n"
	}
	testkit.OK(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config+recipe+"}"), 0o600))
	process := exec.Command(nginx, "-p", dir, "-e", "error.log", "-c", "nginx.conf")
	process.Stderr = os.Stderr
	testkit.OK(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Signal(syscall.SIGTERM)
		_ = process.Wait()
	})
	client.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", address) }
	testkit.Eventually(t, "nginx serves", func() bool {
		return strings.HasPrefix(answerOf(client.Get("https://example.com/hooks/healthz")), "200")
	})
	return client
}

func TestTheNginxRecipeInTheDocs(t *testing.T) {
	docs, err := os.ReadFile(testkit.Path("docs", "operations.md"))
	testkit.OK(t, err)
	_, recipe, _ := strings.Cut(string(docs), "```nginx\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	if patience, err := time.ParseDuration(regexp.MustCompile(`proxy_read_timeout (\w+);`).FindStringSubmatch(recipe)[1]); err != nil || patience <= executor.DefaultTimeout {
		t.Errorf("nginx would wait only %v for a run: %v", patience, err)
	}
	s := servertest.Start(t, func(c *server.Config) {
		c.Origin, c.AdminOrigin = "https://example.com/hooks", "https://hookwell.example.com"
	})
	hook, dir := s.NewHook(`"responseMode": "sync"`), t.TempDir()
	client := startNginx(t, recipe, dir, s)
	expect := func(want, url string, size int) {
		t.Helper()
		if got := answerOf(client.Post(url, "text/plain", strings.NewReader(strings.Repeat("x", size)))); !strings.HasPrefix(got, want) {
			t.Errorf("%d bytes to %s got %.200s, not %s", size, url, got, want)
		}
	}
	expect("200 7", hook.URL+"?do=return&with=7", 1<<20)
	expect("200 7", strings.Replace(hook.URL, "@", "%40", 1)+"?do=return&with=7", 0)
	expect(`200 {"start"`, fmt.Sprintf("%s?do=sleep&with=%d", hook.URL, proxyCall.Milliseconds()), 2)
	expect(`413 {"ok":false`, hook.URL, 1<<20+1)
	expect("413", hook.URL, 3<<20)
	expect("40", strings.Replace(hook.URL, "/hooks/", "/hoks/", 1), 2)

	backup, err := http.NewRequest(http.MethodPost, "https://hookwell.example.com"+api.Prefix+api.Backup.Name(), nil)
	testkit.OK(t, err)
	(&api.Client{Token: servertest.Do(s, api.CreateToken, control.NewToken{}).Token}).Authorize(backup)
	response, err := client.Do(backup)
	testkit.OK(t, err)
	defer response.Body.Close()
	if size, err := io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK || size == 0 || err != nil {
		t.Errorf("a backup through nginx got %s and %d bytes: %v", response.Status, size, err)
	}
	if got := answerOf(client.Get("https://hookwell.example.com/metrics")); !strings.HasPrefix(got, "404") {
		t.Errorf("metrics are public: %.100s", got)
	}
	s.Stop()
	expect("502", hook.URL, 2)

	var logs []byte
	testkit.Eventually(t, "nginx has logged the last request", func() bool {
		logs = nil
		for _, name := range []string{"hookwell.log", "access.log", "error.log"} {
			text, _ := os.ReadFile(filepath.Join(dir, name)) // it may never have been made
			logs = append(logs, text...)
		}
		return bytes.Contains(logs, []byte("POST 502"))
	})
	if bytes.Contains(logs, []byte(path.Base(hook.URL))) {
		t.Errorf("the URL's secret is in nginx's logs:\n%s", logs)
	}
}
