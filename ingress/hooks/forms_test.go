package hooks_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const multipartType = "multipart/form-data; boundary=b"

func formPart(head, value string) string {
	return "--b\r\nContent-Disposition: form-data; " + head + "\r\n\r\n" + value + "\r\n"
}

func TestEveryValueReachesTheExport(t *testing.T) {
	hook := servertest.Start(t).NewHook(sync600)
	got := echoed(t, hook.Post("?id=1&id=2&a=x;y&b=100%", "tags[]=red&tags[]=blue", "Content-Type",
		content.URLEncoded)).Request
	if diff := cmp.Diff(map[string][]string{"id": {"1", "2"}, "a": {"x;y"}, "b": {"100%"}}, got.QueryAll) +
		cmp.Diff(map[string][]string{"tags[]": {"red", "blue"}}, got.FormAll); diff != "" {
		t.Error(diff)
	}
	if got.Query["id"] != "2" || got.Form["tags[]"] != "blue" {
		t.Errorf("got %v and %v", got.Query, got.Form)
	}

	var many strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&many, "f%d=1&", i)
	}
	if form := echoed(t, hook.Post("", many.String(), "Content-Type",
		content.URLEncoded)).Request.Form; len(form) != 10_001 {
		t.Errorf("the form has %d fields", len(form))
	}
}

func TestABodyThatCannotBeReadIsRefusedByName(t *testing.T) {
	hook := servertest.Start(t).NewHook(sync600)
	tooMany := hook.Post("", strings.Repeat("a&", 100_001), "Content-Type", content.URLEncoded)
	if wantRefusal(t, tooMany, 413, "form_too_large"); !strings.Contains(tooMany.Body, "100,000") {
		t.Errorf("got %s", tooMany.Body)
	}
	wantRefusal(t, hook.Post("", formPart("name=a", "cut short"), "Content-Type", multipartType), 400,
		"invalid_multipart")
	wantRefusal(t, hook.Post("", "\xf6", "Content-Type", "text/plain; charset=klingon"), 415, "unsupported_charset")
	wantHistory(t, hook, "rejected:form_too_large", "rejected:invalid_multipart", "rejected:unsupported_charset")
}

func TestASignatureCoversTheBytesAndTheExportGetsTheText(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	hook := s.NewHook(sync600 + ", " + github + `, "replay": {"deliveryIdField": "/id"}`)
	const latin1 = "{\"id\":\"J\xf6rg\"}"
	got := echoed(t, hook.Post("", latin1,
		githubSigned("key", latin1, "Content-Type", "application/json; charset=iso-8859-1")...)).Request
	if string(got.JSON) != `{"id":"Jörg"}` || string(got.BodyBase64) != latin1 {
		t.Errorf("got %+v", got)
	}
	const marked = "\ufeff" + `{"id":"Jörg"}`
	wantStatus(t, hook.Post("", marked, githubSigned("key", marked)...), 200)
	wantHistory(t, hook, "delivered", "duplicate")
}

func TestMailgunsMultipartPost(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	hook := s.NewHook(sync600 + `, "verification": {"type": "mailgun", "secretName": "signing"}`)
	stamp := fmt.Sprint(s.Store.Now().Unix())
	body := formPart("name=timestamp", stamp) + formPart("name=token", "t") + formPart("name=subject", "Grüße") +
		formPart(`name="attachment-1"; filename="a.png"`+"\r\nContent-Type: image/png", "\x89PNG\r\n") +
		formPart("name=signature", hexMAC(sha256.New, "key", stamp+"t")) + "--b--\r\n"
	got := echoed(t, hook.Post("", body, "Content-Type", multipartType)).Request
	want := []content.File{{Field: "attachment-1", Name: "a.png", Type: "image/png", Size: 6,
		Bytes: []byte("\x89PNG\r\n")}}
	if diff := cmp.Diff(want, got.Files); diff != "" || got.Form["subject"] != "Grüße" {
		t.Errorf("the form is %v\n%s", got.Form, diff)
	}
}

func TestEachWebhookHasItsOwnBodyLimit(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	for members, limit := range map[string]int{
		`"maxBodyBytes": 100`:     100,
		`"maxBodyBytes": 1500000`: 1_500_000,

		`"verification": {"type": "github", "secretName": "signing"}`: 25 << 20,
	} {
		hook := s.NewHook(members)
		named := map[int]string{100: "over 100 bytes", 1_500_000: "1,500,000", 25 << 20: "26,214,400"}[limit]
		for size, status := range map[int]int{limit: 202, limit + 1: 413} {
			body, url := strings.Repeat("x", size), hook.URL+do("log", "")
			signed := githubSigned("key", body)
			for _, got := range []servertest.Response{
				send(t, "POST", url, strings.NewReader(body), signed...),
				send(t, "POST", url, io.MultiReader(strings.NewReader(body)), signed...),
				send(t, "POST", url, strings.NewReader(gzipped(body)), append(signed, "Content-Encoding", "gzip")...),
			} {
				if got.Status != status || status == 413 && !strings.Contains(got.Body, named) {
					t.Errorf("%d bytes to %s: got %d %s", size, members, got.Status, got.Body)
				}
			}
		}
	}
}
