package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
)

func readDoc(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testkit.OK(t, err)
	return string(text)
}

func TestEveryCommandAndOperationIsDocumented(t *testing.T) {
	commands, operations := readDoc(t, testkit.Path("docs", "commands.md")), readDoc(t, testkit.Path("docs", "api.md"))
	for _, leaf := range newParser(&cli{}).Model.Leaves(true) {
		if !regexp.MustCompile("`" + leaf.Path() + "[` ]").MatchString(commands) {
			t.Errorf("commands.md lacks %s", leaf.Path())
		}
	}
	for _, operation := range api.Operations() {
		if !strings.Contains(operations, "`"+operation.Name()+"`") {
			t.Errorf("api.md lacks %s", operation.Name())
		}
	}
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(testkit.Path("docs", "*.md"))
	testkit.OK(t, err)
	for _, page := range append(pages, testkit.Path("README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(readDoc(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			heading := "# " + strings.ReplaceAll(strings.TrimPrefix(link[2], "#"), "-", " ")
			if _, err := os.Stat(target); err != nil || link[2] != "" && !strings.Contains(strings.ToLower(strings.ReplaceAll(readDoc(t, target), "`", "")), heading) {
				t.Errorf("%s links to %s%s", filepath.Base(page), link[1], link[2])
			}
		}
	}
}
