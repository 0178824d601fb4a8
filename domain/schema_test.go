package domain

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

var updateSchema = flag.Bool("update-schema", false, "add new members to docs/events.txt")

// members lists the JSON members under a Go type, one a line.
func members(path string, t reflect.Type) (lines []string) {
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ MarshalJSON() ([]byte, error) }]())
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case kind == reflect.Pointer:
		return members(path, t.Elem())
	case custom, kind == reflect.Interface:
		return []string{path + " any"}
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		return []string{path + " string"}
	case kind == reflect.Slice, kind == reflect.Array:
		return members(path+"[]", t.Elem())
	case kind == reflect.Map:
		return members(path+".*", t.Elem())
	case kind == reflect.String, kind == reflect.Bool:
		return []string{path + " " + kind.String()}
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, members(path, field.Type)...)
		case field.IsExported() && name != "-":
			lines = append(lines, members(path+"."+cmp.Or(name, "UNTAGGED"), field.Type)...)
		}
	}
	return lines
}

// The file is the written format, so no change to a Go type, a manifest's included, alters the log unnoticed.
func TestTheSchemaIsAsWrittenDown(t *testing.T) {
	var lines []string
	for _, declared := range schema {
		name := fmt.Sprintf("%s/%d", declared.name, declared.version)
		lines = slices.Concat(lines, []string{name}, members(name+" ", reflect.TypeOf(declared.sample)))
	}
	path := testkit.Path("docs", "events.txt")
	text, err := os.ReadFile(path)
	testkit.OK(t, err)
	written := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range written {
		if !slices.Contains(lines, line) {
			t.Errorf("%q is gone, and logs that hold it must keep opening", line)
		}
	}
	if *updateSchema && !t.Failed() {
		testkit.OK(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
		return
	}
	for _, line := range lines {
		if !slices.Contains(written, line) || strings.Contains(line, "UNTAGGED") {
			t.Errorf("%q is not written down: give it a JSON name, and run `go test ./domain -update-schema`", line)
		}
	}
}
