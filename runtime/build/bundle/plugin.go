package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evanw/esbuild/pkg/api"
)

// plugin takes over all of esbuild's resolving and loading. No module is given a directory on disk, so what
// esbuild would resolve by itself, such as import("./" + name), finds nothing.
type plugin struct {
	resolver
	entry, kodyID string
	unresolved    sync.Map // esbuild's message → ours

	// libraries resolves among the libraries' files, which it gets at its first call.
	libraries          func() (*resolver, error)
	usesLibraries      atomic.Bool
	tracksAsyncContext atomic.Bool
	usesSteps          bool
	rewritesAwait      bool
	// globals are the files that are evaluated before the export, for the globals that they set.
	globals []string
}

func newPlugin(source Source, libraries Libraries, entry, kodyID string) *plugin {
	p := &plugin{resolver: resolver{source: source}, entry: entry, kodyID: kodyID}
	p.libraries = sync.OnceValues(func() (*resolver, error) {
		p.usesLibraries.Store(true)
		files, err := libraryFiles(libraries)
		return &resolver{source: files}, err
	})
	return p
}

// librariesError returns why the libraries could not be had, which esbuild would only report as text.
func (p *plugin) librariesError() (err error) {
	if p.usesLibraries.Load() {
		_, err = p.libraries()
	}
	return err
}

// addGlobals reports whether code uses a global that it does not have yet.
func (p *plugin) addGlobals(code []byte) (added bool) {
	for _, g := range globals {
		if !slices.Contains(p.globals, g.file) && g.isUsedBy(code) {
			p.globals, added = append(p.globals, g.file), true
		}
	}
	return added
}

const runtimeSource = `export const { packageStorage, kody } = __hookwell
export const packageContext = __hookwell.packageContext(%s)
export const workflows = /* @__PURE__ */ ` + WorkflowsMark + `)
`

// A script has these only if it uses what they make, since esbuild leaves out a pure call whose value nothing needs.
const (
	// WorkflowsMark is in a script that can create follow-up runs.
	WorkflowsMark = "__hookwell.makeWorkflows("
	stepMark      = "__hookwell.makeStep("
)

// stepSource ends the runtime's module. Steps that run side by side are told apart by an AsyncLocalStorage, which
// only a script that uses them pays for.
func stepSource(used bool) string {
	if !used {
		return `export const step = /* @__PURE__ */ ` + stepMark + `)`
	}
	return `import { AsyncLocalStorage } from "node:async_hooks"
export const step = ` + stepMark + `new AsyncLocalStorage())`
}

// missingSource is CommonJS, so that any name can be imported from it.
const missingSource = `module.exports = null; throw Object.assign(new Error(%s), { code: "MODULE_NOT_FOUND" })`

func (p *plugin) setup(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: ".*"}, p.onResolve)
	build.OnLoad(api.OnLoadOptions{Filter: ".*"}, p.onLoad)
}

func (p *plugin) onResolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	switch {
	case args.Path == runtimeModule:
		return api.OnResolveResult{Path: "runtime", Namespace: "kody"}, nil
	case args.Namespace == "kody":
		return builtin(strings.TrimPrefix(args.Path, "node:")), nil
	case args.Namespace == builtinNamespace || args.Namespace == libraryNamespace:
		return p.resolveInLibraries(args)
	case args.Namespace == fileNamespace:
	case args.Path == globalsModule:
		return api.OnResolveResult{Path: globalsModule, Namespace: builtinNamespace}, nil
	default:
		args.Importer, args.Path = "package.json", "./"+p.entry
	}
	style := "import"
	if args.Kind == api.ResolveJSRequireCall {
		style = "require"
	}
	file, err := p.resolve(args.Importer, args.Path, style)
	// As on Node, what a library may never load is missed only when it does.
	if missing, ok := errors.AsType[notInstalled](err); ok && strings.Contains(args.Importer, "node_modules/") {
		if args.Kind != api.ResolveJSImportStatement || p.isOptional(args.Importer, missing.name) {
			return api.OnResolveResult{Path: missing.spec, Namespace: missingNamespace}, nil
		}
	}
	if err != nil {
		// Code probes for a package with a require or import() inside try. Only esbuild knows whether this is
		// one, and then lets it throw at run time.
		if args.Kind != api.ResolveJSImportStatement && !strings.Contains(args.Path, "//") && !strings.HasPrefix(args.Path, "/") {
			p.unresolved.Store(fmt.Sprintf("Could not resolve %q", args.Path), err.Error())
			return api.OnResolveResult{}, nil
		}
		return api.OnResolveResult{}, err
	}
	if name, ok := strings.CutPrefix(file, builtinPrefix); ok {
		if name == "async_hooks" {
			p.tracksAsyncContext.Store(true)
		}
		return builtin(name), nil
	}
	result := api.OnResolveResult{Path: file, Namespace: fileNamespace}
	if p.isPure(file) {
		result.SideEffects = api.SideEffectsFalse
	}
	return result, nil
}

