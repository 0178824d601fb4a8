package bundle

import (
	"context"
	"fmt"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// MaxSnippetBytes bounds the code of a snippet.
const MaxSnippetBytes = 256 << 10

const snippetFile = "snippet.js"

// Snippet makes a script of loose code, which may use top-level await. Its result is what it returns, or its
// default export, or else the value of its last expression. The code is evaluated in the run and not before
// the snapshot, so that its top level can make host calls.
func Snippet(ctx context.Context, libraries Libraries, code string) ([]byte, error) {
	if len(code) > MaxSnippetBytes {
		return nil, fmt.Errorf("the code is over the limit of %d KiB", MaxSnippetBytes>>10)
	}
	function := "(async () => {" + code + "\n})()"
	asFunction, asModule := syntaxErrors(function), syntaxErrors(code+"\n;export {}")
	switch {
	case asFunction == nil && asModule == nil:
		return fmt.Appendf(nil, "__hookwell.snippet('script', %s)", quote(code)), nil
	case asFunction == nil:
		return fmt.Appendf(nil, "__hookwell.snippet('script', %s)", quote(function)), nil
	case asModule != nil && !strings.Contains(code, "export ") && !strings.Contains(code, "import "):
		return nil, describe(asFunction)
	}
	module, err := Export(ctx, Memory{snippetFile: []byte(code)}, libraries, snippetFile, "")
	if err != nil {
		return nil, err
	}
	end := len(withoutInlineMap(module))
	return fmt.Appendf(nil, "__hookwell.snippet('module', %s)%s", quote(string(module[:end])), module[end:]), nil
}

func syntaxErrors(code string) []api.Message {
	return api.Transform(code, api.TransformOptions{Sourcefile: snippetFile, LogLevel: api.LogLevelSilent}).Errors
}
