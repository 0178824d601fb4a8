package scrub_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/scrub"
)

const secret = `sk/Live+é "x"<&>\ 100%😀`

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func TestFindsEachEncoding(t *testing.T) {
	s := scrub.New([]byte(secret))
	for name, form := range map[string]string{
		"plain":       secret,
		"lower case":  strings.ToLower(secret),
		"query":       url.QueryEscape(secret),
		"query twice": url.QueryEscape(url.QueryEscape(secret)),
		"path":        url.PathEscape(secret),
		"mixed":       strings.NewReplacer("%2F", "/", "%3C", "%3c").Replace(url.QueryEscape(secret)),
		"JSON":        quote(secret),
		"ASCII JSON":  strings.NewReplacer("/", `\/`, "é", `\u00E9`, "😀", `\ud83d\ude00`).Replace(quote(secret)),
		"HTML":        html.EscapeString(secret),
		"hex":         hex.EncodeToString([]byte(secret)),
		"base64url":   base64.RawURLEncoding.EncodeToString([]byte(secret)),
	} {
		if got := s.String("a%20(" + form + ")(" + form + ")\\n"); got != `a%20([redacted])([redacted])\n` {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestFindsBase64AtAnyAlignment(t *testing.T) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := scrub.New([]byte(secret)).String(base64.StdEncoding.EncodeToString([]byte(user + secret + "!")))
		if !strings.Contains(got, scrub.Mask) || len(got) > len(scrub.Mask)+11 {
			t.Errorf("after %q: %s", user, got)
		}
	}
}

func TestOverlappingSecretsLeaveNothing(t *testing.T) {
	if got := scrub.New([]byte("abcdef"), []byte("defghi"), nil).String("<abcdefghi>"); got != "<[redacted]>" {
		t.Error(got)
	}
}

func TestLeavesOtherTextAlone(t *testing.T) {
	const text = `100% \u12 &amp; &#; a+b %zz \`
	if scrub.New([]byte(secret)).Finds(text) || (*scrub.Scrubber)(nil).Finds(text) {
		t.Error("found a secret that is not there")
	}
}

func FuzzBytes(f *testing.F) {
	f.Add([]byte(secret), []byte(`%2\u00&#3`))
	f.Fuzz(func(t *testing.T, secret, around []byte) {
		got := scrub.New(secret).Bytes(bytes.Join([][]byte{around, secret, around}, nil))
		for part := range bytes.SplitSeq(got, []byte(scrub.Mask)) {
			if len(secret) > 0 && bytes.Contains(part, secret) {
				t.Fatalf("%q is left in %q", secret, got)
			}
		}
	})
}
