package js

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// The prelude has a core, which every program evaluates, and parts, which the core evaluates when they are first
// needed. So an export pays only for what it uses.
//
//go:embed prelude/*.ts prelude/*/*.ts
var preludeFiles embed.FS

// A part is a folder of the prelude. If a script has one of its words, the part is evaluated before the snapshot
// and costs a run nothing. That is only a hint: without it, the run that needs the part evaluates it.
type part struct {
	name  string
	words []string
}

// readsEnvironment says that evaluating the part leaves something of one package's, which others must not be given.
func (p part) readsEnvironment() bool { return p.name == "process" }

var parts = []part{
	{"atomics", []string{"Atomics"}},
	{"blob", []string{"Blob", "File", "FormData", ".blob(", ".formData("}},
	{"clone", []string{"structuredClone"}},
	{"fetch", []string{"fetch", "Headers", "Request", "Response", ".stream("}},
	{"intl", []string{"Intl", "toLocale", "localeCompare"}},
	{"messaging", []string{"CustomEvent", "ErrorEvent", "MessageEvent", "MessageChannel", "PromiseRejectionEvent"}},
	{"process", []string{"process"}},
	{"subtle", []string{"subtle", "CryptoKey"}},
	// A bundle asks for these as it is evaluated.
	{name: "nodeCrypto"},
	{name: "transforms"},
	{name: "zlib"},
}

// partsMentioned returns the names of the parts that a script seems to use, with commas between them: either
// those that read the environment, or the others.
func partsMentioned(script []byte, withEnvironment bool) []byte {
	var names []string
	for _, p := range parts {
		mentioned := func(word string) bool { return bytes.Contains(script, []byte(word)) }
		if p.readsEnvironment() == withEnvironment && slices.ContainsFunc(p.words, mentioned) {
			names = append(names, p.name)
		}
	}
	return []byte(strings.Join(names, ","))
}

// prelude is the JavaScript of the core and of each part, compiled once.
type prelude struct {
	core  func() ([]byte, error)
	parts map[string]func() ([]byte, error)
}

func newPrelude() prelude {
	p := prelude{parts: map[string]func() ([]byte, error){}}
	p.core = compileOnce("prelude", `(function(host){"use strict";`, ";return entries})")
	for _, part := range parts {
		p.parts[part.name] = compileOnce("prelude/"+part.name, "(()=>{", ";return "+part.name+"Part})()")
	}
	return p
}

// compileOnce joins the files of a folder in the order of their names, between two pieces of JavaScript.
func compileOnce(folder, before, after string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		names, err := fs.Glob(preludeFiles, folder+"/*.ts")
		if err != nil {
			return nil, err
		}
		var source strings.Builder
		for _, name := range names {
			text, err := preludeFiles.ReadFile(name)
			if err != nil {
				return nil, err
			}
			source.Write(text)
		}
		// QuickJS keeps the text of every function, so white space would cost memory in each snapshot.
		options := esbuild.TransformOptions{Loader: esbuild.LoaderTS, MinifyWhitespace: true}
		result := esbuild.Transform(source.String(), options)
		if len(result.Errors) > 0 {
			return nil, fmt.Errorf("compiling %s: %s", folder, result.Errors[0].Text)
		}
		return slices.Concat([]byte(before), result.Code, []byte(after)), nil
	})
}

func partSource(c *nativeCall) (any, error) {
	compile := c.driver.prelude.parts[c.text(0)]
	if compile == nil {
		return nil, fmt.Errorf("this Hookwell has no %.40q: the package was published with a later one", c.text(0))
	}
	source, err := compile()
	return utf8Text(source), err
}
