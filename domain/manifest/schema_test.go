package manifest

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookwell/hookwell/domain/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/manifest.schema.json")

func TestSchemaFileIsCurrent(t *testing.T) {
	path := testkit.Path("docs", "manifest.schema.json")
	if *update {
		testkit.OK(t, os.WriteFile(path, Schema(), 0o644))
	}
	onDisk, err := os.ReadFile(path)
	testkit.OK(t, err)
	if !bytes.Equal(onDisk, Schema()) {
		t.Error("docs/manifest.schema.json is stale; run: go test ./domain/manifest -run SchemaFile -update")
	}
}

// eachValue visits every value that the rules describe, by its sjson path.
func eachValue(path string, r *rule, visit func(path string, r *rule)) {
	if path != "" {
		visit(path[1:], r)
	}
	if r.values != nil {
		eachValue(path+".any", r.values, visit)
	}
	if r.item != nil {
		eachValue(path+".0", r.item, visit)
	}
	for i := range r.fields {
		eachValue(path+"."+r.fields[i].key, &r.fields[i], visit)
	}
}

// Every key is given each of many values, and left out. An independent validator must then judge by the schema just as
// we judge single values, and never refuse what Parse accepts.
func TestSchemaAgreesWithTheValidator(t *testing.T) {
	var schema jsonschema.Schema
	testkit.OK(t, json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	testkit.OK(t, err)

	const base = `{"name":"p","exports":{"./a":"./a.ts"},"kody":{"webhooks":[{"name":"a","export":"a",
		"verification":{"type":"hmac-sha256","header":"x","secretName":"s"}}]}}`
	values := append(strings.Fields(`null true {} {"other":1} [] ["a"] [1] -1 0 1 1.0 1.5 100 101 200 203 204 600 601
		1000 1001 3650 3651 86400 86401 "" "a" "A" "a-b" "a--b" "a\n" "*" "a*" "é" "/a/b" "/a~2" "@a/b" "body" "SYNC"
		"0123456789abcdef0123456789abcdef"`),
		`"`+strings.Repeat("x", 129)+`"`, `"`+strings.Repeat("é", 4096)+`"`, `"`+strings.Repeat("x", 4097)+`"`,
		`[`+strings.Repeat(`"a",`, 100)+`"a"]`)
	verdicts := map[bool]int{}
	rules := manifestRule()
	judge := func(text string, err error) {
		testkit.OK(t, err)
		var instance any
		testkit.OK(t, json.Unmarshal([]byte(text), &instance))
		var faults Faults
		faults.check("", &rules, gjson.Parse(text))
		_, parseErr := Parse([]byte(text))
		schemaErr := resolved.Validate(instance)
		if (schemaErr == nil) != (len(faults.List) == 0) || (parseErr == nil && schemaErr != nil) {
			t.Errorf("%.300s\nthe schema: %v\nwe: %v", text, schemaErr, parseErr)
		}
		verdicts[schemaErr == nil]++
	}
	eachValue("", &rules, func(path string, r *rule) {
		judge(sjson.Delete(base, path))
		for _, value := range values {
			judge(sjson.SetRaw(base, path, value))
		}
		for _, choice := range r.choices {
			judge(sjson.Set(base, path, choice))
		}
	})
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("too few cases: %v", verdicts)
	}
}

func TestDocsNameEveryKey(t *testing.T) {
	page, err := os.ReadFile(testkit.Path("docs", "manifest.md"))
	testkit.OK(t, err)
	rules := manifestRule()
	eachValue("", &rules, func(path string, r *rule) {
		if r.key != "" && !bytes.Contains(page, []byte(r.key+"` |")) {
			t.Errorf("docs/manifest.md has no row for %s", path)
		}
	})
}
