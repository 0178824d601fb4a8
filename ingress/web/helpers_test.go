package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const password = "correct horse battery"

// visitor is a browser with no JavaScript: it keeps cookies, follows redirects and sends a form's CSRF token.
type visitor struct {
	t      testing.TB
	base   string
	client *http.Client
	header http.Header
	csrf   string
}

// page is the last answer to a request, and where it came from.
type page struct {
	servertest.Response
	t   testing.TB
	URL *url.URL
}

func newVisitor(s *servertest.Server) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{t: s.T, base: s.AdminURL, client: &http.Client{Jar: jar}, header: http.Header{}}
}

func setupLink(s *servertest.Server, user string) string {
	return strings.TrimPrefix(servertest.Do(s, api.InviteUser, control.UserRef{Name: user}).SetupURL, s.AdminOrigin.String())
}

// signedIn sets a user's password through a link, which signs them in.
func signedIn(s *servertest.Server, user string) *visitor {
	v := newVisitor(s)
	v.post(setupLink(s, user), "password", password, "again", password).has("Sign out")
	return v
}

func (v *visitor) get(path string) page { return v.send(http.MethodGet, path, nil) }

// post sends a form whose fields are names and values in turn.
func (v *visitor) post(path string, fields ...string) page {
	form := url.Values{"csrf": {v.csrf}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, strings.NewReader(form.Encode()))
}

func (v *visitor) signIn(user, password string) page {
	return v.post("/login", "name", user, "password", password)
}

var (
	csrfField  = regexp.MustCompile(`name="csrf" value="([^"]+)"`)
	credential = regexp.MustCompile(`id="credential">([^<]+)<`)
)

func (v *visitor) send(method, path string, body io.Reader) page {
	v.t.Helper()
	request, err := http.NewRequestWithContext(context.Background(), method, v.base+path, body)
	testkit.OK(v.t, err)
	request.Header, request.Host = v.header.Clone(), v.header.Get("Host")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	testkit.OK(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.OK(v.t, err)
	if match := csrfField.FindSubmatch(text); match != nil {
		v.csrf = string(match[1])
	}
	return page{servertest.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}, v.t, response.Request.URL}
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.Status != status {
		p.t.Fatalf("%s: status %d, want %d\n%s", p.URL, p.Status, status, p.content())
	}
	return p
}

func (p page) at(path string) page {
	p.t.Helper()
	if p.URL.Path != path {
		p.t.Fatalf("ended at %s, want %s", p.URL, path)
	}
	return p
}

func (p page) has(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.Body, text) {
			p.t.Fatalf("%s lacks %q\n%s", p.URL, text, p.content())
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.Body, text) {
			p.t.Fatalf("%s has %q\n%s", p.URL, text, p.content())
		}
	}
	return p
}

func (p page) credential() string {
	p.t.Helper()
	p.has(`id="credential"`)
	return strings.ReplaceAll(credential.FindStringSubmatch(p.Body)[1], "&#43;", "+")
}

// content is the page's words, for a failure's message.
func (p page) content() string {
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(p.Body, " ")), " ")
}
