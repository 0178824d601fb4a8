package bundle

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxConditionDepth bounds the nesting of conditions in an "exports" field.
const maxConditionDepth = 16

// matchExports returns the file that a package's "exports" field gives for a subpath, or "".
func matchExports(exports gjson.Result, subpath, style string) string {
	if first := exports.Get("@keys.0"); exports.IsObject() && strings.HasPrefix(first.Str, ".") {
		return matchSubpath(exports, subpath, style)
	}
	if subpath != "." {
		return ""
	}
	return choose(exports, style)
}

func matchSubpath(table gjson.Result, subpath, style string) string {
	target, star := matchPattern(table, subpath)
	return strings.ReplaceAll(choose(target, style), "*", star)
}

// matchPattern finds name among an object's keys: itself, or else the pattern with the longest text before
// its "*". It also returns the text that "*" stood for.
func matchPattern(table gjson.Result, name string) (value gjson.Result, star string) {
	longest := -1
	table.ForEach(func(key, candidate gjson.Result) bool {
		if key.Str == name {
			value, star = candidate, ""
			return false
		}
		before, after, isPattern := strings.Cut(key.Str, "*")
		rest, starts := strings.CutPrefix(name, before)
		middle, ends := strings.CutSuffix(rest, after)
		if isPattern && starts && ends && len(before) > longest {
			value, star, longest = candidate, middle, len(before)
		}
		return true
	})
	return value, star
}

// choose picks the target meant for a runtime with web APIs or, if a package has none, the one for Node.
func choose(target gjson.Result, style string) string {
	forWeb := matchConditions(target, []string{"hookwell", "worker", "browser", "module", style, "default"}, 0)
	if forWeb != "" {
		return forWeb
	}
	return matchConditions(target, []string{"workerd", "node", "import", "require", "default"}, 0)
}

func matchConditions(target gjson.Result, conditions []string, depth int) (file string) {
	if target.Type != gjson.JSON || depth > maxConditionDepth {
		return target.Str
	}
	target.ForEach(func(condition, choice gjson.Result) bool {
		if target.IsArray() || slices.Contains(conditions, condition.Str) {
			file = matchConditions(choice, conditions, depth+1)
		}
		return file == ""
	})
	return file
}
