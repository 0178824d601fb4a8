package bundle

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// resolver finds imports as Node and TypeScript do, but within a Source. esbuild's own resolver cannot be
// confined: it follows links, and reads package.json, tsconfig.json and node_modules of every parent directory.
type resolver struct {
	source  Source
	configs sync.Map // file name → fields
	found   sync.Map // name → what source.Find gives
}

// fields are the top-level members of a JSON file. They are nil for a file that does not exist.
type fields map[string]gjson.Result

// disabled is the name of a module that a package's "browser" field turns off.
const disabled = "(disabled)"

// builtinPrefix begins what resolve returns for one of Node's modules. No file's name can begin so.
const builtinPrefix = "/node:"

func (r *resolver) config(name string) fields {
	if known, ok := r.configs.Load(name); ok {
		return known.(fields)
	}
	var members fields
	if text, err := r.source.Read(name); err == nil {
		members = gjson.ParseBytes(pretty.Spec(bytes.TrimPrefix(text, []byte("\ufeff")))).Map()
	}
	if r.needsNodeBuild(path.Dir(name), members) {
		members = forNode(members)
	} else if members["name"].Str == "@smithy/core" {
		members = withNodeChecksums(members)
	}
	r.configs.Store(name, members)
	return members
}

// find asks the source once for each name. The files of a large SDK import the same few names thousands of times.
func (r *resolver) find(name string) string {
	file, ok := r.found.Load(name)
	if !ok {
		file, _ = r.found.LoadOrStore(name, r.source.Find(name))
	}
	return file.(string)
}

func (r *resolver) packageAt(dir string) fields { return r.config(path.Join(dir, "package.json")) }

// owner returns the nearest package around a file.
func (r *resolver) owner(file string) (dir string, pkg fields) {
	for dir = path.Dir(file); ; dir = path.Dir(dir) {
		if pkg = r.packageAt(dir); pkg != nil || dir == "." {
			return dir, pkg
		}
	}
}

// resolve returns the file that importer means by spec. style is "import" or "require".
func (r *resolver) resolve(importer, spec, style string) (string, error) {
	dir, pkg := r.owner(importer)
	from := path.Dir(importer)
	if strings.HasPrefix(spec, "#") {
		if target := matchSubpath(pkg["imports"], spec, style); target != "" {
			from, spec = dir, target
		}
	} else if swap, ok := pkg["browser"].Map()[spec]; ok && !isRelative(spec) {
		if swap.Type == gjson.False {
			return disabled, nil
		}
		from, spec = dir, swap.String()
	}
	if !isRelative(spec) && !path.IsAbs(spec) {
		return r.resolveBare(from, spec, style)
	}
	name := path.Join(from, spec)
	if path.IsAbs(spec) || !fs.ValidPath(name) {
		return "", fmt.Errorf("%q is outside the package's directory", spec)
	}
	if file := r.fileOrDirectory(name); file != "" {
		return r.forBrowser(file), nil
	}
	return "", fmt.Errorf("cannot find %q in the package's directory", spec)
}

func isRelative(spec string) bool {
	first, _, _ := strings.Cut(spec, "/")
	return first == "." || first == ".."
}

func (r *resolver) resolveBare(from, spec, style string) (string, error) {
	if file := r.aliased(spec); file != "" && !strings.Contains(from, "node_modules") {
		return file, nil
	}
	if name := strings.TrimPrefix(spec, "node:"); isBuiltin(name) && spec != "sqlite" {
		return builtinPrefix + name, nil
	}
	name, subpath := splitPackage(spec)
	spec = strings.TrimSuffix(spec, "/") // "punycode/" asks for the npm package and not for the built-in.
	for dir := from; fs.ValidPath(spec); dir = path.Dir(dir) {
		root := path.Join(dir, "node_modules", name)
		if exports := r.packageAt(root)["exports"]; exports.Type != gjson.Null {
			target := matchExports(exports, strings.TrimSuffix(subpath, "/"), style)
			if file := r.file(path.Join(root, target)); target != "" && file != "" {
				return r.forBrowser(file), nil
			}
			return "", fmt.Errorf("the npm package %s does not export %q", name, subpath)
		}
		if file := r.fileOrDirectory(path.Join(root, subpath)); file != "" {
			return r.forBrowser(file), nil
		}
		if dir == "." {
			break
		}
	}
	switch {
	case strings.HasPrefix(spec, "node:"):
		return "", fmt.Errorf("%q is not one of the Node built-ins that exports have", spec)
	case strings.Contains(name, ":"):
		return "", fmt.Errorf("cannot import %q: exports import their own files, npm packages and %q", spec, runtimeModule)
	}
	return "", notInstalled{spec, name}
}