// builtin is left out of a bundle that imports it and uses nothing of it.
func builtin(name string) api.OnResolveResult {
	return api.OnResolveResult{Path: name, Namespace: builtinNamespace, SideEffects: api.SideEffectsFalse}
}

// resolveInLibraries finds an import of a library or of a module of ours, which may name a file by its whole path.
func (p *plugin) resolveInLibraries(args api.OnResolveArgs) (api.OnResolveResult, error) {
	libraries, err := p.libraries()
	if err != nil {
		return api.OnResolveResult{}, err
	}
	file := libraries.source.Find(args.Path)
	if args.Path == "abort-controller" {
		file = "node/abort_controller.ts"
	}
	if file == "" {
		file, err = libraries.resolve(args.Importer, cmp.Or(libraryAliases[args.Path], args.Path), "import")
	}
	if name, ok := strings.CutPrefix(file, builtinPrefix); ok {
		return builtin(name), nil
	}
	return api.OnResolveResult{Path: file, Namespace: libraryNamespace}, err
}

func (p *plugin) onLoad(args api.OnLoadArgs) (api.OnLoadResult, error) {
	var contents string
	switch {
	case args.Namespace == "kody":
		contents = fmt.Sprintf(runtimeSource, quote(p.kodyID)) + stepSource(p.usesSteps)
	case args.Namespace == builtinNamespace && args.Path == globalsModule:
		for _, file := range p.globals {
			contents += fmt.Sprintf("import %q\n", file)
		}
	case args.Namespace == missingNamespace:
		name, _ := splitPackage(args.Path)
		contents = fmt.Sprintf(missingSource, quote(notInstalled{args.Path, name}.Error()))
	case args.Namespace == builtinNamespace:
		contents, _ = builtinSource(args.Path)
	case args.Namespace == libraryNamespace:
		libraries, _ := p.libraries() // The file has been found in them.
		return p.load(libraries.source, args.Path)
	case args.Namespace != fileNamespace:
		return api.OnLoadResult{}, fmt.Errorf("cannot import %q: it is not one of the package's files", args.Path)
	case args.Path != disabled:
		return p.load(p.source, args.Path)
	}
	return api.OnLoadResult{Contents: &contents, Loader: api.LoaderJS}, nil
}

// emptyAsyncGenerator is how libraries reach the prototype of async iterators. Rewritten, it would be a plain function,
// so it is hidden from esbuild, in a form that has no quotes and so can stand in a string too.
var emptyAsyncGenerator = regexp.MustCompile(`\(async function ?\* ?\(\) ?\{\s*\}\)`)

func (p *plugin) load(source Source, name string) (api.OnLoadResult, error) {
	loader := loaderFor(name)
	if loader == api.LoaderNone {
		return api.OnLoadResult{},
			fmt.Errorf("cannot import %s: only TypeScript, JavaScript, JSON and text can be bundled", name)
	}
	text, err := source.Read(name)
	contents := string(text)
	if loader != api.LoaderText {
		contents = withPreparation(name, withoutSourceMap(contents))
	}
	if p.rewritesAwait && loader == api.LoaderJS {
		contents = emptyAsyncGenerator.ReplaceAllLiteralString(contents, "((0,eval)(/(async function*(){})/.source))")
	}
	return api.OnLoadResult{Contents: &contents, Loader: loader}, err
}

// explain puts the resolver's reasons in place of esbuild's bare "Could not resolve".
func (p *plugin) explain(messages []api.Message) []api.Message {
	for i, message := range messages {
		if reason, ok := p.unresolved.Load(message.Text); ok {
			messages[i].Text = reason.(string)
		}
	}
	return messages
}

// withoutSourceMap disarms source map comments, because esbuild would read whatever file: URL one names.
// Where the same text is part of a string, the escape leaves its value as it was.
func withoutSourceMap(code string) string {
	for _, mark := range []string{"#", "@"} {
		code = strings.ReplaceAll(code, mark+" sourceMappingURL=", mark+` sourceMappingUR\u004c=`)
	}
	return code
}
