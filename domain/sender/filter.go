package sender

import (
	"fmt"
	"slices"
	"strings"
)

// Filter chooses requests by their values. A key names a place, such as "header:x-github-event", "field:/ref",
// "form:command" or "query:topic", and a request must have one of the listed values in each. It is stored in events.
type Filter map[string][]string

// filterPlace returns the place that a Filter's key names. Its in is empty if there is no such kind.
func filterPlace(key string) place {
	switch kind, name, _ := strings.Cut(key, ":"); strings.ToLower(kind) {
	case "header":
		return header(name)[0]
	case "field":
		return field(name)[0]
	case "form":
		return place{in: inForm, name: name}
	case "query":
		return place{in: inQuery, name: name}
	}
	return place{}
}

// CheckFilterKey says what is wrong with a Filter's key, if anything is.
func CheckFilterKey(key string) error {
	p := filterPlace(key)
	if p.name == "" || p.in == inHeader && !isHeaderName(p.name) || p.in == inJSON && !isPointer(p.name) {
		return fmt.Errorf("must name a place in the request, such as %q, %q, %q or %q",
			"header:x-github-event", "field:/repository/name", "form:command", "query:topic")
	}
	return nil
}

// Matches compares values as text, in which a JSON number or boolean is as it was written. A listed value that ends
// in "*" stands for all that begin with the rest.
func (f Filter) Matches(r *Request) bool {
	for key, patterns := range f {
		p := filterPlace(key)
		value, found := p.lookUp(r)
		covers := func(pattern string) bool {
			prefix, isPrefix := strings.CutSuffix(pattern, "*")
			return value == pattern || isPrefix && strings.HasPrefix(value, prefix)
		}
		if !found || !slices.ContainsFunc(patterns, covers) {
			return false
		}
	}
	return true
}
