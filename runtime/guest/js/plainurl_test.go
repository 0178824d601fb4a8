package js

import (
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"
)

func agreesWithTheStandard(t interface{ Errorf(string, ...any) }, text string) (plain bool) {
	got, plain := plainURL(text)
	if want := partsOf(whatwg.Parse(text)); plain && (want == nil || got != *want) {
		t.Errorf("%q is taken for %+v, and is %+v", text, got, want)
	}
	return plain
}

func TestAPlainURLIsReadAsTheStandardReadsIt(t *testing.T) {
	for _, text := range []string{"https://api.example.com", "http://127.0.0.1:8080/a/b.json?c=d%20e&f=/g?"} {
		if !agreesWithTheStandard(t, text) {
			t.Errorf("%q is not taken for plain", text)
		}
	}
	pieces := rapid.SampledFrom([]string{
		"a", "B", "-", "_", ".", "..", "/", "?", "#", ":", "@", "%", "%2e", "%41", "0", "1", "0x", "80", "443", "65536", "xn--",
		"1.2.3.4", "'", "^", "|", " ", "\\", "é", "~!$&()*+,;=",
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text := rapid.SampledFrom([]string{"http://", "https://", "https://a.b", "http://a/"}).Draw(t, "start")
			for _, piece := range rapid.SliceOfN(pieces, 0, 5).Draw(t, "rest") {
				text += piece
			}
			agreesWithTheStandard(t, text)
		}
	})
}

func FuzzPlainURL(f *testing.F) {
	f.Add("https://api.example.com:8443/a/b?c=d")
	f.Fuzz(func(t *testing.T, text string) { agreesWithTheStandard(t, text[:min(len(text), 200)]) })
}