type notInstalled struct{ spec, name string }

func (e notInstalled) Error() string {
	return fmt.Sprintf("cannot find %q in the package's own node_modules: run `npm install %s` in its directory",
		e.spec, e.name)
}

// isOptional reports whether a file's package says that it can do without another.
func (r *resolver) isOptional(importer, name string) bool {
	_, pkg := r.owner(importer)
	name = gjson.Escape(name)
	return pkg["optionalDependencies"].Get(name).Exists() || pkg["peerDependenciesMeta"].Get(name+".optional").Bool()
}

// splitPackage turns "@a/b/c" into "@a/b" and "./c".
func splitPackage(spec string) (name, subpath string) {
	parts, length := strings.Split(spec, "/"), 1
	if strings.HasPrefix(spec, "@") && len(parts) > 1 {
		length = 2
	}
	name = strings.Join(parts[:length], "/")
	return name, "." + spec[len(name):]
}

// aliased applies "paths" and "baseUrl" of the package's tsconfig.json.
func (r *resolver) aliased(spec string) string {
	options := r.config("tsconfig.json")["compilerOptions"]
	base := options.Get("baseUrl")
	targets, star := matchPattern(options.Get("paths"), spec)
	for _, target := range targets.Array() {
		if file := r.fileOrDirectory(path.Join(base.Str, strings.Replace(target.Str, "*", star, 1))); file != "" {
			return file
		}
	}
	if base.Exists() {
		return r.fileOrDirectory(path.Join(base.Str, spec))
	}
	return ""
}

func (r *resolver) fileOrDirectory(name string) string {
	if file := r.file(name); file != "" {
		return file
	}
	pkg := r.packageAt(name)
	for _, main := range []string{pkg["browser"].Str, pkg["module"].Str, pkg["main"].Str} {
		for _, candidate := range []string{path.Join(name, main), path.Join(name, main, "index")} {
			if file := r.file(candidate); main != "" && file != "" {
				return file
			}
		}
	}
	return r.file(path.Join(name, "index"))
}

func (r *resolver) file(name string) string {
	if !fs.ValidPath(name) {
		return ""
	}
	extensions := []string{"", ".ts", ".tsx", ".js", ".mjs", ".cjs", ".jsx", ".json"}
	if strings.Contains(name, "node_modules/") {
		extensions = []string{"", ".js", ".mjs", ".cjs", ".json", ".ts"}
	}
	for _, extension := range extensions {
		if file := r.find(name + extension); file != "" {
			return file
		}
	}
	// TypeScript sources import each other by the names that they would be compiled to.
	if slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(name)) {
		return r.find(strings.TrimSuffix(name, "js") + "ts")
	}
	return ""
}

// forBrowser applies a package's replacements for the files that need Node.
func (r *resolver) forBrowser(file string) string {
	dir, pkg := r.owner(file)
	for name, swap := range pkg["browser"].Map() {
		if name = path.Join(dir, name); name != file && name+".js" != file {
			continue
		}
		if swap.Type == gjson.False {
			return disabled
		}
		if replacement := r.file(path.Join(dir, swap.Str)); replacement != "" {
			return replacement
		}
	}
	return file
}

// isPure reports whether a file's package says that it can be left out when nothing of it is used.
func (r *resolver) isPure(file string) bool {
	_, pkg := r.owner(file)
	return pkg["sideEffects"].Type == gjson.False
}
