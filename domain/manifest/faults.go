package manifest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxFaults is how many faults are listed. Any more are only counted.
const maxFaults = 2 * MaxWebhooks

// Fault is one thing wrong with a manifest. Both fields are safe to print on a terminal.
type Fault struct {
	Path    string `json:"path"` // such as kody.webhooks[0].name; "" for the file as a whole
	Message string `json:"message"`
}

// Faults is the error of Parse.
type Faults struct {
	List    []Fault `json:"faults"`
	Omitted int     `json:"omitted,omitzero"` // how many more there are

	paths map[string]bool
}

// Error lists the faults, one to a line.
func (f *Faults) Error() string {
	if len(f.List) == 1 && f.List[0].Path == "" {
		return "package.json " + f.List[0].Message
	}
	var text strings.Builder
	if total := len(f.List) + f.Omitted; total == 1 {
		text.WriteString("package.json has a fault:")
	} else {
		fmt.Fprintf(&text, "package.json has %d faults:", total)
	}
	for _, fault := range f.List {
		fmt.Fprintf(&text, "\n  %s: %s", fault.Path, fault.Message)
	}
	if f.Omitted > 0 {
		fmt.Fprintf(&text, "\n  and %d more", f.Omitted)
	}
	return text.String()
}

// add records a fault, unless the path has one: a second is nearly always an echo of the first.
func (f *Faults) add(path, format string, args ...any) {
	switch {
	case f.paths[path]:
	case len(f.List) == maxFaults:
		f.Omitted++
	default:
		if f.paths == nil {
			f.paths = map[string]bool{}
		}
		f.paths[path] = true
		f.List = append(f.List, Fault{path, fmt.Sprintf(format, args...)})
	}
}

// maxShown is the most of a user's key or value that a message repeats.
const maxShown = 64

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$]*$`)

func child(path, key string) string {
	if len(key) > maxShown || !plainKey.MatchString(key) {
		return path + "[" + quote(key) + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func quote(text string) string {
	if len(text) > maxShown {
		text = strings.ToValidUTF8(text[:maxShown], "") + "…"
	}
	return strconv.Quote(text)
}

// nearest returns the choice that was probably meant, or "".
func nearest(given string, choices []string) string {
	if len(given) > maxShown {
		return ""
	}
	fold := func(text string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(text, "_", ""), "-", ""))
	}
	given = fold(given)
	best, bestDistance := "", min(len(given)/4+2, 4)
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(given, fold(choice))
		if len(given) >= 4 && strings.HasPrefix(fold(choice), given) {
			distance = min(distance, 2)
		}
		if distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	return best
}

// hint suggests the nearest choice, or else lists them all.
func hint(given string, choices []string) string {
	if meant := nearest(given, choices); meant != "" {
		return "did you mean " + quote(meant) + "?"
	}
	return "the choices are " + strings.Join(choices, ", ")
}
