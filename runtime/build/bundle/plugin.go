package bundle

import (
	"fmt"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

// plugin takes over all of esbuild's resolving and loading. No module is given a directory on disk, so what
// esbuild would resolve by itself, such as import("./" + name), finds nothing.
type plugin struct {
	resolver
	entry, kodyID string
	unresolved    sync.Map // esbuild's message → ours
}

const runtimeSource = `export const { packageStorage, kody } = __hookwell
export const packageContext = __hookwell.packageContext(%s)`

func (p *plugin) setup(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: ".*"}, p.onResolve)
	build.OnLoad(api.OnLoadOptions{Filter: ".*"}, p.onLoad)
}

func (p *plugin) onResolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Path == runtimeModule {
		return api.OnResolveResult{Path: "runtime", Namespace: "kody"}, nil
	}
	if args.Namespace != fileNamespace {
		args.Importer, args.Path = "package.json", "./"+p.entry
	}
	style := "import"
	if args.Kind == api.ResolveJSRequireCall {
		style = "require"
	}
	file, err := p.resolve(args.Importer, args.Path, style)
	if err != nil {
		// Libraries probe for Node with a require or import() inside try. Only esbuild knows whether this is
		// one, and then lets it throw at run time.
		if args.Kind != api.ResolveJSImportStatement && !strings.Contains(args.Path, "//") && !strings.HasPrefix(args.Path, "/") {
			p.unresolved.Store(fmt.Sprintf("Could not resolve %q", args.Path), err.Error())
			return api.OnResolveResult{}, nil
		}
		return api.OnResolveResult{}, err
	}
	result := api.OnResolveResult{Path: file, Namespace: fileNamespace}
	if p.isPure(file) {
		result.SideEffects = api.SideEffectsFalse
	}
	return result, nil
}

func (p *plugin) onLoad(args api.OnLoadArgs) (api.OnLoadResult, error) {
	contents, loader := "", api.LoaderJS
	switch {
	case args.Namespace == "kody":
		contents = fmt.Sprintf(runtimeSource, quote(p.kodyID))
	case args.Namespace != fileNamespace:
		return api.OnLoadResult{}, fmt.Errorf("cannot import %q: it is not one of the package's files", args.Path)
	case args.Path != disabled:
		if loader = loaderFor(args.Path); loader == api.LoaderNone {
			return api.OnLoadResult{}, fmt.Errorf("cannot import %s: only TypeScript, JavaScript, JSON and text can be bundled", args.Path)
		}
		text, err := p.source.Read(args.Path)
		if err != nil {
			return api.OnLoadResult{}, err
		}
		if contents = string(text); loader != api.LoaderText {
			contents = withoutSourceMap(contents)
		}
	}
	return api.OnLoadResult{Contents: &contents, Loader: loader}, nil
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
