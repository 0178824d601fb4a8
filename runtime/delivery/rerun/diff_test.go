package rerun

import (
	"strings"
	"testing"
)

func TestDiff(t *testing.T) {
	deep := func(leaf string) string { return strings.Repeat("[", 40) + leaf + strings.Repeat("]", 40) }
	for _, c := range [][3]string{
		{`{"a": 1.0, "b": [true]}`, `{"b":[true],"a":1}`, ""},
		{`{"a":{"b/c":1},"gone":null}`, `{"a":{"b/c":2},"new":[]}`, "result/a/b~1c: was 1, now 2\nresult/gone: was null, now absent\nresult/new: was absent, now []"},
		{`[1,2]`, `[1]`, "result/1: was 2, now absent"},
		{`null`, `{}`, "result: was null, now {}"},
		{`9007199254740993`, `9007199254740992`, "result: was 9007199254740993, now 9007199254740992"},
		{`{"a":1,"a":2}`, `{"a":0,"a":2}`, `result: was {"a":1,"a":2}, now {"a":0,"a":2}`},
		{deep("1"), deep("2"), "result" + strings.Repeat("/0", 32) + ": was [[[[[[[[1]]]]]]]], now [[[[[[[[2]]]]]]]]"},
	} {
		if got := strings.Join(Diff([]byte(c[0]), []byte(c[1])), "\n"); got != c[2] {
			t.Errorf("%s against %s:\n%s", c[0], c[1], got)
		}
	}
	if got := Diff([]byte("[]"), []byte("["+strings.Repeat("0,", 29)+"0]")); len(got) != 21 || got[20] != "and 10 more" {
		t.Error(got)
	}
}
