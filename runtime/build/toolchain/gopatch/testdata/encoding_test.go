package json

import (
	"bytes"
	plain "encoding/plainjson"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

type shouted string

func (s *shouted) UnmarshalText(text []byte) error {
	*s = shouted(bytes.ToUpper(text))
	return nil
}

type Embedded struct{ Inner, Name string }

type sample struct {
	Embedded
	Name, NAME string
	ID         int64
	Small      int8
	Count      int `json:"count,string"`
	Ratio      float64
	OK         bool `json:"o_k"`
	Shouted    shouted
	When       *time.Time
	Next       *sample
	List       []sample
	Bytes      []byte
	Raw        RawMessage
	Map        map[string]any
	Any        any
	Long       string `json:"a_name_that_is_longer_than_the_table_has_lists"`
}

// randomJSON writes a valid text, mostly with the names of sample.
func randomJSON(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	space := func() string { return pick("", "", " ", "\n\t  ") }
	var parts []string
	switch kind := r.IntN(6); {
	case depth == 0 || depth < 4 && kind == 0:
		for range r.IntN(8) {
			name := pick("Name", "NAME", "name", "id", "small", "count", "ratio", "o_k", "O_K", "o\x7fk", "o_\u212a", "shouted",
				"when", "next", "list", "bytes", "raw", "map", "any", "inner", "other", `n\u0061me`, "", "A_name_that_is_longer_than_the_table_has_lists")
			parts = append(parts, space()+`"`+name+`"`+space()+":"+randomJSON(r, depth+1))
		}
		return space() + "{" + strings.Join(parts, ",") + space() + "}" + space()
	case depth < 4 && kind == 1:
		for range r.IntN(4) {
			parts = append(parts, randomJSON(r, depth+1))
		}
		return "[" + strings.Join(parts, ",") + space() + "]"
	case kind < 4:
		for range r.IntN(5) {
			parts = append(parts, pick("7", "plain text", " ", `\"`, `\\`, `\n`, `\ud83d\ude00`, "é", "\xff", "<", "&", ">", "\u2028", "}", "]", "!#"))
		}
		return space() + `"` + strings.Join(parts, "") + `"` + space()
	}
	return space() + pick("null", "true", "false", "0", "-0", "12", "300", "-5", "1.5", "1e3", "2E-2", "9223372036854775807", "9223372036854775808") + space()
}

// checkText compares the package with a copy of it that has no overlay.
func checkText(t *testing.T, text []byte) {
	same := func(what string, got, want any) {
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s of %q gives\n%+v, want\n%+v", what, text, got, want)
		}
	}
	// Errors are of each package's own types, and are compared by all their fields.
	all := func(value any, err error, more ...any) []any {
		if err != nil {
			more = append(more, err.Error(), fmt.Sprintf("%v", reflect.Indirect(reflect.ValueOf(err))))
		}
		return append(more, value)
	}
	filled := func() *sample {
		return &sample{Name: "kept", ID: 1, Next: &sample{OK: true}, Bytes: []byte("kept"), Map: map[string]any{}}
	}
	for _, fresh := range []func() any{func() any { return filled() }, func() any { return new(any) }} {
		got, want := fresh(), fresh()
		same("Unmarshal", all(got, Unmarshal(text, got)), all(want, plain.Unmarshal(text, want)))
		stream := bytes.Repeat(text, 2)
		ours, theirs := NewDecoder(bytes.NewReader(stream)), plain.NewDecoder(bytes.NewReader(stream))
		for range 3 {
			got, want := fresh(), fresh()
			same("Decode", all(got, ours.Decode(got), ours.InputOffset()), all(want, theirs.Decode(want), theirs.InputOffset()))
		}
	}
	var got, want bytes.Buffer
	same("Compact", all(nil, Compact(&got, text)), all(nil, plain.Compact(&want, text)))
	same("Compact", got.String(), want.String())
	escaped, err := Marshal([]RawMessage{[]byte("1"), text})
	wantEscaped, wantErr := plain.Marshal([]RawMessage{[]byte("1"), text})
	same("Marshal", fmt.Sprint(escaped, err), fmt.Sprint(wantEscaped, wantErr))
}

func TestTheOverlayChangesNoResult(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := []byte(randomJSON(r, 0))
		if !plainlyValid(text) || valueEnd(text, spaceEnd(text, 0), 0) != len(bytes.TrimRight(text, " \n\t")) {
			t.Fatalf("%q is left to the library, or its end is not found", text)
		}
		checkText(t, text)
		checkText(t, text[:r.IntN(len(text))])
		const marks = "{}[]\":,\\ 0-.eux\x00\x1f"
		text[r.IntN(len(text))] = marks[r.IntN(len(marks))]
		checkText(t, text)
	}
}

func FuzzTheOverlay(f *testing.F) {
	for seed := range uint64(20) {
		f.Add([]byte(randomJSON(rand.New(rand.NewPCG(seed, 2)), 0)))
	}
	f.Fuzz(checkText)
}
