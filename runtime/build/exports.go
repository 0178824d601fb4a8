package build

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/executor"
)

// createsFollowUps reports whether a program that has been built can ask for a run of another export. Until one can,
// the other exports are not built: they may be a library's, and need not work here. A linker leaves the name of a host
// call out of a module that never makes it.
func (p *Package) createsFollowUps() bool {
	for _, program := range p.Programs {
		code, mark := p.Blobs[program.Module], executor.OpWorkflowsCreate
		if program.Script != "" {
			code, mark = p.Blobs[program.Script], bundle.WorkflowsMark
		}
		if bytes.Contains(code, []byte(mark)) {
			return true
		}
	}
	return false
}

// codeExports returns the keys of the exports that are code, and not types or data, sorted.
func (p *Package) codeExports() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Manifest.Exports)), func(key string) bool {
		target := path.Clean(p.Manifest.Exports[key])
		if bundle.IsEntry(target) {
			return path.Ext(strings.TrimSuffix(target, path.Ext(target))) == ".d"
		}
		return !slices.Contains([]string{"", ".", ".go", ".wasm", ".toml"}, strings.ToLower(path.Ext(target)))
	})
}
