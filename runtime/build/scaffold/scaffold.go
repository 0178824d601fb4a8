// Package scaffold writes a new package, which works as it stands and needs no download.
package scaffold

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/runtime/sdk"
	"github.com/hookwell/hookwell/runtime/sdk/ts"
)

// What every new package has.
const (
	// Webhook is the name of its one webhook, which is sync and needs no secret.
	Webhook = "hello"
	// Payload is the file with a sample body.
	Payload = "payload.json"
)

// A template's name ends in .tmpl, so that the Go tools do not take it for a part of this module.
//
//go:embed all:templates
var templates embed.FS

const (
	sdkDir     = "hookwell-sdk"
	maxIDBytes = 40
)

// files holds contents by slash-separated path.
type files map[string]string

// Write writes a package in lang, which is go, ts or rust, into dir. If one of its files is already there,
// nothing is written.
func Write(dir, lang string) error {
	all, err := filesFor(strings.ToLower(lang), ID(dir))
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(all))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already exists, so nothing was written: choose a new directory", filepath.Join(dir, name))
		}
	}
	for _, name := range names {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(all[name]), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var idWords = regexp.MustCompile(`[a-z0-9]+`)

// ID returns the kody.id that Write gives a package in dir: the directory's name, made fit for a URL.
func ID(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	id := strings.Join(idWords.FindAllString(strings.ToLower(filepath.Base(dir)), -1), "-")
	return cmp.Or(strings.TrimSuffix(id[:min(len(id), maxIDBytes)], "-"), "package")
}

func filesFor(lang, id string) (files, error) {
	all := files{}
	var target string
	var err error
	switch lang {
	case "ts":
		target, err = "./src/hello.ts", all.add(ts.Files, ".", ".")
	case "go":
		target, err = "./hello", all.add(sdk.Files, "go", sdkDir)
		all[sdkDir+"/go.mod"] = sdk.GoMod
	case "rust":
		target, err = "./Cargo.toml", all.add(sdk.Files, "rust", sdkDir)
	default:
		err = fmt.Errorf("there is no language %q: use --lang go, ts or rust", lang)
	}
	if err != nil {
		return nil, err
	}
	own := files{}
	if err := cmp.Or(own.add(templates, "templates/all", "."), own.add(templates, "templates/"+lang, ".")); err != nil {
		return nil, err
	}
	fill := strings.NewReplacer("{{id}}", id, "{{target}}", target)
	for name, text := range own {
		all[strings.TrimSuffix(name, ".tmpl")] = fill.Replace(text)
	}
	return all, nil
}

// add takes the files under from, and puts them under to.
func (f files) add(source fs.FS, from, to string) error {
	tree, err := fs.Sub(source, from)
	if err != nil {
		return err
	}
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		f[path.Join(to, name)] = string(content)
		return err
	})
}
