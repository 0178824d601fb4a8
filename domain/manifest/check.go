package manifest

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// check records the faults of a value, and returns as much of it as has the right types, so that the checks between
// fields can still run. It returns nil for a value of the wrong type.
func (f *Faults) check(path string, r *rule, value gjson.Result) any {
	switch {
	case r.kind == "":
		return nil
	case r.kind == kindCondition:
		form, list, flag := conditionForms()
		if value.IsArray() {
			form = list
		} else if value.IsBool() {
			form = flag
		}
		return f.check(path, form, value)
	case r.kind == kindValues:
		return f.checkValues(path, value)
	case r.kind == kindObject && value.IsObject():
		return f.checkObject(path, r, value)
	case r.kind == kindArray && value.IsArray():
		return f.checkArray(path, r, value)
	case r.kind == kindString && value.Type == gjson.String:
		f.checkString(path, r, value.Str)
		return value.Str
	case r.kind == kindBoolean && value.IsBool():
		return value.Bool()
	case r.kind == kindInteger && value.Type == gjson.Number:
		n := value.Num
		inRange := n == math.Trunc(n) && n >= float64(r.min) && n <= float64(r.max)
		switch {
		case inRange && (r.numbers == nil || slices.Contains(r.numbers, int(n))):
			return int(n)
		case r.numbers != nil:
			f.add(path, "must be one of %v", r.numbers)
		default:
			f.add(path, "must be a whole number from %d to %d", r.min, r.max)
		}
		return nil
	}
	wanted := map[string]string{
		kindObject: "an object", kindArray: "an array", kindString: "a string",
		kindBoolean: "true or false", kindInteger: "a whole number",
	}[r.kind]
	f.add(path, "must be %s, not %s", wanted, describe(value))
	return nil
}

func describe(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "an object"
	case value.IsArray():
		return "an array"
	case value.Type == gjson.String:
		return "a string in quotes"
	case value.Type == gjson.Number:
		return "a number"
	}
	return value.Raw // true, false or null
}

func (f *Faults) checkString(path string, r *rule, value string) {
	switch {
	case r.isSecret:
		if !IsSecretName(value) {
			f.add(path, `must be a secret's name (up to 128 letters, digits, "_", "." and "-"), never its value; `+
				"store the value with: hookwell secret set NAME")
		}
	case utf8.RuneCountInString(value) > r.max:
		f.add(path, "is longer than %d characters", r.max)
	case r.choices != nil && !slices.Contains(r.choices, value):
		f.add(path, "cannot be %s; %s", quote(value), hint(value, r.choices))
	case r.pattern != nil && !r.pattern.MatchString(value):
		f.add(path, "must be %s; it is %s", r.form, quote(value))
	}
}

func (f *Faults) checkArray(path string, r *rule, value gjson.Result) []any {
	var items []any
	value.ForEach(func(_, item gjson.Result) bool {
		if len(items) == r.max {
			f.add(path, "has more than %d items", r.max)
			return false
		}
		items = append(items, f.check(element(path, len(items)), r.item, item))
		return true
	})
	if len(items) < r.min {
		f.add(path, "is empty")
	}
	return items
}

func (f *Faults) checkObject(path string, r *rule, value gjson.Result) map[string]any {
	fields, miscased := map[string]any{}, map[string]string{}
	value.ForEach(func(key, member gjson.Result) bool {
		at := child(path, key.Str)
		_, repeated := fields[key.Str]
		switch known := r.field(key.Str); {
		case repeated:
			f.add(at, "is given twice")
		case r.values != nil && len(fields) == r.max:
			f.add(path, "has more than %d keys", r.max)
		case r.values != nil:
			f.checkString(at, new(line("", "")), key.Str)
			fields[key.Str] = f.check(at, r.values, member)
		case known != nil:
			fields[key.Str] = f.check(at, known, member)
		case !r.open && len(f.List) == maxFaults:
			f.Omitted++ // without the cost of a suggestion
		case !r.open:
			f.add(at, "%s", r.whyUnknown(key.Str))
		case r.field(strings.ToLower(key.Str)) != nil:
			miscased[strings.ToLower(key.Str)] = at
		}
		return true
	})
	for i := range r.fields {
		key := r.fields[i].key
		switch _, given := fields[key]; {
		case given:
		case r.fields[i].required:
			f.add(child(path, key), "is required")
		case miscased[key] != "":
			// Other tools' keys are ignored, but "Kody" or "Webhooks" would silently publish no webhook.
			f.add(miscased[key], "must be in lower case: %q", key)
		}
	}
	return fields
}

func (r *rule) whyUnknown(key string) string {
	if slices.Contains([]string{"secret", "secretvalue", "signingsecret", "key", "token", "value"}, strings.ToLower(key)) {
		return "a secret is never written in the manifest; store it with \"hookwell secret set NAME\", " +
			"and give NAME as verification.secretName"
	}
	for i := range r.fields {
		if r.fields[i].field(key) != nil && key != "header" && key != "method" {
			return "is not a known key here; it belongs inside " + quote(r.fields[i].key)
		}
	}
	return "is not a known key; " + hint(key, r.keys())
}
