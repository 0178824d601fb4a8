package tune

import (
	"encoding/binary"
	"slices"

	"github.com/hookwell/hookwell/runtime/guest/js/wasm"
)

// dispatchDirectly has the interpreter branch on the opcode itself, and not on what a table of constants has for it.
func dispatchDirectly(m *wasm.Module, f *wasm.Function) {
	const table, opcodes, firstCase = 1091552, 256, 2
	// The code is: opcode, const 2, shl, load table, const firstCase, sub, br_table.
	load := slices.Index(f.Code, wasm.Instruction{Op: wasm.I32Load, Arg: table})
	cases, labels := f.Code[load+3].Labels(), make([]int, opcodes)
	data := m.Data(table, 4*opcodes)
	for opcode := range labels {
		labels[opcode] = cases[min(binary.LittleEndian.Uint32(data[4*opcode:])-firstCase, uint32(len(cases)-1))]
	}
	f.Code = slices.Replace(f.Code, load-2, load+4, wasm.BranchTable(labels))
}

// unhoist has the interpreter work out, where it needs them, the sums that its compiler put before the dispatch loop.
// There are more of them than registers, so wazero would load and store several for every opcode.
func unhoist(f *wasm.Function) {
	// The code is a run of sums of locals that the loop never sets, each put in a local that nothing else sets.
	const firstLocal, firstLength, lastLocal = 54, 3, 41
	first := slices.Index(f.Code, wasm.Instruction{Op: wasm.LocalSet, Arg: firstLocal}) - firstLength
	last := slices.Index(f.Code, wasm.Instruction{Op: wasm.LocalSet, Arg: lastLocal})
	sums, from := map[int][]wasm.Instruction{}, first
	for at := first; at <= last; at++ {
		if in := f.Code[at]; in.Op == wasm.LocalSet {
			sums[in.Arg], from = f.Code[from:at], at+1
		}
	}
	code := slices.Clone(f.Code[:first])
	for _, in := range f.Code[last+1:] {
		if sum := sums[in.Arg]; in.Op == wasm.LocalGet && sum != nil {
			code = append(code, sum...)
		} else {
			code = append(code, in)
		}
	}
	f.Code = code
}
