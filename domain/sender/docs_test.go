package sender

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestDocsTablesMatchThePresets(t *testing.T) {
	page, err := os.ReadFile(testkit.Path("docs", "senders.md"))
	testkit.OK(t, err)
	for name, row := range presets() {
		var cells []string
		for _, rest := range strings.Split(string(page), "\n| `"+name+"` | ")[1:] {
			line, _, _ := strings.Cut(rest, " |\n")
			cells = append(cells, strings.Split(line, " | ")...)
		}
		if len(cells) < 9 {
			t.Errorf("docs/senders.md lacks a row for %s", name)
			continue
		}
		window, id, overLimit := "none", "none", "429"
		if len(row.schemes) > 0 && row.schemes[0].timestamp.tolerance != 0 {
			window = fmt.Sprintf("%.0f s", row.schemes[0].timestamp.tolerance.Seconds())
		}
		if row.id != nil {
			id = "`" + row.id[0].name + "`"
		}
		if row.sendsOnce {
			overLimit = "queue"
		}
		want := []string{
			map[secretSource]string{fromOwner: "Yours", fromHandshake: "From the handshake"}[row.secretFrom],
			window, id, fmt.Sprint(cmp.Or(row.ackStatus, 202)), "", "", "", overLimit,
			fmt.Sprintf("%d MiB", max(1, row.largestBody>>20)),
		}
		for i, start := range want {
			if !strings.HasPrefix(cells[i], start) || cells[i] == "" {
				t.Errorf("docs/senders.md says %q of %s, and should start with %q", cells[i], name, start)
			}
		}
		if !slices.Contains([]string{"vector, SDK", "SDK", "vector", "source", "docs"}, cells[4]) {
			t.Errorf("%s is checked by %q", name, cells[4])
		}
	}
}
