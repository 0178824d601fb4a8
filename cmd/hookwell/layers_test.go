package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

const module = "github.com/hookwell/hookwell/"

// layers are the top-level folders. Each may import those before it.
var layers = []string{"domain", "eventstore", "projections", "runtime", "ingress", "cmd"}

// onlyIn keeps a library, or one of our packages, inside the packages that are its reason for being there.
var onlyIn = map[string][]string{
	"github.com/gofiber/fiber":      {"ingress/hooks", "cmd/bench"},
	"github.com/cockroachdb/pebble": {"eventstore", "cmd/bench"},
	// Guest code is compiled and run only in the sandbox process.
	"github.com/tetratelabs/wazero": {"runtime/guest"},
	module + "runtime/guest/engine": {"runtime/guest", "runtime/executor/sandbox"},
	// Nothing above the projections sees a key.
	module + "eventstore/kv": {"eventstore", "projections"},
	// The faces hold no rules: they reach the store through control.
	module + "eventstore": {"eventstore", "projections", "runtime", "ingress/control", "ingress/hooks", "ingress/metrics", "ingress/server", "cmd"},
}

// impure is what domain must not import.
var impure = []string{"os", "os/exec", "syscall", "log", "log/slog", "math/rand", "math/rand/v2"}

func under(path, prefix string) bool { return path == prefix || strings.HasPrefix(path, prefix+"/") }

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return under(path, layer) })
}

func TestWhoImportsWhom(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	testkit.OK(t, err)
	seen := map[int]bool{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		if seen[layerOf(importer)] = true; layerOf(importer) < 0 {
			t.Errorf("%s is outside the layout", importer)
		}
		forTests := strings.HasSuffix(importer, "test") || importer == "domain/testkit"
		for _, imported := range paths[1:] {
			ours, isOurs := strings.CutPrefix(imported, module)
			switch {
			case isOurs && layerOf(ours) > layerOf(importer):
				t.Errorf("%s imports %s, which is above it", importer, ours)
			case forTests:
			case imported == "testing":
				t.Errorf("%s imports testing", importer)
			case under(importer, "domain") && slices.Contains(impure, imported):
				t.Errorf("%s must be pure, and imports %s", importer, imported)
			default:
				for confined, places := range onlyIn {
					if under(imported, confined) && !slices.ContainsFunc(places, func(place string) bool { return under(importer, place) }) {
						t.Errorf("%s imports %s, which belongs in %v", importer, imported, places)
					}
				}
			}
		}
	}
	if len(seen) < len(layers) {
		t.Errorf("only %d layers were listed", len(seen))
	}
}
