package main

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

//go:embed engine-licence.txt
var engineLicence []byte

//go:embed unicode-licence.txt
var unicodeLicence []byte

var licenceFile = regexp.MustCompile(`(?i)^(un)?(licen[cs]e|copying|notice|patents)([-._](txt|md|mit|apache.*|bsd.*))?$`)

// thirdPartyLicences returns the licence files of Go, of each module in a target's binary, of the engine and its
// libraries, and of the locale data. A module that has none fails the release.
func (r release) thirdPartyLicences(target string) ([]byte, error) {
	goRoot, err := r.goFor(target, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	listing, err := r.goFor(target, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	modules := slices.Compact(slices.Sorted(strings.SplitSeq(listing, "\n")))
	text := appendSection(nil, "quickjs-wasi "+jsengine.Version, engineLicence)
	text = appendSection(text, "Unicode CLDR", unicodeLicence)
	libraryFiles, err := r.libraries.Files()
	if err != nil {
		return nil, err
	}
	for _, spec := range slices.Sorted(maps.Keys(r.libraries)) {
		name, _, _ := strings.Cut(spec, "@")
		text = appendSection(text, spec, libraryFiles[path.Join("node_modules", name, "LICENSE")])
	}
	for _, module := range append([]string{"Go\t" + goRoot}, modules...) {
		if name, dir, found := strings.Cut(module, "\t"); found {
			if text, err = appendLicences(text, name, dir); err != nil {
				return nil, err
			}
		}
	}
	return text, nil
}

func appendLicences(text []byte, module, dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.IsDir() || !licenceFile.MatchString(entry.Name()) })
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no licence file in %s", module, dir)
	}
	for _, entry := range entries {
		licence, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		text = appendSection(text, module+": "+entry.Name(), licence)
	}
	return text, nil
}

func appendSection(text []byte, title string, body []byte) []byte {
	return fmt.Appendf(text, "%s\n%s\n%[1]s\n\n%[3]s\n\n", strings.Repeat("=", 80), title, body)
}
