package bundle

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// Libraries returns the files of package jsengine's libraries. It is called only for a bundle that needs them.
type Libraries func() (map[string][]byte, error)

// ownModules are the modules of ours that bundles get. Each has what it gives as its default export.
//
//go:embed node/*.ts
var ownModules embed.FS

const unenv = "node_modules/unenv/dist/runtime/node/"

// builtins has the file behind each of Node's modules that works here.
var builtins = map[string]string{
	"assert": "node/assert.ts", "async_hooks": "node/async_hooks.ts", "buffer": "node/buffer.ts",
	"crypto": "node/crypto.ts", "events": "node/events.ts", "http": "node/http.ts", "https": "node/https.ts",
	"path": "node/path.ts", "querystring": "node/querystring.ts", "stream": "node/stream.ts", "stream/consumers": "node/consumers.ts",
	"stream/web": "node/web_streams.ts", "timers": "node/timers.ts", "util": "node/util.ts", "zlib": "node/zlib.ts",

	"constants": unenv + "constants.mjs", "diagnostics_channel": unenv + "diagnostics_channel.mjs",
	"module": unenv + "module.mjs", "os": unenv + "os.mjs", "punycode": unenv + "punycode.mjs",
	"tty": unenv + "tty.mjs", "url": unenv + "url.mjs",
}

// shortBuiltins has the modules that are one expression.
var shortBuiltins = map[string]string{
	"assert/strict":   `require("assert").strict`,
	"console":         `console`,
	"path/posix":      `require("path")`,
	"perf_hooks":      `{ performance }`,
	"process":         `process`,
	"stream/promises": `require("stream").promises`,
	"string_decoder":  `require("node_modules/string_decoder/lib/string_decoder.js")`,
	"sys":             `require("util")`,
	"timers/promises": `require("timers").promises`,
	"util/types":      `require("util").types`,
}

// absentBuiltins need an operating system. They can be imported, and their functions throw.
var absentBuiltins = strings.Fields(`child_process cluster dgram dns dns/promises domain fs fs/promises http2 inspector
	net path/win32 readline readline/promises repl sqlite tls trace_events v8 vm wasi worker_threads`)

// libraryAliases are the packages that the libraries ask for, and that a built-in stands in for.
var libraryAliases = map[string]string{
	"process/": "process", "string_decoder/": "string_decoder", "safe-buffer": "buffer", "pathe": "path",
}

// builtinSource returns a CommonJS module for a built-in, so that require and import both get it as from Node.
func builtinSource(name string) (source string, ok bool) {
	if file, ok := builtins[name]; ok {
		return fmt.Sprintf("module.exports = require(%q).default", file), true
	}
	if slices.Contains(absentBuiltins, name) {
		const absent = `module.exports = require("node/absent.ts").default(%q, require(%q).default)`
		return fmt.Sprintf(absent, name, unenv+name+".mjs"), true
	}
	expression, ok := shortBuiltins[name]
	return "module.exports = " + expression, ok
}

func isBuiltin(name string) bool {
	_, ok := builtinSource(name)
	return ok
}

// A global is what the prelude lacks and a library has. A bundle gets it only if its code seems to use it.
type global struct {
	file string
	// words are found quickly, and then use, if there is one, is tried on the text around them.
	words []string
	use   *regexp.Regexp
}

var globals = []global{
	{file: "node/buffer.ts", words: []string{"Buffer"},
		use: regexp.MustCompile(`([^\w$."'` + "`" + `]|\.\.\.|(globalThis|self|global)\??\.|\[["'])Buffer\W$`)},
	{file: "node/web_streams.ts", words: []string{
		"ReadableStream", "WritableStream", "TransformStream", "coderStream", "ompressionStream", "QueuingStrategy",
		".pipeTo(", ".pipeThrough(", ".tee(",
	}},
	{file: "node/url_pattern.ts", words: []string{"URLPattern"}},
}

func (g global) isUsedBy(code []byte) bool {
	const before, after = len("globalThis?."), 1
	for _, word := range g.words {
		for from := 0; ; {
			at := bytes.Index(code[from:], []byte(word))
			if at < 0 {
				break
			}
			at, from = from+at, from+at+len(word)
			if g.use == nil || g.use.Match(code[max(0, at-before):min(len(code), from+after)]) {
				return true
			}
		}
	}
	return false
}

// libraryFiles puts our own modules beside the libraries.
func libraryFiles(libraries Libraries) (Memory, error) {
	files, err := libraries()
	if err != nil {
		return nil, err
	}
	names, _ := fs.Glob(ownModules, "node/*.ts") // The pattern is valid.
	for _, name := range names {
		if files[name], err = ownModules.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}
