package domain

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/content"
)

func FuzzPayload(f *testing.F) {
	f.Add("application/json", "a=1", []byte(`{"params":{"a":1},"a":1,"a":"\ud800"}`))
	f.Add("application/x-www-form-urlencoded", "%ff=%fe&%fd", []byte("payload=%7B&%ff=1&%fe=2"))
	f.Add("multipart/form-data; boundary=b", "", []byte("--b\r\nContent-Disposition: form-data; name=a\r\n\r\n\xff\r\n--b--"))
	f.Add("text/plain; charset=latin1", "", []byte("é"))
	f.Fuzz(func(t *testing.T, contentType, query string, body []byte) {
		read := content.Read(contentType, body)
		payload := PayloadOf("POST", map[string]string{"content-type": contentType}, content.Query(query), &read)
		given := DecodePayload(payload.Append(nil)).Input(RunContext{})
		argument := given.Argument()
		_, exact := given.Text()
		var input struct {
			Request struct {
				Body       string
				BodyBase64 []byte
			}
		}
		if err := json.Unmarshal(argument, &input); err != nil && !strings.Contains(err.Error(), "max depth") {
			t.Fatalf("%q: %v", argument, err)
		} else if err == nil && string(body) != map[bool]string{true: input.Request.Body, false: string(input.Request.BodyBase64)}[exact] {
			t.Fatalf("the body was changed in %q", argument)
		}
		if params, _, err := payload.AsParams(); err == nil && (params.Body[0] != '{' || !json.Valid(params.Body)) {
			t.Fatalf("the params are %q", params.Body)
		}
	})
}

func FuzzResolve(f *testing.F) {
	f.Add("/a//%40me/webhooks/p/w/s/?q")
	origin, _ := ParseOrigin("https://example.com/a/")
	f.Fuzz(func(t *testing.T, target string) {
		if address, public, ok := origin.Resolve(target); ok && (address.Secret == "" || !strings.HasSuffix(public, target)) {
			t.Fatalf("got %+v at %s", address, public)
		}
	})
}
