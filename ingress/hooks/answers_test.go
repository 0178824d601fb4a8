package hooks_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func send(t *testing.T, method, url string, body io.Reader, headers ...string) servertest.Response {
	t.Helper()
	got, err := servertest.Send(method, url, body, headers...)
	testkit.OK(t, err)
	return got
}

func TestAckIsAnsweredAndThenRun(t *testing.T) {
	hook := servertest.Start(t).NewHook("")
	got := hook.Post("", "{}")
	if wantStatus(t, got, 202); got.Body != `{"ok":true}` {
		t.Fatal(got.Body)
	}
	wantStatus(t, hook.Post(do("fail", ""), ""), 202)
	if first := wantHistory(t, hook, "delivered", "failed:nonzero_exit")[1]; *first.HTTPStatus != 202 || first.PayloadBytes != 2 {
		t.Fatalf("got %+v", first)
	}
}

func TestSyncAnswersWithTheResultOrNoDetail(t *testing.T) {
	hook := servertest.Start(t).NewHook(sync600)
	if got := hook.Post(do("return", `{"a":1}`), ""); got.Status != 200 || got.Body != `{"a":1}` || got.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("got %+v", got)
	}
	if got := hook.Post(do("log", "x"), ""); got.Body != "null" {
		t.Fatalf("no output gave %q", got.Body)
	}
	failed := hook.Post(do("fail", "private detail"), "")
	if wantRefusal(t, failed, 502, "invocation_failed"); strings.Contains(failed.Body, "private") {
		t.Fatal(failed.Body)
	}
	wantRefusal(t, hook.Post(do("return", "not json"), ""), 502, "invocation_failed")
	rows := wantHistory(t, hook, "delivered", "delivered", "failed:nonzero_exit", "failed:invalid_result")
	if *rows[0].HTTPStatus != 502 || *rows[3].HTTPStatus != 200 {
		t.Fatalf("statuses are %d and %d", *rows[0].HTTPStatus, *rows[3].HTTPStatus)
	}
}

func TestEveryURLThatDoesNotWorkGetsTheSame404AndWritesNothing(t *testing.T) {
	s := servertest.Start(t)
	s.Publish(servertest.Probe(t, "p", `"name": "live"`, `"name": "off"`, `"name": "gone"`, `"name": "unminted"`))
	live, off, gone := s.Mint("p", "live"), s.Mint("p", "off"), s.Mint("p", "gone")
	servertest.Do(s, api.DisableWebhook, off.WebhookRef)
	s.Publish(servertest.Probe(t, "p", `"name": "live"`, `"name": "off"`, `"name": "unminted"`))

	before, first := s.Store.Log.Durable(), ""
	for _, target := range []string{
		off.URL, gone.URL, live.URL + "x", live.URL[:len(live.URL)-1], live.URL + "/more", s.Origin.String() + "/",
		strings.Replace(live.URL, "/live/", "/unminted/", 1), strings.Replace(live.URL, "/live/", "/off/", 1),
		strings.Replace(live.URL, "/p/", "/q/", 1), strings.Replace(live.URL, "@me", "@you", 1), strings.Replace(live.URL, "@me", "me", 1),
	} {
		got := send(t, "POST", target, strings.NewReader("{}"))
		wantRefusal(t, got, 404, "not_found")
		got.Header.Del("Date")
		if whole := fmt.Sprint(got); first == "" {
			first = whole
		} else if whole != first {
			t.Errorf("%s got %s, and the first got %s", target, whole, first)
		}
	}
	if s.Store.Log.Durable() != before {
		t.Error("a 404 was written to the log")
	}
	servertest.Do(s, api.EnableWebhook, off.WebhookRef)
	wantStatus(t, off.Post("", ""), 202)
}

func TestOnlyPOSTIsAllowedWhetherOrNotTheURLExists(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook("")
	for _, method := range []string{"GET", "PUT", "DELETE", "PATCH", "OPTIONS", "PROPFIND"} {
		for _, target := range []string{hook.URL, hook.URL + "x"} {
			got := send(t, method, target, nil)
			if wantRefusal(t, got, 405, "method_not_allowed"); got.Header.Get("Allow") != "POST" {
				t.Errorf("%s: Allow is %q", method, got.Header.Get("Allow"))
			}
		}
	}
	wantHistory(t, hook, slices.Repeat([]string{"rejected:method_not_allowed"}, 6)...)
	wantStatus(t, send(t, "GET", s.Origin.String()+"/healthz", nil), 200)
}

