// Package gopatch gives a Go build an overlay that makes parts of the standard library quicker in an export, and
// changes none of their results.
//
// The files of _std are added to the library's packages, and a few calls of them are put into the library's own
// files. Its test runs those packages' own tests with the overlay, so only a release that has passed it gets one.
package gopatch

import (
	"embed"
	"encoding/json"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Release is the release of Go that the overlay is made for, with all its minor revisions.
const Release = "go1.26"

//go:embed all:_std
var added embed.FS

// insertion puts code after a text that a file of the library has just once. It adds no line, so that stack traces
// still match the source.
type insertion struct{ file, after, code string }

var insertions = []insertion{
	{"encoding/json/scanner.go", "func checkValid(data []byte, scan *scanner) error {",
		"if plainlyValid(data) { return nil };"},
	{"encoding/json/indent.go", "func appendCompact(dst, src []byte, escape bool) ([]byte, error) {",
		"if plainlyValid(src) { return appendValidCompact(dst, src, escape), nil };"},
	{"encoding/json/stream.go", "\tscanp := dec.scanp\n\tvar err error",
		"; if n := dec.readQuickly(&err); n > 0 { return n, nil }; scanp = dec.scanp"},
	{"encoding/json/decode.go", "func (d *decodeState) skip() {", "if d.skipQuickly() { return };"},
	{"encoding/json/decode.go", "\tswitch data[i-1] {\n\tcase '\"':", "i = plainEnd(data, i);"},
	{"encoding/json/decode.go", "\tr := 0", "; r = plainEnd(s, 0)"},
	{"encoding/json/decode.go", "origErrorContext = *d.errorContext\n\t}\n\n\tfor {", "d.storeMembers(v, fields.members);"},
	{"encoding/json/encode.go", "\tbyFoldedName map[string]*field", "; members *memberTable"},
	{"encoding/json/encode.go", "return structFields{fields, exactNameIndex, foldedNameIndex", ", newMemberTable(t, fields)"},

	{"text/template/funcs.go", "err = fmt.Errorf(\"%v\", r)\n\t\t\t}\n\t\t}\n\t}()",
		"; if result, called := callDirectly(fun, args); called { return result, nil }"},
	{"text/template/template.go", "func New(name string) *Template {", "willWarm();"},

	{htmlTemplate, "\tesc     escaper", "; prepared map[*Template]*Template; lastPrepared *Template; watched []watched"},
	{htmlTemplate, "func New(name string) *Template {\n\tns := &nameSpace{set: make(map[string]*Template)}", "; willPrepare(ns)"},
	{htmlTemplate, "\tret.set[ret.Name()] = ret", "; willPrepare(ns)"},
	{htmlTemplate, "func (t *Template) Clone() (*Template, error) {", "t.catchUp();"},
	{htmlTemplate, "func (t *Template) Execute(wr io.Writer, data any) error {",
		"if escaped := t.escapedCopy(); escaped != nil { return escaped.text.Execute(wr, data) };"},
	{htmlTemplate, "func (t *Template) ExecuteTemplate(wr io.Writer, name string, data any) error {",
		"if escaped := t.escapedCopy(name); escaped != nil { return escaped.text.Execute(wr, data) };"},
	{htmlTemplate, "func (t *Template) checkCanParse() error {", "t.dropCopies();"},
	{htmlTemplate, "func (t *Template) new(name string) *Template {", "t.dropCopies();"},
	{htmlTemplate, "func (t *Template) Funcs(funcMap FuncMap) *Template {", "t.dropCopies();"},
	{htmlTemplate, "func (t *Template) Option(opt ...string) *Template {", "t.dropCopies();"},
}

const htmlTemplate = "html/template/template.go"

// Toolchain is a Go, as "go env" describes it.
type Toolchain struct{ GOROOT, GOVERSION, GOMODCACHE, GOEXPERIMENT, GOFLAGS string }

// Settings are the names to ask "go env" for.
var Settings = []string{"GOROOT", "GOVERSION", "GOMODCACHE", "GOEXPERIMENT", "GOFLAGS"}

// takesOverlay says no for a toolchain that go has downloaded, whose files it refuses to replace, and for a user who
// has an overlay or another library.
func (t Toolchain) takesOverlay() bool {
	release, _, _ := strings.Cut(t.GOVERSION, " ")
	downloaded := t.GOMODCACHE != "" && strings.HasPrefix(t.GOROOT, t.GOMODCACHE+string(filepath.Separator))
	return version.Lang(release) == Release && !downloaded && t.GOEXPERIMENT == "" && !strings.Contains(t.GOFLAGS, "-overlay")
}

// files returns the overlay by paths in the library, or nil if the library is not as expected.
func (t Toolchain) files() (map[string]string, error) {
	files := map[string]string{}
	for _, in := range insertions {
		if files[in.file] == "" {
			original, err := os.ReadFile(filepath.Join(t.GOROOT, "src", in.file))
			if err != nil {
				return nil, err
			}
			files[in.file] = string(original)
		}
		if strings.Count(files[in.file], in.after) != 1 {
			return nil, nil
		}
		files[in.file] = strings.Replace(files[in.file], in.after, in.after+in.code, 1)
	}
	return files, fs.WalkDir(added, "_std", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := added.ReadFile(path)
		files[strings.TrimPrefix(path, "_std/")] = string(content)
		return err
	})
}

// Flags writes the overlay into a directory, and returns the flags that make go use it. There are none for a
// toolchain that it is not made for, whose exports are slower and otherwise the same.
func (t Toolchain) Flags(dir string) ([]string, error) {
	if !t.takesOverlay() {
		return nil, nil
	}
	files, err := t.files()
	if files == nil || err != nil {
		return nil, err
	}
	return t.write(dir, files)
}

func (t Toolchain) write(dir string, files map[string]string) (flags []string, err error) {
	replace := map[string]string{}
	for name, content := range files {
		path := filepath.Join(dir, strings.ReplaceAll(name, "/", "-"))
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return nil, err
		}
		replace[filepath.Join(t.GOROOT, "src", name)] = path
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace}) // Strings always encode.
	path := filepath.Join(dir, "overlay.json")
	return []string{"-overlay=" + path}, os.WriteFile(path, overlay, 0o600)
}
