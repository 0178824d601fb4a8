package fetch

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
)

// Every form of the token holds its middle, but for base64.
const token, middle, hole = `t/k+"s3cr3tv4lu3" &=`, "s3cr3tv4lu3", "{{secret:TOKEN}}"

type grants struct{ hosts, approved []string }

func (g *grants) Name() string    { return "app" }
func (g *grants) Hosts() []string { return g.hosts }
func (g *grants) Secret(name string) ([]byte, uint64, domain.Approvals, bool) {
	return approvedIn{g.approved, []domain.Place{domain.InHeaders, domain.InURL, domain.InBody}}.Secret(name)
}

type mock struct {
	*httptest.Server
	host string
	hits atomic.Int64
}

func serve(t *testing.T, handle http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.hits.Add(1)
		handle(w, r)
	}))
	t.Cleanup(m.Close)
	m.host = m.Listener.Addr().String()
	return m
}

func echo(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	w.Header().Set("X-Echo", r.Header.Get("X-Key"))
	_, _ = w.Write(dump)
}

// redirector sends the caller to the rest of its query, with the status in its path.
func redirector(w http.ResponseWriter, r *http.Request) {
	var status int
	_, _ = fmt.Sscanf(r.URL.Path, "/%d", &status)
	w.Header().Set("Location", r.URL.RawQuery)
	w.WriteHeader(status)
}

func session(t *testing.T, g *grants) *Session {
	client := NewClient()
	t.Cleanup(client.Close)
	return client.Session("id", g, &Effects{})
}

func trusting(t *testing.T, m *mock) *Session {
	return session(t, &grants{[]string{m.host}, []string{m.host}})
}

func must(t *testing.T, s *Session, r Request) Response {
	t.Helper()
	response, err := s.Do(t.Context(), r)
	testkit.OK(t, err)
	if shown := fmt.Sprint(response.URL, response.Headers, string(response.Body)); strings.Contains(shown, middle) {
		t.Errorf("the guest sees the secret: %s", shown)
	}
	return response
}

func refused(t *testing.T, s *Session, r Request, want string) {
	t.Helper()
	if _, err := s.Do(t.Context(), r); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), middle) {
		t.Errorf("%.80s: got %v, want an error with %q", r.URL, err, want)
	}
}

func TestDenialsNameTheCommand(t *testing.T) {
	m, g := serve(t, echo), &grants{}
	s := session(t, g)
	refused(t, s, Request{URL: m.URL}, "hookwell package allow app "+m.host)
	if m.hits.Load() != 0 {
		t.Error("a denied request was sent")
	}
}

func TestBadRequests(t *testing.T) {
	m := serve(t, echo)
	for want, r := range map[string]Request{
		"https://":      {URL: "ftp://" + m.host},
		"host part":     {URL: "http://" + hole + "@" + m.host},
		"Authorization": {URL: "http://a:b@" + m.host},
		"port":          {URL: "http://127.0.0.1:99999"},
		"CONNECT":       {URL: m.URL, Method: "connect"},
		"header field":  {URL: m.URL, Headers: [][2]string{{"X-Key", hole + "\r\nHost: other"}}},
		"4 MiB":         {URL: m.URL, Body: make([]byte, MaxBodyBytes+1)},
		"64 KiB":        {URL: m.URL + "/" + strings.Repeat("a", MaxHeaderBytes)},
		"filled in":     {URL: m.URL, Body: []byte(strings.Repeat(hole, MaxBodyBytes/len(hole)))},
	} {
		refused(t, trusting(t, m), r, want)
	}
	if m.hits.Load() != 0 {
		t.Error("a bad request was sent")
	}
}

func TestANameDoesNotOpenItsPrivateAddressEvenWhenAConnectionIsPooled(t *testing.T) {
	m := serve(t, echo)
	byName := Request{URL: strings.Replace(m.URL, "127.0.0.1", "localhost", 1)}
	g := &grants{hosts: []string{"localhost", m.host}}
	s := session(t, g)
	must(t, s, byName)
	refused(t, s.client.Session("other", &grants{hosts: []string{"localhost"}}, &Effects{}), byName, "is not a public address")
	g.hosts = g.hosts[:1]
	refused(t, s, byName, "is not a public address")
}

