package domain

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestAnEventsLineIsItsFormat(t *testing.T) {
	at := time.Date(2027, 1, 2, 4, 4, 5, 678_900_000, time.FixedZone("", 3600))
	e := &Event{Position: 7, Time: at, Account: "acc_1", Actor: "local", Data: &URLRevealed{Target: Target{Package: "pkg_1", Webhook: "github", Handle: "whh_1"}}}
	testkit.OK(t, e.Encode())
	const want = `{"position":7,"time":"2027-01-02T03:04:05.678Z","type":"URLRevealed","version":1,"account":"acc_1","actor":"local","data":{"package":"pkg_1","webhook":"github","handle":"whh_1"}}`
	if string(e.Line) != want {
		t.Fatalf("got %s", e.Line)
	}
	for damage, replacement := range map[string]string{`"version":1`: `"version":2`, "URLRevealed": "URLForgotten"} {
		if _, err := ParseEvent([]byte(strings.Replace(want, damage, replacement, 1))); err == nil || !strings.Contains(err.Error(), "newer Hookwell") {
			t.Errorf("%s gave %v", replacement, err)
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	for _, declared := range schema {
		e := &Event{Position: 1, Time: time.Unix(0, 0), Account: "acc", Actor: "a\n\"type\":\"", Data: declared.newData()}
		testkit.OK(f, e.Encode())
		if parsed, err := ParseEvent(e.Line); err != nil || parsed.Type() != e.Type() || bytes.ContainsRune(e.Line, '\n') {
			f.Fatalf("%s does not come back: %v", e.Line, err)
		}
		f.Add(e.Line)
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		e, err := ParseEvent(line)
		if err != nil {
			return
		}
		(&Catalog{}).Apply(e)
		TransitionOf(e)
		if again := *e; again.Encode() == nil {
			_, err = ParseEvent(again.Line)
			testkit.OK(t, err)
		}
	})
}
