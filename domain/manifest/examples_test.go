package manifest_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/testkit"
)

// parseExamples parses each manifest, webhook and verification that a text prints, and counts them.
func parseExamples(t *testing.T, path string) (count int) {
	text, err := os.ReadFile(path)
	testkit.OK(t, err)
	for _, example := range regexp.MustCompile(`(?ms)^\{$.*?^\}$`).FindAllString(string(text), -1) {
		switch export := gjson.Get(example, "export"); {
		case gjson.Get(example, "kody").Exists():
		case export.Exists():
			example = strings.Replace(withWebhooks(example), `"./run"`, export.Raw, 1)
		case gjson.Get(example, "secretName").Exists():
			example = withFields(`"verification":` + example)
		default:
			continue
		}
		if len(parse(t, example).Webhooks) == 0 {
			t.Errorf("no webhook in %s", example)
		}
		count++
	}
	return count
}

func TestDocsExamplesParse(t *testing.T) {
	for _, page := range []string{"manifest.md", "senders.md"} {
		if parseExamples(t, testkit.Path("docs", page)) < 2 {
			t.Errorf("found too few examples in %s", page)
		}
	}
}

// Kody's own documentation is not ours to commit, so it is read from beside the checkout.
func TestKodysDeclarationsParse(t *testing.T) {
	paths, _ := filepath.Glob(testkit.Path("..", "shared", "*", "*.txt"))
	if len(paths) == 0 {
		t.Skip("Kody's documentation is not beside the checkout")
	}
	count := 0
	for _, path := range paths {
		count += parseExamples(t, path)
	}
	if count != 6 {
		t.Errorf("parsed %d declarations, not 6", count)
	}
}