func TestSecretsAreFilledForEachPlaceAndScrubbed(t *testing.T) {
	var got []string
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		dump, _ := httputil.DumpRequest(r, true)
		body, _ := io.ReadAll(r.Body)
		got = []string{r.URL.Path[1:], r.URL.Query().Get("a"), r.URL.Query().Get("b"), r.Header.Get("X-Key"), password, string(body)}
		w.Header().Set("X-Echo", token)
		_, _ = w.Write(dump)
	})
	for contentType, c := range map[string][2]string{
		"text/plain":                        {hole, token},
		"Application/JSON; charset=utf-8":   {`"` + hole + `"`, fmt.Sprintf("%q", token)},
		"application/x-www-form-urlencoded": {url.QueryEscape(hole), url.QueryEscape(token)},
	} {
		basic := func(password string) string { return base64.StdEncoding.EncodeToString([]byte("me:" + password)) }
		response := must(t, trusting(t, m), Request{
			Method: "POST", URL: m.URL + "/%7B%7Bsecret:TOKEN%7D%7D?a=" + hole + "&b=" + url.QueryEscape(hole), Body: []byte(c[0]),
			Headers: [][2]string{{"content-type", contentType}, {"X-Key", hole}, {"Authorization", "Basic " + basic(hole)}},
		})
		if want := []string{token, token, token, token, token, c[1]}; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: the server got %q", contentType, got)
		}
		if strings.Contains(string(response.Body), basic(token)) {
			t.Error("the guest sees the Basic credentials")
		}
	}
}

func TestTheGuestCannotChooseHostEncodingOrRange(t *testing.T) {
	m := serve(t, echo)
	s := trusting(t, m)
	r := Request{URL: m.URL, Headers: [][2]string{{"HOST", "elsewhere"}, {"Accept-Encoding", "brotli"}, {"Range", "bytes=0-3"}}}
	if sent := string(must(t, s, r).Body); strings.Contains(sent, "elsewhere") || strings.Contains(sent, "brotli") || !strings.Contains(sent, "bytes=0-3") {
		t.Errorf("without a secret: %s", sent)
	}
	r.Headers = append(r.Headers, [2]string{"X-Key", hole})
	if sent := string(must(t, s, r).Body); strings.Contains(sent, "bytes=0-3") {
		t.Errorf("with a secret: %s", sent)
	}
}

func TestCompressedAnswers(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.URL.Path[1:])
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = packed.Write([]byte(token))
		if r.URL.RawQuery == "bomb" {
			_, _ = packed.Write(make([]byte, MaxBodyBytes))
		}
	})
	s := trusting(t, m)
	if body := string(must(t, s, Request{URL: m.URL + "/gzip?" + hole}).Body); body != "[redacted]" {
		t.Errorf("got %q", body)
	}
	refused(t, s, Request{URL: m.URL + "/br"}, "cannot be checked for secrets")
	refused(t, s, Request{URL: m.URL + "/gzip?bomb"}, "over 4 MiB")
}

func TestErrorsAreScrubbed(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s\r\n\r\n", r.Header.Get("X-Key"))
	})
	refused(t, trusting(t, m), Request{URL: m.URL, Headers: [][2]string{{"X-Key", hole}}}, "[redacted]")
}

