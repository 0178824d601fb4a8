package rerun

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
)

const (
	// maxDifferences is how many places Diff lists, and maxDiffDepth how deep it looks for them.
	maxDifferences = 20
	maxDiffDepth   = 32
)

// Diff lists where two results differ as JSON values, by JSON Pointer. Spacing and the order of members do not count.
func Diff(then, now jsontext.Value) []string {
	var d differ
	d.compare("", canonical(then), canonical(now), 0)
	if d.count > maxDifferences {
		d.lines = append(d.lines, fmt.Sprintf("and %d more", d.count-maxDifferences))
	}
	return d.lines
}

// canonical keeps large integers exact. A value that has no canonical form is compared as it stands.
func canonical(value jsontext.Value) jsontext.Value {
	if clone := value.Clone(); clone.Canonicalize(jsontext.CanonicalizeRawInts(false)) == nil {
		return clone
	}
	return value
}

type differ struct {
	lines []string
	count int
}

// compare takes nil for a value that is absent.
func (d *differ) compare(at jsontext.Pointer, then, now jsontext.Value, depth int) {
	if bytes.Equal(then, now) {
		return
	}
	before := d.count
	if depth < maxDiffDepth && then.Kind() == now.Kind() {
		if a, b, ok := parts[map[string]jsontext.Value](then, now); ok {
			names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))))
			for _, name := range slices.Compact(names) {
				d.compare(at.AppendToken(name), a[name], b[name], depth+1)
			}
		} else if a, b, ok := parts[[]jsontext.Value](then, now); ok {
			for i := range max(len(a), len(b)) {
				d.compare(at.AppendToken(fmt.Sprint(i)), element(a, i), element(b, i), depth+1)
			}
		}
	}
	if d.count > before {
		return
	}
	if d.count++; d.count <= maxDifferences {
		d.lines = append(d.lines, fmt.Sprintf("result%.200s: was %s, now %s", at, shown(then), shown(now)))
	}
}

func parts[T any](then, now jsontext.Value) (a, b T, ok bool) {
	ok = json.Unmarshal(then, &a, domain.AnyJSON) == nil && json.Unmarshal(now, &b, domain.AnyJSON) == nil
	return a, b, ok
}

func element(list []jsontext.Value, i int) jsontext.Value {
	if i < len(list) {
		return list[i]
	}
	return nil
}

func shown(value jsontext.Value) string {
	if value == nil {
		return "absent"
	}
	if short := fmt.Sprintf("%.120s", string(value)); len(short) < len(value) {
		return short + "…"
	}
	return string(value)
}
