package manifest

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Schema returns a JSON Schema of package.json, for editors. It is printed from the rules that Parse checks each value
// by. What holds between fields, such as that an export exists, is for Parse alone.
func Schema() []byte {
	rules := manifestRule()
	root := rules.schema()
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "A Hookwell package's package.json"
	data, err := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		panic(err) // the rules hold only strings, numbers and booleans
	}
	return append(data, '\n')
}

func (r *rule) schema() map[string]any {
	s := map[string]any{}
	set := func(present bool, keyword string, value any) {
		if present {
			s[keyword] = value
		}
	}
	set(r.kind != "" && r.kind != kindCondition && r.kind != kindValues, "type", r.kind)
	set(r.about != "", "description", r.about)
	set(r.fallback != nil, "default", r.fallback)
	switch r.kind {
	case kindString:
		set(r.choices != nil, "enum", r.choices)
		set(r.choices == nil, "maxLength", r.max)
		set(r.isSecret, "not", map[string]string{"pattern": secretValue.String()})
		if r.pattern != nil {
			s["pattern"] = r.pattern.String()
		}
	case kindInteger:
		set(r.numbers != nil, "enum", r.numbers)
		s["minimum"], s["maximum"] = r.min, r.max
	case kindCondition:
		one, list, flag := conditionForms()
		s["anyOf"] = []any{one.schema(), list.schema(), flag.schema()}
	case kindValues:
		s["anyOf"] = valuesSchema()
	case kindArray:
		set(r.min > 0, "minItems", r.min)
		s["items"], s["maxItems"] = r.item.schema(), r.max
	case kindObject:
		if r.values != nil {
			s["additionalProperties"], s["maxProperties"] = r.values.schema(), r.max
			break
		}
		properties := map[string]any{}
		var required []string
		for i := range r.fields {
			properties[r.fields[i].key] = r.fields[i].schema()
			if r.fields[i].required {
				required = append(required, r.fields[i].key)
			}
		}
		s["properties"] = properties
		set(required != nil, "required", required)
		set(!r.open, "additionalProperties", false)
	}
	return s
}
