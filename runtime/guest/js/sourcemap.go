package js

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-sourcemap/sourcemap"
)

// The names under which QuickJS knows the code that it is given.
const (
	bundleFile  = "bundle.js"
	preludeFile = "hookwell"
	snippetFile = "snippet.js"
)

const sourceMapMark = "\n//# sourceMappingURL=data:application/json;base64,"

// maxMappings bounds the memory of a parsed source map, which stays with its program.
const maxMappings = 500_000

var (
	bundlePosition = regexp.MustCompile(`\bbundle\.js:(\d+):(\d+)`)
	// hiddenFrame is a line of a stack trace that is in the prelude, in code given to eval, or in QuickJS.
	hiddenFrame = regexp.MustCompile(`\n    at [^\n]*((\bhookwell|<input>):\d+:\d+|\(native)\)?`)
)

// splitScript separates a bundle's code from its encoded source map, which the guest has no need of.
func splitScript(script []byte) (code, sourceMap []byte) {
	if at := bytes.LastIndex(script, []byte(sourceMapMark)); at >= 0 {
		return script[:at], script[at+len(sourceMapMark):]
	}
	return script, nil
}

// parseSourceMap returns nil for a map that is absent, bad or too large: traces then name the bundle's lines.
func parseSourceMap(encoded []byte) (consumer *sourcemap.Consumer) {
	defer func() { _ = recover() }() // A script may come from anyone, and the library trusts its input.
	text, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err == nil && bytes.Count(text, []byte(","))+bytes.Count(text, []byte(";")) <= maxMappings {
		consumer, _ = sourcemap.Parse("", text)
	}
	return consumer
}

// mapTraces rewrites the stack traces in a text to name the export's own files and lines, and nothing else.
func mapTraces(text []byte, sources func() *sourcemap.Consumer) []byte {
	if !bytes.Contains(text, []byte("    at ")) {
		return text
	}
	text = hiddenFrame.ReplaceAll(text, nil)
	return bundlePosition.ReplaceAllFunc(text, func(position []byte) []byte {
		if sources() == nil {
			return position
		}
		numbers := bundlePosition.FindSubmatch(position)
		line, _ := strconv.Atoi(string(numbers[1]))
		column, _ := strconv.Atoi(string(numbers[2]))
		file, _, line, column, ok := sources().Source(line, column-1)
		if !ok {
			return position
		}
		return fmt.Appendf(nil, "%.200s:%d:%d", strings.TrimPrefix(file, "package:"), line, column+1)
	})
}
