package scrub

import (
	"strings"
	"testing"
)

func TestJSONStaysValid(t *testing.T) {
	s := New([]byte("12345678"), []byte(`pa"ss\word`), []byte(`{"id":1,"pw":2}`))
	for text, want := range map[string]string{
		`{"ok": true, "n": 1.50}`:                         `{"ok": true, "n": 1.50}`,
		`{"a" : 12345678, "b": [1, "x12345678"] }`:        `{"a" : "[redacted]", "b": [1, "x[redacted]"] }`,
		`{"pa\"ss\\word":"{\"k\":\"pa\\\"ss\\\\word\"}"}`: `{"[redacted]":"{\"k\":\"[redacted]\"}"}`,
		`[{"id":1,"pw":2}]`:                               `"[redacted]"`,
	} {
		if got := string(s.JSON([]byte(text))); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestAKeyIsFoundLineByLineAndWhereItWasCut(t *testing.T) {
	first, second := strings.Repeat("Ab+1", 16), strings.Repeat("Cd/2", 16)
	s := New([]byte(`{"private_key": "-----BEGIN KEY-----\n`+first+`\n`+second+`\n-----END KEY-----"}`), []byte("sk_live_0123456789"))
	if got := s.String("  " + first + "\n  " + second); got != "  [redacted]\n  [redacted]" {
		t.Errorf("the lines became %q", got)
	}
	for text, want := range map[string]string{"key sk_live_01234": "key [redacted]", "ask": "ask"} {
		if got := string(s.Cut([]byte(text))); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
