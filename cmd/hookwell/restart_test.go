package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/cmd/internal/launch"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// counter tells a service of each run, since storage changes once however often a delivery runs.
const counter = `import { packageStorage } from 'kody:runtime'
export default async ({ request }) => {
  await fetch(request.json.tell, { method: 'POST', body: request.json.id })
  await packageStorage().set(request.json.id, true)
}`

const signedHooks = `{"name": "@me/counter", "exports": {"./count": "./count.ts"}, "kody": {"webhooks": [
	{"name": "ack", %[1]s}, {"name": "sync", "responseMode": "sync", %[1]s}]}}`

// heldSocket is a parent, such as systemd, that holds the socket for senders through a server's lives.
type heldSocket struct {
	t      *testing.T
	dir    string
	socket *os.File
	server *launch.Server
}

func holdSocket(t *testing.T) *heldSocket {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.OK(t, err)
	defer listener.Close()
	h := &heldSocket{t: t, dir: t.TempDir()}
	h.socket, err = listener.File()
	testkit.OK(t, err)
	h.start()
	t.Cleanup(func() {
		h.server.Stop(syscall.SIGKILL)
		h.socket.Close()
	})
	if h.server.Address != listener.Addr().String() {
		t.Fatalf("the server listens on %s, and was passed %s", h.server.Address, listener.Addr())
	}
	return h
}

func (h *heldSocket) start() {
	cmd := exec.Command("sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec hookwell serve "$@"`, "sh")
	cmd.Dir, cmd.ExtraFiles = h.dir, []*os.File{h.socket}
	var err error
	h.server, err = launch.Serve(cmd, filepath.Join(h.dir, "data"))
	testkit.OK(h.t, err)
}

func (h *heldSocket) run(stdin string, args ...string) string {
	cmd := exec.Command("hookwell", append(args, "--data", filepath.Join(h.dir, "data"))...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("hookwell %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// publish makes the counter live, and returns the URLs of its ack and its sync webhook.
func (h *heldSocket) publish(service string) (urls []string) {
	manifest := fmt.Sprintf(signedHooks, `"export": "./count", "rateLimitPerMinute": 600,
		"verification": {"type": "hmac-sha256", "secretName": "signing", "header": "X-Signature", "encoding": "hex"}`)
	h.run("", "publish", buildtest.Write(h.t, map[string]string{"count.ts": counter, "package.json": manifest}))
	h.run(signingSecret, "secret", "set", "signing")
	h.run("", "package", "allow", "counter", service)
	for _, name := range []string{"ack", "sync"} {
		urls = append(urls, gjson.Get(h.run("", "webhook", "mint", "counter", name, "--json"), "url").Str)
	}
	return urls
}

const signingSecret = "a secret for tests only"

// postSigned sends a delivery once. Its body cannot be read again, so net/http cannot hide a failure by repeating it.
func postSigned(client *http.Client, url, body string) error {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(signingSecret))
	mac.Write([]byte(body))
	request.GetBody = nil
	request.Header.Set("X-Signature", fmt.Sprintf("%x", mac.Sum(nil)))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s", response.Status, answer)
	}
	return err
}

// toldService counts how often it is told each id. It answers the id "slow" when release is closed.
type toldService struct {
	*httptest.Server
	release chan struct{}
	mu      sync.Mutex
	told    map[string]int
}

func startToldService(t *testing.T) *toldService {
	s := &toldService{release: make(chan struct{}), told: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		id, _ := io.ReadAll(r.Body) // A short one fails the count.
		s.mu.Lock()
		s.told[string(id)]++
		s.mu.Unlock()
		if string(id) == "slow" {
			select {
			case <-s.release:
			case <-r.Context().Done():
			}
		}
		time.Sleep(20 * time.Millisecond) // So that most restarts meet runs under way.
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *toldService) body(id string) string { return fmt.Sprintf(`{"tell": %q, "id": %q}`, s.URL, id) }

func (s *toldService) counts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.told)
}

func TestRestartsWithTheSocketHeldRefuseNothingAndRunEachDeliveryOnce(t *testing.T) {
	buildtest.NeedEngine(t)
	service := startToldService(t)
	h := holdSocket(t)
	urls := h.publish(service.Listener.Addr().String())

	var sent atomic.Int64
	var senders sync.WaitGroup
	sending, stop := context.WithCancel(t.Context())
	defer senders.Wait()
	defer stop()
	// Each webhook has a sender that keeps its connection and one that does not. Together they stay within its rate.
	for i := range 4 {
		client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: i >= 2}}
		senders.Go(func() {
			defer client.CloseIdleConnections()
			for ; sending.Err() == nil; time.Sleep(210 * time.Millisecond) {
				if err := postSigned(client, urls[i%2], service.body(fmt.Sprint(sent.Add(1)))); err != nil {
					t.Errorf("sender %d: %v", i, err)
				}
			}
		})
	}
	awaitMore := func() {
		goal := sent.Load() + 8
		testkit.Eventually(t, "more deliveries are sent", func() bool { return sent.Load() >= goal })
	}

	// The first restart meets a long run, and senders are answered for as long as that lasts.
	once := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	testkit.OK(t, postSigned(once, urls[0], service.body("slow")))
	testkit.Eventually(t, "the long run has begun", func() bool { return service.counts()["slow"] == 1 })
	for life := range 10 {
		awaitMore()
		testkit.OK(t, h.server.Cmd.Process.Signal(syscall.SIGTERM))
		if life == 0 {
			awaitMore()
			close(service.release)
		}
		if <-h.server.Ended; !h.server.Cmd.ProcessState.Success() {
			t.Fatalf("the server ended with %s", h.server.Cmd.ProcessState)
		}
		h.start()
	}
	stop()
	senders.Wait()

	testkit.Eventually(t, "nothing is queued", func() bool {
		return !strings.Contains(h.run("", "deliveries", "--outcome", "queued"), "dlv_")
	})
	counts := service.counts()
	delivered := strings.Count(h.run("", "deliveries", "--outcome", "delivered", "--limit", "100000"), "dlv_")
	all := int(sent.Load()) + 1
	if len(counts) != all || delivered != all || slices.Max(slices.Collect(maps.Values(counts))) != 1 {
		t.Errorf("of %d deliveries %d were delivered, and the service was told %v", all, delivered, counts)
	}
}
