package manifest

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

const (
	maxExports        = 10 * MaxWebhooks
	maxConditionDepth = 8
	maxPathBytes      = 1024
)

// readExports resolves npm's "exports". Entries that no webhook could name (patterns, null, types alone) are left out.
func (f *Faults) readExports(value gjson.Result) map[string]string {
	exports := map[string]string{}
	add := func(at, key string, target gjson.Result) {
		file, found := resolve(target, maxConditionDepth)
		_, repeated := exports[key]
		switch {
		case target.Type == gjson.Number || target.IsBool():
			f.add(at, "must be a path or an object of conditions, not %s", describe(target))
		case !found || strings.Contains(key, "*"):
		case repeated:
			f.add(at, "is given twice")
		case len(exports) == maxExports:
			f.add("exports", "has more than %d entries", maxExports)
		case strings.ContainsFunc(key, unicode.IsControl):
			f.add(at, "has a control character in its name")
		default:
			exports[key] = file
			if !isInsidePackage(file) {
				f.add(at, `must be a path inside the package, with forward slashes, such as "./src/handler.ts"; it is %s`,
					quote(file))
			}
		}
	}
	hasSubpaths := false
	if value.IsObject() {
		value.ForEach(func(key, target gjson.Result) bool {
			if key.Str == "." || strings.HasPrefix(key.Str, "./") {
				hasSubpaths = true
				add(child("exports", key.Str), key.Str, target)
			}
			return true
		})
	}
	if !hasSubpaths {
		add("exports", ".", value)
	}
	return exports
}

// resolve picks a target as Node does: the first, in the order written, whose condition holds. Exports run as ES
// modules outside Node and browsers, so those conditions count only when there is nothing else.
func resolve(target gjson.Result, depth int) (file string, found bool) {
	if target.Type == gjson.String {
		return target.Str, true
	}
	if depth == 0 || target.Type != gjson.JSON {
		return "", false
	}
	for _, conditions := range [][]string{{"wasm", "worker", "import", "module", "default"}, {"browser", "node", "require"}} {
		target.ForEach(func(key, inner gjson.Result) bool {
			if target.IsArray() || slices.Contains(conditions, key.Str) {
				file, found = resolve(inner, depth-1)
			}
			return !found
		})
		if found || target.IsArray() {
			break
		}
	}
	return file, found
}

func isInsidePackage(file string) bool {
	return file != "" && len(file) <= maxPathBytes && fs.ValidPath(path.Clean(file)) &&
		!strings.ContainsAny(file, `\:`) && !strings.ContainsFunc(file, unicode.IsControl)
}

// ExportKey spells the name of an export as a key of "exports".
func ExportKey(export string) string {
	if export == "." || strings.HasPrefix(export, "./") {
		return export
	}
	return "./" + export
}

// whyNoExport helps with a key that is not in exports.
func whyNoExport(key string, exports map[string]string) string {
	const mostToSearch = 50
	if len(exports) > 0 && len(exports) <= mostToSearch {
		keys := slices.Sorted(maps.Keys(exports))
		for _, other := range keys {
			if path.Clean(exports[other]) == path.Clean(key) {
				return "give the key, " + quote(other) + ", not its file"
			}
		}
		if meant := nearest(key, keys); meant != "" {
			return "did you mean " + quote(meant) + "?"
		}
	}
	return `add it as "exports": {` + quote(key) + `: "./path/to/handler"}`
}