func TestSpellingsOfAURL(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.Origin = "https://example.com/hooks/v1/" })
	minted := s.NewHook(sync600).URL
	path, prefixed := strings.CutPrefix(minted, "https://example.com/hooks/v1")
	if !prefixed {
		t.Fatal(minted)
	}
	for _, spelling := range []string{path, "/hooks/v1" + path, strings.Replace(path, "@", "%40", 1), strings.ReplaceAll(path, "/", "//"), path + "/", path + "/?a=b"} {
		wantStatus(t, send(t, "POST", "http://"+s.IngressAddr.String()+spelling, nil), 200)
	}
	wantStatus(t, send(t, "POST", "http://"+s.IngressAddr.String()+"/other/v1"+path, nil), 404)
}

// raw writes a whole request before it reads anything, as simple senders do.
func raw(t *testing.T, target, headers string, body []byte, halfClose bool) *http.Response {
	t.Helper()
	u, err := url.Parse(target)
	testkit.OK(t, err)
	conn, err := net.Dial("tcp", u.Host)
	testkit.OK(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = conn.Write(append(fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: x\r\n%s\r\n", u.Path, headers), body...))
	testkit.OK(t, err)
	if halfClose {
		testkit.OK(t, conn.(*net.TCPConn).CloseWrite())
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.OK(t, err)
	return response
}

func TestTheSenderOfAnOversizeBodyGetsToReadThe413(t *testing.T) {
	hook := servertest.Start(t).NewHook("")
	const limit = 1 << 20
	wantStatus(t, hook.Post(do("log", ""), strings.Repeat("x", limit)), 202)
	wantStatus(t, send(t, "POST", hook.URL+do("log", ""), io.LimitReader(strings.NewReader(strings.Repeat("x", limit)), limit)), 202)
	want := []string{"delivered", "delivered"}
	for _, size := range []int{limit + 1, 25 << 20} {
		body := bytes.Repeat([]byte("x"), size)
		chunked := append(append(fmt.Appendf(nil, "%x\r\n", size), body...), "\r\n0\r\n\r\n"...)
		for headers, wire := range map[string][]byte{fmt.Sprintf("Content-Length: %d\r\n", size): body, "Transfer-Encoding: chunked\r\n": chunked} {
			response := raw(t, hook.URL, headers, wire, false)
			text, _ := io.ReadAll(response.Body)
			wantRefusal(t, servertest.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}, 413, "payload_too_large")
			want = append(want, "rejected:payload_too_large")
		}
	}
	wantRefusal(t, hook.Post("", gzipped(strings.Repeat("x", limit+1)), "Content-Encoding", "gzip"), 413, "payload_too_large")
	wantHistory(t, hook, append(want, "rejected:payload_too_large")...)
}

func TestABodyThatIsCutShortIsNoDelivery(t *testing.T) {
	hook := servertest.Start(t).NewHook("")
	for headers, wire := range map[string]string{
		"Content-Length: 50000\r\n":      strings.Repeat("x", 20000),
		"Transfer-Encoding: chunked\r\n": "5\r\nhello\r\n",
	} {
		if got := raw(t, hook.URL, headers, []byte(wire), true); got.StatusCode != http.StatusBadRequest {
			t.Errorf("%s got %d", headers, got.StatusCode)
		}
	}
	wantHistory(t, hook)
}

func TestARequestThatIsLateIsAskedForAgain(t *testing.T) {
	t.Parallel() // It waits out the time that a request may take.
	hook := servertest.Start(t).NewHook("")
	target, err := url.Parse(hook.URL)
	testkit.OK(t, err)
	post := "POST " + target.Path + " HTTP/1.1\r\nHost: x\r\n"
	stalled := map[string]net.Conn{}
	for where, sent := range map[string]string{
		"before its first byte": "",
		"in its headers":        post,
		"in a small body":       post + "Content-Length: 100\r\n\r\nx",
		"in a large body":       post + "Content-Length: 50000\r\n\r\n" + strings.Repeat("x", 20000),
		"between chunks":        post + "Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n",
		"in a chunk":            post + "Transfer-Encoding: chunked\r\n\r\n5\r\nhe",
		"at a chunk's end":      post + "Transfer-Encoding: chunked\r\n\r\n5\r\nhello",
		"in a chunk's size":     post + "Transfer-Encoding: chunked\r\n\r\n5",
		"in its trailers":       post + "Transfer-Encoding: chunked\r\n\r\n0\r\nX",
	} {
		conn, err := net.Dial("tcp", target.Host)
		testkit.OK(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, sent)
		testkit.OK(t, err)
		stalled[where] = conn
	}
	for where, conn := range stalled {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testkit.OK(t, err)
		if response.StatusCode != http.StatusRequestTimeout || !response.Close {
			t.Errorf("a request that stalled %s got %d, and Close is %t", where, response.StatusCode, response.Close)
		}
	}
	wantHistory(t, hook)
}

func TestOversizeHeadersDoNotEchoTheURL(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook("")
	wantStatus(t, hook.Post("", "", "X-Large", strings.Repeat("x", 12<<10)), 202)
	got := hook.Post("", "", "X-Large", strings.Repeat("x", 20<<10))
	if wantRefusal(t, got, 431, "headers_too_large"); strings.Contains(got.Body+s.Log(), hook.URL[len(hook.URL)-43:]) {
		t.Fatal("the secret was echoed or logged")
	}
}

func TestParams(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(sync600 + `, "inputMode": "params"`)
	for body, want := range map[string]string{
		`{"params": {"a":1}, "idempotencyKey": "k"}`: `{"a":1}`,
		`{"a":8202522731445525542}`:                  `{"a":8202522731445525542}`,
		`{"params":[1]}`:                             `{"params":[1]}`,
		"\ufeff{\"a\":2}\r\n":                        `{"a":2}`,
	} {
		if got := hook.Post("", body); got.Body != want {
			t.Errorf("%s gave %s", body, got.Body)
		}
	}
	ack := s.NewHook(`"inputMode": "params"`)
	for _, body := range []string{`[1]`, `"x"`, ``, `{"a":`} {
		wantRefusal(t, hook.Post("", body), 400, "invalid_params")
		wantRefusal(t, ack.Post("", body), 400, "invalid_params")
	}
	wantHistory(t, ack, "rejected:invalid_params", "rejected:invalid_params", "rejected:invalid_params", "rejected:invalid_params")
}

func TestAFullBacklogGives503AndSpendsNoKey(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.MaxBacklog, c.RunTimeout = 1, 2*time.Second })
	hook := s.NewHook(byID)
	wantStatus(t, hook.Post(do("sleep", "60000"), "", "X-GitHub-Delivery", "1"), 202)
	refused := hook.Post("", "", "X-GitHub-Delivery", "2")
	if wantRefusal(t, refused, 503, "webhook_dispatch_unavailable"); refused.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	wantHistory(t, hook, "failed:timeout")
	wantStatus(t, hook.Post("", "", "X-GitHub-Delivery", "2"), 202)
	wantHistory(t, hook, "failed:timeout", "delivered")
}

func TestResponseFormats(t *testing.T) {
	s := servertest.Start(t)
	envelope := s.NewHook(sync600 + `, "responseFormat": "envelope"`)
	for _, replayed := range []bool{false, true} {
		want := fmt.Sprintf(`{"ok":true,"result":7,"idempotency":{"key":"a\"b","replayed":%t}}`, replayed)
		if got := envelope.Post(do("return", "7"), "", "Idempotency-Key", `a"b`); got.Body != want {
			t.Errorf("got %s, want %s", got.Body, want)
		}
	}

	hook := s.NewHook(sync600 + `, "responseFormat": "http"`)
	reply := `{"status":201,"headers":{"Content-Type":"text/html","X-A":"b","Set-Cookie":"a=b","Content-Security-Policy":"x","Content-Length":"1"},"body":"<script>1</script>"}`
	for range 2 {
		got := hook.Post(do("return", reply), "", "Idempotency-Key", "k")
		wantStatus(t, got, 201)
		if got.Body != "<script>1</script>" || got.Header.Get("X-A") != "b" || got.Header.Get("Content-Type") != "text/html" ||
			got.Header.Get("Set-Cookie") != "" || !strings.HasPrefix(got.Header.Get("Content-Security-Policy"), "sandbox;") {
			t.Fatalf("got %+v", got)
		}
	}
	if got := hook.Post(do("return", `{"body":{"text":"hi"}}`), ""); got.Body != `{"text":"hi"}` || got.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("got %+v", got)
	}
	for _, bad := range []string{`{"status":101}`, `{"text":"hi"}`, `{"headers":{"a":"b\r\nc: d"}}`} {
		wantRefusal(t, hook.Post(do("return", bad), ""), 502, "invocation_failed")
	}
	rows := wantHistory(t, hook, "delivered", "duplicate", "delivered", "failed:invalid_result", "failed:invalid_result", "failed:invalid_result")
	if *rows[4].HTTPStatus != 201 || *rows[5].HTTPStatus != 201 {
		t.Errorf("history has the statuses %d and %d", *rows[4].HTTPStatus, *rows[5].HTTPStatus)
	}
}
