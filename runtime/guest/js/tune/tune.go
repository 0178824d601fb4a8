// Package tune makes one build of the JavaScript engine faster. Only mends.wat changes what a script can tell.
//
// That build is compiled for size and with QuickJS's tracing, and wazero neither inlines nor folds constants. So the
// checks for tracing are taken out, the hottest functions get fast paths, which the .wat files have, and small
// functions are inlined. The result is metered like any module. Another build runs as it is.
package tune

import (
	"embed"
	"io/fs"
	"slices"

	"github.com/hookwell/hookwell/runtime/guest/js/wasm"
)

// Build is the SHA-256 of the engine whose functions and structures the .wat files know by number.
const Build = "620dec23ff7e306113f6c5512f7db94aa1539700a4c5e6e8fe6c2290457d33e8"

//go:embed *.wat
var texts embed.FS

// The exports that tuning adds.
const (
	// StartFreshBlocks is to be called last before the snapshot. See memory.wat.
	StartFreshBlocks = "start_fresh_blocks"
	// BlankString(context, length, isWide) returns the address of a string whose characters are not yet set, or 0.
	BlankString = "blank_string"
	// RoomyObject(context, count) returns an empty object that has room for so many properties.
	RoomyObject = "roomy_object"
)

// maxInlined is the most instructions that a function may have to be inlined, unless it is one of alwaysInlined.
// Twice as many make runs no faster.
const maxInlined = 32

// Apply tunes a module that was parsed from Build.
func Apply(m *wasm.Module) error {
	var text []byte
	names, _ := fs.Glob(texts, "*.wat") // The pattern is valid, and the files are embedded.
	for _, name := range names {
		content, _ := texts.ReadFile(name)
		text = append(text, content...)
	}
	functions, err := m.Link(string(text))
	if err != nil {
		return err
	}
	m.AddPage()
	standIns := map[int]int{
		wasm.MemoryCopy: functions["copy"], wasm.MemoryFill: functions["fill"],
		wasm.MemorySize: functions["pages"], wasm.MemoryGrow: functions["grow"],
	}
	// These hold the instructions themselves.
	isStandIn := named(functions, "copy_long", "fill_long", "pages", "grow")
	m.Edit(func(index int, f *wasm.Function) {
		f.Code = withoutTracing(*f)
		for at, in := range f.Code {
			if standIn, ok := standIns[in.Op]; ok && !isStandIn[index] {
				f.Code[at] = wasm.Instruction{Op: wasm.Call, Arg: standIn}
			}
		}
		if index == functions["JS_CallInternal"] {
			dispatchDirectly(m, f)
			unhoist(f)
		}
	})
	hot := named(functions, alwaysInlined...)
	m.Inline(func(index int, f wasm.Function) bool {
		small := len(f.Code) <= maxInlined && !slices.ContainsFunc(f.Code, isLoop)
		return hot[index] || small && !isStandIn[index]
	})
	return nil
}

func named(functions map[string]int, names ...string) map[int]bool {
	set := map[int]bool{}
	for _, name := range names {
		set[functions[name]] = true
	}
	return set
}

var alwaysInlined = []string{"find_own_property", "take_block", "set_value"}

func isLoop(in wasm.Instruction) bool { return in.Op == wasm.Loop }

// withoutTracing leaves out each test of the runtime's dump flags, which are never set, and the code behind it.
func withoutTracing(f wasm.Function) []wasm.Instruction {
	const dumpFlags = 760
	code := make([]wasm.Instruction, 0, len(f.Code))
	for at := 0; at < len(f.Code); at++ {
		in := f.Code[at]
		readsFlags := in.Op == wasm.I32Load8U && (in.Arg == dumpFlags+1 || in.Arg == dumpFlags+2)
		if !readsFlags || f.Code[at+1].Op != wasm.I32Const || f.Code[at+2].Op != wasm.I32And {
			code = append(code, in)
			continue
		}
		for code[len(code)-1].Op == wasm.I32Load { // It only leads to the flags.
			code = code[:len(code)-1]
		}
		code = append(code, wasm.Instruction{Op: wasm.Drop})
		switch use := f.Code[at+3]; {
		case use.Op == wasm.If:
			end, otherwise := f.EndOf(at + 3)
			if at = end; otherwise > 0 {
				code, at = append(code, wasm.Instruction{Op: wasm.Block, Arg: use.Arg}), otherwise
			}
		case use.Op == wasm.I32Eqz && f.Code[at+4].Op == wasm.BrIf:
			code, at = append(code, wasm.Instruction{Op: wasm.Br, Arg: f.Code[at+4].Arg}), at+4
		default:
			code, at = append(code, wasm.Constant(wasm.I32Const, 0)), at+2
		}
	}
	return code
}
