package fetch

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

// approvedIn is a package that may reach some hosts, and send TOKEN to each in some places.
type approvedIn struct {
	hosts  []string
	places []domain.Place
}

func (approvedIn) Name() string      { return "app" }
func (g approvedIn) Hosts() []string { return g.hosts }
func (g approvedIn) Secret(name string) (_ []byte, _ uint64, approvals domain.Approvals, _ bool) {
	for _, host := range g.hosts {
		approvals = append(approvals, domain.Approval{Host: host, Places: g.places})
	}
	return []byte(token), 1, approvals, name == "TOKEN"
}

// filled returns a request as it would be sent, and the run's log. Nothing is dialled.
func filled(t testing.TB, g approvedIn, r Request) (*http.Request, string) {
	to, err := parseTarget(r.URL)
	testkit.OK(t, err)
	f := filler{session: NewClient().Session("id", g, nil), to: to}
	request, err := f.build(t.Context(), &r, true)
	testkit.OK(t, err)
	return request, string(f.session.AppendNotes(nil))
}

func filledBody(t testing.TB, place domain.Place, contentType, body string) (sent, log string) {
	request, log := filled(t, approvedIn{[]string{"api.test"}, []domain.Place{place}}, Request{
		Method: "POST", URL: "https://api.test", Headers: [][2]string{{"Content-Type", contentType}}, Body: []byte(body),
	})
	read, err := io.ReadAll(request.Body)
	testkit.OK(t, err)
	return string(read), log
}

func TestABodyIsFilledOnlyInTheApprovedField(t *testing.T) {
	const json, form, multipart = "application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"
	part := func(disposition, content string) string {
		return "--b\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
	}
	// In each body, YES is a placeholder that must be filled, and NO one that must not.
	for _, c := range []struct{ place, contentType, body, advice string }{
		{"field:token", json, ` { "a" : "NO", "token" : "x YES \ud800", "n": 1.50 } `, "--in field:a "},
		{"field:token", json, `{"a":{"token":"NO"},"token":"YES","b":[{"token":"NO"}]}`, "--in field:b.0.token "},
		{"field:token", json, `{"token":{"a":"NO"},"x":{},"y":[],"token":["NO"],"token":"YES"}`, "--in field:token.a "},
		{"field:token", json, `{"\u0074oken":"YES","Token":"NO","NO":"token"}`, "--in body "},
		{"field:token", json, `{"a":"\",\"token\":\"NO"}`, "--in field:a "},
		{"field:token", json, `{"token":"NO"`, "--in body "},
		{"field:token", json, `"NO"`, "--in body "},
		{"field:token", json, `{"$(reboot)":"NO"}`, "--in field:NAME "},
		{"field:token", "text/plain", `{"token":"NO"}`, "--in body "},
		{"field:auth.keys.1", json, `{"auth":{"keys":["NO","YES"]}}`, "--in field:auth.keys.0 "},
		{"field:token", form, "a=NO&%74oken=YES&NO&a=token=NO&token=YES", "--in field:a "},
		{"field:a[b]", form, "a%5Bb%5D=YES&a=NO", "--in field:a "},
		{"field:token", multipart, part(`name="token"`, "YES") + part(`name="a"`, "name=\"token\"\r\n\r\nNO") +
			part(`name="token"; filename="f"`, "NO") + "--b--\r\n", "--in field:a "},
		{"body", json, `{"YES":["YES"]}`, ""},
		{"url", json, `{"a":"NO"}`, "--in field:a "},
	} {
		value := token
		if quoted := strconv.Quote(token); c.contentType == json {
			value = quoted[1 : len(quoted)-1]
		} else if c.contentType == form {
			value = url.QueryEscape(token)
		}
		sent, log := filledBody(t, domain.Place(c.place), c.contentType, strings.NewReplacer("YES", hole, "NO", hole).Replace(c.body))
		if want := strings.NewReplacer("YES", value, "NO", hole).Replace(c.body); sent != want || !strings.Contains(log, c.advice) {
			t.Errorf("%+v\nwas sent as %s\nwith the log %s", c, sent, log)
		}
	}
}

func TestHeadersAndURLsAreFilledOnlyWhereApproved(t *testing.T) {
	escaped := url.QueryEscape(hole)
	basic := func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+password))
	}
	r := Request{URL: "https://api.test/" + hole + "?key=" + hole + "&text=" + escaped, Headers: [][2]string{
		{"X-Key", hole}, {"Authorization", basic(hole)}, {"Database", "postgres://me:" + escaped + "@db"}, {"Title", hole},
	}}
	for place, want := range map[domain.Place]string{
		"headers": "x-key basic database", "header:title": "title", "header:x-key": "x-key",
		"url": "path key text", "path": "path", "query:key": "key", "body": "",
	} {
		sent, _ := filled(t, approvedIn{[]string{"api.test"}, []domain.Place{place}}, r)
		for part, c := range map[string][3]string{
			"x-key":    {sent.Header.Get("X-Key"), hole, token},
			"title":    {sent.Header.Get("Title"), hole, token},
			"basic":    {sent.Header.Get("Authorization"), basic(hole), basic(token)},
			"database": {sent.Header.Get("Database"), r.Headers[2][1], "postgres://me:t%2Fk%2B%22s3cr3tv4lu3%22%20%26%3D@db"},
			"path":     {sent.URL.Path[1:], hole, token},
			"key":      {sent.URL.Query().Get("key"), hole, token},
			"text":     {sent.URL.Query().Get("text"), hole, token},
		} {
			got, expected := c[0], c[1]
			if strings.Contains(" "+want+" ", " "+part+" ") {
				expected = c[2]
			}
			if got != expected {
				t.Errorf("approved in %s, %s is %q", place, part, got)
			}
		}
	}
}

func TestASecretIsNotFilledInClearTextThatCannotStayLocal(t *testing.T) {
	for _, c := range []struct {
		url, hosts string
		fills      bool
	}{
		{"http://api.test", "api.test", false},
		{"http://192.0.2.1", "192.0.2.1 10.0.0.1", false},
		{"http://nas.test:5000", "nas.test 10.0.0.1:22", false},
		{"http://nas.test:5000", "nas.test 10.0.0.1:5000", true},
		{"http://[::1]", "::1", true},
	} {
		g := approvedIn{strings.Fields(c.hosts), []domain.Place{domain.InHeaders}}
		sent, log := filled(t, g, Request{URL: c.url, Headers: [][2]string{{"X-Key", hole}}})
		if (sent.Header.Get("X-Key") == token) != c.fills || strings.Contains(log, "use https") == c.fills {
			t.Errorf("%+v: sent %q, with the log %q", c, sent.Header.Get("X-Key"), log)
		}
	}
}

func FuzzABodyChangesOnlyInAnApprovedField(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,{"b":"` + hole + `"}],"` + hole + `":{}}`, "a=" + hole + "&b",
		"--b\r\nContent-Disposition: form-data; name=a\r\n\r\n" + hole + "\r\n--b--",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, contentType := range []string{"application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"} {
			if sent, _ := filledBody(t, "field:a name that no input has", contentType, body); sent != body {
				t.Errorf("%s: %q was sent as %q", contentType, body, sent)
			}
		}
	})
}
