package web

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
)

func TestFormattedJSONIsAsItWasWritten(t *testing.T) {
	const want = `{
  "id": 12345678901234567890123,
  "id": [
    1.10,
    {},
    [],
    "\u00e9, :"
  ]
}`
	if got := previewJSON([]byte(` {"id":12345678901234567890123 , "id" :[1.10,{ },[],"\u00e9, :"]}`)); got.Text != want || got.Cut {
		t.Errorf("the preview is %+v", got)
	}
}

func FuzzPreview(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,{"b":null}]}`, `"x"`, "\xff\x00", "a\u202eb\n", strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
		`"` + strings.Repeat("aא1", 50000) + `"`, "[" + strings.Repeat("1,", 50000) + "1]", strings.Repeat("é\n", 50000),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		p := previewJSON(content)
		if len(p.Text) > maxPreviewBytes+100 || !utf8.ValidString(p.Text) || p.Bytes != len(content) {
			t.Fatalf("a preview has %d bytes of %d", len(p.Text), p.Bytes)
		}
		if p.Cut || !utf8.Valid(content) || !domain.IsJSON(content) {
			return
		}
		before, after := jsontext.Value(content).Clone(), jsontext.Value(p.Text)
		if before.Compact() != nil || after.Compact() != nil || string(before) != string(after) {
			t.Fatalf("%s is shown as %s", content, p.Text)
		}
	})
}

func TestHiddenCharactersAreSpeltOutInTextAlone(t *testing.T) {
	const page = "<title>\u202e</title><p title=\"\u202e\">a\x1b\u200db</p><textarea>\u202e</textarea>"
	const want = "<title>[U+202E]</title><p title=\"\u202e\">a<span class=\"hidden-character\">U+001B</span>\u200db</p>" +
		"<textarea>\u202e</textarea>"
	if got := string(showHidden([]byte(page))); got != want {
		t.Errorf("the page is %q", got)
	}
}
