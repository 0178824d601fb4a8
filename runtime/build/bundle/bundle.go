// Package bundle turns a TypeScript or JavaScript export and what it imports into one script, with esbuild.
// It reads only through a Source, and runs none of the package's code.
//
// A script is an ES module that hands its exports to __hookwell.register, which package js provides. Its last
// line is an inline source map. It holds the libraries for streams and for Node's modules, if it uses them.
package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxScriptBytes bounds a bundle with its source map.
const MaxScriptBytes = 16 << 20

const (
	runtimeModule = "kody:runtime"
	entryModule   = "hookwell:entry"
	globalsModule = "hookwell:globals"
	// esbuild writes a file's namespace before its name, in messages and in source maps.
	fileNamespace    = "package"
	builtinNamespace = "node"
	missingNamespace = "missing"
	libraryNamespace = "library"
	maxErrors        = 20
)

// constants are written into the code. Packages for Node ask where they are as they load, long before they read a file.
var constants = map[string]string{
	"process.env.NODE_ENV": `"production"`, "global": "globalThis",
	"__dirname": `"/"`, "__filename": `"/bundle.js"`, "import.meta.url": `"file:///bundle.js"`,
}

// Export bundles the export in the file entry. kodyID is what packageContext reports.
func Export(ctx context.Context, source Source, libraries Libraries, entry, kodyID string) ([]byte, error) {
	files := newPlugin(source, libraries, entry, kodyID)
	script, err := build(ctx, files)
	files.usesSteps = bytes.Contains(script, []byte(stepMark))
	if err == nil && (files.usesSteps || files.tracksAsyncContext.Load()) {
		// QuickJS's own await cannot be observed, so AsyncLocalStorage needs it rewritten as calls of `then`.
		files.rewritesAwait = true
		if script, err = build(ctx, files); err != nil {
			err = fmt.Errorf("in an export that uses step or imports node:async_hooks: %w", err)
		}
	}
	if len(script) > MaxScriptBytes {
		return nil, fmt.Errorf("the bundle is over the limit of %d MiB: import less", MaxScriptBytes>>20)
	}
	return script, err
}

// build bundles until the script has every global that it uses. Only the script shows which those are, once what is
// not used has been left out. A further round parses nothing again.
func build(ctx context.Context, files *plugin) ([]byte, error) {
	const main = "import %q; import * as all from %q; __hookwell.register(all, %s)"
	builder, refused := api.Context(api.BuildOptions{
		Stdin: &api.StdinOptions{
			Contents:   fmt.Sprintf(main, globalsModule, entryModule, quote(files.entry)),
			Sourcefile: entryModule,
		},
		Supported:      map[string]bool{"async-await": !files.rewritesAwait},
		Bundle:         true,
		Format:         api.FormatESModule,
		Platform:       api.PlatformNeutral,
		Target:         api.ES2024,
		Charset:        api.CharsetUTF8,
		Define:         constants,
		Sourcemap:      api.SourceMapInline,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsNone,
		TsconfigRaw:    "{}",
		LogLevel:       api.LogLevelSilent,
		Plugins:        []api.Plugin{{Name: "hookwell", Setup: files.setup}},
	})
	if refused != nil {
		return nil, describe(refused.Errors)
	}
	defer builder.Dispose()
	defer context.AfterFunc(ctx, builder.Cancel)()
	for {
		result := builder.Rebuild()
		if err := cmp.Or(ctx.Err(), files.librariesError()); err != nil {
			return nil, err
		}
		if len(result.Errors) > 0 {
			return nil, describe(files.explain(result.Errors))
		}
		if script := result.OutputFiles[0].Contents; !files.addGlobals(withoutInlineMap(script)) {
			return withLeanMap(script), nil
		}
	}
}

// IsEntry reports whether a file's name is one of TypeScript or JavaScript.
func IsEntry(name string) bool {
	loader := loaderFor(name)
	return loader != api.LoaderNone && loader != api.LoaderJSON && loader != api.LoaderText
}

func loaderFor(name string) api.Loader {
	switch strings.ToLower(path.Ext(name)) {
	case ".ts", ".mts", ".cts":
		return api.LoaderTS
	case ".js", ".mjs", ".cjs":
		return api.LoaderJS
	case ".tsx":
		return api.LoaderTSX
	case ".jsx":
		return api.LoaderJSX
	case ".json":
		return api.LoaderJSON
	case ".txt", ".md", ".html":
		return api.LoaderText
	}
	return api.LoaderNone
}

// describe lists esbuild's errors as compilers do: file:line:column: text.
func describe(messages []api.Message) error {
	var lines []string
	for _, message := range messages[:min(len(messages), maxErrors)] {
		text := message.Text
		if at := message.Location; at != nil && at.File != entryModule {
			text = fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, at.Column+1, text)
		}
		lines = append(lines, strings.ReplaceAll(text, fileNamespace+":", ""))
	}
	if more := len(messages) - maxErrors; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// quote writes text as a JavaScript string.
func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 has by then become U+FFFD.
	return quoted
}
