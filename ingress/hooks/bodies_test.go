package hooks_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, text)
	writer.Close()
	return out.String()
}

func signedEcho(t *testing.T) (*servertest.Server, servertest.Hook) {
	s := servertest.Start(t)
	setSecret(s, "key")
	return s, s.NewHook(sync600 + ", " + github)
}

func TestBodiesArriveUnchanged(t *testing.T) {
	_, hook := signedEcho(t)
	const form, multipart = "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"
	for name, c := range map[string]struct {
		contentType, body, json string
		form                    map[string]string
	}{
		"large integer":   {"application/json", `{"id": 8202522731445525542, "x": 1.10}`, `{"id": 8202522731445525542, "x": 1.10}`, nil},
		"JSON as text":    {"text/plain", `["<é>"]`, `["<é>"]`, nil},
		"JSON as a form":  {form, `{"a":"b=c"}`, `{"a":"b=c"}`, nil},
		"byte order mark": {"application/json", "\ufeff{}", "{}", nil},
		"empty":           {"", "", "null", nil},
		"not UTF-8":       {"application/octet-stream", "\xff\xfd\x00a", "null", nil},
		"form":            {form, "b=1+2&a=%26", "null", map[string]string{"a": "&", "b": "1 2"}},
		"GitHub's form":   {form, "payload=" + url.QueryEscape(`{"a":1}`), `{"a":1}`, map[string]string{"payload": `{"a":1}`}},
		"stray ; and %":   {form, "a=x;y&b=100%&z=1", "null", map[string]string{"a": "x;y", "b": "100%", "z": "1"}},
		"windows-1252":    {form + "; charset=windows-1252", "name=J%F6rg", "null", map[string]string{"name": "Jörg"}},
		"multipart": {multipart, "--b\r\nContent-Disposition: form-data; name=\"z\"\r\n\r\n1\r\n--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\r\n\r\n2\r\n--b--\r\n",
			"null", map[string]string{"z": "1"}},
	} {
		got := echoed(t, hook.Post("", c.body, githubSigned("key", c.body, "Content-Type", c.contentType)...)).Request
		if got.BodyBase64 != nil {
			got.Body = string(got.BodyBase64)
		}
		if got.Body != c.body || string(got.JSON) != c.json || !maps.Equal(got.Form, c.form) || (got.BodyBase64 != nil) != (name == "not UTF-8") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestChunkedAndCompressedBodies(t *testing.T) {
	_, hook := signedEcho(t)
	body := `{"a":"` + strings.Repeat("x", 50_000) + `"}`
	chunked := send(t, "POST", hook.URL, io.MultiReader(strings.NewReader(body)), githubSigned("key", body)...)
	asSent := hook.Post("", gzipped(body), githubSigned("key", gzipped(body), "Content-Encoding", "gzip")...)
	asInflated := hook.Post("", gzipped(body), githubSigned("key", body, "Content-Encoding", "GZIP")...)
	for _, got := range []servertest.Response{chunked, asSent, asInflated} {
		if in := echoed(t, got).Request; in.Body != body || string(in.JSON) != body {
			t.Errorf("got %.100s", in.Body)
		}
	}
	wantStatus(t, hook.Post("", gzipped(body), githubSigned("key", "other", "Content-Encoding", "gzip")...), 401)
	wantRefusal(t, hook.Post("", "plain", githubSigned("key", "plain", "Content-Encoding", "gzip")...), 400, "invalid_encoding")
}

func TestWhatAnExportSeesOfARequest(t *testing.T) {
	hook := servertest.Start(t).NewHook(sync600 + `, "headers": ["X-Mine", "X-Original-URL"]`)
	secret := hook.URL[len(hook.URL)-43:]
	got := hook.Post("?a=1&self="+secret, `{"hook":{"url":"`+hook.URL+`"}}`, "X-Mine", "1", "X-Mine", "2", "X-Other", "1", "X-GitHub-Event", "push",
		"Authorization", "Bearer x", "Cookie", "a=b", "X-Original-URL", hook.URL, "User-Agent", "test")
	in := echoed(t, got)
	if want := map[string]string{"x-mine": "1, 2", "x-github-event": "push", "user-agent": "test"}; !maps.Equal(in.Request.Headers, want) {
		t.Errorf("headers are %v", in.Request.Headers)
	}
	if strings.Contains(got.Body, secret) {
		t.Errorf("the export saw the URL's secret: %s", got.Body)
	}
	receivedAt, err := time.Parse(time.RFC3339, in.Webhook.ReceivedAt)
	row := hook.History()[0]
	if err != nil || !receivedAt.Equal(row.ReceivedAt) || in.Webhook.DeliveryID != row.ID || in.Webhook.Attempt != 1 || in.Webhook.Name != "hook" ||
		in.Webhook.PackageKodyID != hook.Package || in.Request.Method != http.MethodPost || in.Request.ContentType != nil || in.Request.Query["a"] != "1" {
		t.Errorf("got %+v for %+v", in, row)
	}
}

func TestGitHubsExamplePayloadsArriveUnchanged(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(buildtest.NodeModules(t), "@octokit", "webhooks-examples", "api.github.com", "index.json"))
	testkit.OK(t, err)
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	testkit.OK(t, json.Unmarshal(text, &events))
	_, hook := signedEcho(t)
	count := 0
	for _, event := range events {
		for i, example := range event.Examples {
			body := string(example)
			got := echoed(t, hook.Post("", body, githubSigned("key", body, "X-GitHub-Event", event.Name, "Content-Type", "application/json")...)).Request
			if count++; got.Body != body || string(got.JSON) != body {
				t.Errorf("example %d of %s was changed", i, event.Name)
			}
		}
	}
	if t.Logf("%d payloads", count); count < 300 {
		t.Error("too few payloads were read")
	}
}
