package json

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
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
	Number     Number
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
			name := pick("Name", "NAME", "name", "id", "small", "count", "ratio", "o_k", "O_K", "o\x7fk", "o_\u212a", "number", "shouted",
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

// scans reports whether the library's own scanner takes a text.
func scans(text []byte) bool {
	var scan scanner
	scan.reset()
	for _, c := range text {
		if scan.step(&scan, c) == scanError {
			return false
		}
	}
	return scan.eof() != scanError
}

// nestedDeeply puts a text deeper than the overlay decides, which leaves it to the library.
func nestedDeeply(text []byte) []byte {
	return []byte(strings.Repeat("[", 70) + string(text) + strings.Repeat("]", 70))
}

func checkText(t *testing.T, text []byte) {
	valid := scans(text)
	if plainlyValid(text) && !valid {
		t.Fatalf("%q is taken as valid", text)
	}
	for _, escape := range []bool{false, true} {
		got, _ := appendCompact([]byte("<"), text, escape)
		want, _ := appendCompact(nil, nestedDeeply(text), escape)
		if valid && string(nestedDeeply(got[1:])) != string(want) {
			t.Fatalf("%q is compacted to %q", text, got)
		}
	}

	decode := func(from io.Reader) (value sample, outcome string) {
		value = sample{Name: "kept", ID: 1, Next: &sample{OK: true}, Bytes: []byte("kept"), Map: map[string]any{}}
		decoder := NewDecoder(from)
		err := decoder.Decode(&value)
		return value, fmt.Sprintf("%v, then at %d", err, decoder.InputOffset())
	}
	got, outcome := decode(bytes.NewReader(text))
	// Without its table, and a byte at a time, a struct is decoded as the library alone would.
	fields := cachedTypeFields(reflect.TypeFor[sample]())
	fieldCache.Store(reflect.TypeFor[sample](), structFields{fields.list, fields.byExactName, fields.byFoldedName, nil})
	want, wantOutcome := decode(iotest.OneByteReader(bytes.NewReader(text)))
	fieldCache.Store(reflect.TypeFor[sample](), fields)
	if fields.members == nil || outcome != wantOutcome || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q gives\n%+v, %s; want\n%+v, %s", text, got, outcome, want, wantOutcome)
	}
}

func TestTheOverlayChangesNoResult(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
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