func TestRedirectsAreCheckedAtEachHop(t *testing.T) {
	from, to := serve(t, redirector), serve(t, echo)
	g := &grants{hosts: []string{from.host}, approved: []string{from.host}}
	s := session(t, g)
	refused(t, s, Request{URL: from.URL + "/302?" + to.URL}, "hookwell package allow app "+to.host)
	g.hosts = append(g.hosts, to.host)
	refused(t, s, Request{URL: from.URL + "/302?" + to.URL + "/" + hole}, "not approved")
	refused(t, s, Request{URL: from.URL + "/302?" + to.URL, Redirect: "error"}, "is a redirect")
	refused(t, s, Request{URL: from.URL + "/302?" + strings.Repeat("/302?", MaxRedirects) + to.URL}, "more than 10 redirects")
	if status := must(t, s, Request{URL: from.URL + "/302?" + to.URL + "/" + hole, Redirect: "manual"}).Status; status != 302 || to.hits.Load() != 0 {
		t.Fatalf("status %d, and %d requests got through", status, to.hits.Load())
	}

	headers := [][2]string{{"X-Key", hole}, {"Authorization", "Bearer mine"}, {"X-Plain", "kept"}}
	response := must(t, s, Request{Method: "POST", URL: from.URL + "/303?" + to.URL, Headers: headers, Body: []byte(hole)})
	repeated := must(t, s, Request{Method: "POST", URL: from.URL + "/307?" + to.URL, Body: []byte(hole)})
	if !strings.HasSuffix(string(repeated.Body), "\r\n"+hole) {
		t.Errorf("a host that is not approved got %s", repeated.Body)
	}
	if sent := string(response.Body); !strings.HasPrefix(sent, "GET") || !strings.Contains(sent, "kept") ||
		strings.Contains(sent, "redacted") || strings.Contains(sent, "mine") || response.URL != to.URL || !response.Redirected {
		t.Errorf("%s got %s", response.URL, sent)
	}
	g.approved = g.hosts
	response = must(t, s, Request{Method: "POST", URL: from.URL + "/308?" + to.URL + "/" + hole, Body: []byte(hole)})
	if !strings.HasSuffix(string(response.Body), "\r\n[redacted]") || response.URL != to.URL+"/[redacted]" {
		t.Errorf("%s got %s", response.URL, response.Body)
	}
}

func TestHTTPSChecksTheCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer server.Close()
	g := &grants{hosts: []string{"127.0.0.1"}}
	refused(t, session(t, g), Request{URL: server.URL}, "certificate")
	s := session(t, g)
	s.client.tls = server.Client().Transport.(*http.Transport).TLSClientConfig
	must(t, s, Request{URL: server.URL})
}

func TestCountAndConcurrencyAreLimited(t *testing.T) {
	release := make(chan struct{})
	m := serve(t, func(http.ResponseWriter, *http.Request) { <-release })
	s := trusting(t, m)
	var all sync.WaitGroup
	for range MaxPerRun {
		all.Go(func() { must(t, s, Request{URL: m.URL}) })
	}
	testkit.Eventually(t, "all have begun", func() bool { return s.count.Load() == MaxPerRun && m.hits.Load() >= MaxInFlight })
	refused(t, s, Request{URL: m.URL}, "100 fetches")
	if hits := m.hits.Load(); hits != MaxInFlight {
		t.Errorf("%d in flight", hits)
	}
	close(release)
	all.Wait()
}

func TestAFetchWaitsForRoomAmongItsPackagesBodies(t *testing.T) {
	m := serve(t, echo)
	s := trusting(t, m)
	atLimit, overLimit := s.client.newAllowance(t.Context(), "", "id"), s.client.newAllowance(t.Context(), "", "id")
	testkit.OK(t, atLimit.take(MaxPackageBytes))
	must(t, s, Request{URL: m.URL}) // One at a time may pass the limit.
	testkit.OK(t, overLimit.take(1))
	defer overLimit.release()

	waiting, done := make(chan bool, 2), make(chan error, 1)
	go func() {
		_, err := s.Do(executor.ObserveWaiting(t.Context(), func(now bool) { waiting <- now }), Request{URL: m.URL})
		done <- err
	}()
	<-waiting
	if must(t, s.client.Session("other", s.grants, &Effects{}), Request{URL: m.URL}); len(done) > 0 {
		t.Error("a second fetch passed the limit")
	}
	atLimit.release()
	if testkit.OK(t, <-done); <-waiting {
		t.Error("the fetch did not say that its wait was over")
	}
}

func TestAFetchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m := serve(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	if _, err := trusting(t, m).Do(ctx, Request{URL: m.URL}); err == nil {
		t.Error("no error")
	}
}
