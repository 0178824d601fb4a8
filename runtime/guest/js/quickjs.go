package js

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/guest/js/tune"
	"github.com/hookwell/hookwell/runtime/guest/js/wasm"
)

// This file has all that the driver knows of every build of QuickJS beyond its C API: how values and function list
// entries are laid out, and two changes to its code. quickjs_test.go pins each on two builds. heap.go and package tune
// know more, of one build.

// value is a JSValue of 32-bit QuickJS: a tag in the upper half, and an integer or an address in the lower.
type value uint64

const (
	tagInt    = 0
	tagBool   = 1
	tagObject = 0xffffffff

	null      value = 2 << 32
	undefined value = 3 << 32
	exception value = 6 << 32

	valueBytes = 8
)

func integer(n int) value { return tagInt<<32 | value(uint32(n)) }

func boolean(b bool) value {
	if b {
		return tagBool<<32 | 1
	}
	return tagBool << 32
}

func (v value) int() int       { return int(int32(v)) }
func (v value) isObject() bool { return v>>32 == tagObject }

// The flags of JS_Eval.
const (
	evalScript = 0
	evalModule = 1
	evalAsync  = 1 << 7 // a script with top-level await, which gives a promise of {value}
)

// lazyEntry is a JSCFunctionListEntry for a string: the address of the name, flags, a type, a magic number and
// 8 bytes of the type's own. Ours have the depth, which is above zero, as their magic number, and then where their
// value starts and ends. QuickJS's own have no depth, and start is the address of their text.
type lazyEntry struct{ name, depth, start, end int }

const lazyEntryBytes, entryTypeString = 16, 3

func (e lazyEntry) write(to []byte) {
	const configurableWritableEnumerable = 7
	binary.LittleEndian.PutUint32(to, uint32(e.name))
	to[4], to[5] = configurableWritableEnumerable, entryTypeString
	binary.LittleEndian.PutUint16(to[6:], uint16(e.depth))
	binary.LittleEndian.PutUint32(to[8:], uint32(e.start))
	binary.LittleEndian.PutUint32(to[12:], uint32(e.end))
}

func readLazyEntry(from []byte) lazyEntry {
	order := binary.LittleEndian
	depth, start, end := order.Uint16(from[6:]), order.Uint32(from[8:]), order.Uint32(from[12:])
	return lazyEntry{depth: int(depth), start: int(start), end: int(end)}
}

// neededExports are the functions of the engine that the driver calls, or finds its way by.
var neededExports = []string{
	"JS_Call", "JS_Eval", "JS_ExecutePendingJob", "JS_FreeCString", "JS_FreeValue", "JS_GetException",
	"JS_GetPropertyUint32", "JS_GetUint8Array", "JS_IsEqual", "JS_NewAtomString", "JS_NewObject", "JS_NewStringLen",
	"JS_NewUint8ArrayCopy", "JS_ParseJSON", "JS_SetPropertyFunctionList", "JS_SetPropertyStr", "JS_ThrowTypeError",
	"JS_ToCStringLen2", "free", "malloc", "qjs_free_value", "qjs_get_allocated_size", "qjs_get_context_ptr",
	"qjs_get_runtime_ptr", "qjs_init", "qjs_new_host_function", "qjs_run_gc", "qjs_set_gc_threshold",
	"qjs_set_max_stack_size", "qjs_set_promise_rejection_handler",
}

// patchEngine checks that a module is a build of quickjs-wasi that the driver understands, and returns it patched.
func patchEngine(module []byte) ([]byte, error) {
	m, err := wasm.Parse(module)
	if err != nil {
		return nil, err
	}
	for _, name := range neededExports {
		if _, ok := m.Exports[name]; !ok {
			return nil, fmt.Errorf("it does not export %s", name)
		}
	}
	if err := errors.Join(hookLazyEntries(m), mendLooseEquality(m)); err != nil {
		return nil, err
	}
	if domain.ModuleHash(module) == tune.Build {
		if err := tune.Apply(m); err != nil {
			return nil, err
		}
	}
	return m.Encode(), nil
}

// hookLazyEntries changes the case for strings of JS_InstantiateFunctionListItem2 from
//
//	return JS_NewAtomString(context, entry->u.str)
//
// to the following. That import is free, because the module loader is never turned on.
//
//	return *(JSValue *)host_module_load(entry, context)
func hookLazyEntries(m *wasm.Module) error {
	hook, imported := m.Imports["host_module_load"]
	stringCase := wasm.Pattern{
		wasm.End, wasm.LocalGet, wasm.AnyByte, wasm.LocalGet, wasm.AnyByte, wasm.I32Load, 2, 8, wasm.Call,
	}.
		Then(wasm.LEB(m.Exports["JS_NewAtomString"])...).Then(wasm.Return)
	patched := imported && stringCase.Replace(m.Bodies, func(found []byte) []byte {
		context, entry := found[2], found[4]
		call := []byte{wasm.End, wasm.LocalGet, entry, wasm.LocalGet, context, wasm.Call}
		return slices.Concat(call, wasm.LEB(hook), []byte{wasm.I64Load, 3, 0, wasm.Return})
	})
	if !patched {
		return errors.New("its JS_InstantiateFunctionListItem2 is not as expected")
	}
	return nil
}

// mendLooseEquality makes == compare a flat string with a rope, which is what joining long strings gives. js_eq_slow
// compares contents only if the tags are equal, and otherwise finds the two different. The tags of strings and of
// ropes are -7 and -6, and no other two add up to -13, so the test becomes
//
//	if (tag1 == tag2 || tag1 + tag2 == -13) result = js_strict_eq2(op1, op2, JS_EQ_STRICT)
func mendLooseEquality(m *wasm.Module) error {
	const minus13, conditionBytes = 0x73, 5
	sameTags := wasm.Pattern{
		wasm.LocalGet, wasm.AnyByte, wasm.LocalGet, wasm.AnyByte, wasm.I32Eq, wasm.If, wasm.NoResult,
		wasm.LocalGet, wasm.AnyByte, wasm.LocalGet, wasm.AnyByte, wasm.I32Const, 0, wasm.Call,
	}
	patched := sameTags.Replace(firstCallee(m, "JS_IsEqual"), func(found []byte) []byte {
		orStrings := []byte{
			wasm.LocalGet, found[1], wasm.LocalGet, found[3], wasm.I32Add, wasm.I32Const, minus13, wasm.I32Eq, wasm.I32Or,
		}
		return slices.Insert(found, conditionBytes, orStrings...)
	})
	if !patched {
		return errors.New("its js_eq_slow is not as expected")
	}
	return nil
}

// firstCallee returns the body, as a part of m.Bodies, of what a short exported function calls with 0 as the
// last argument.
func firstCallee(m *wasm.Module, export string) [][]byte {
	_, operand, _ := bytes.Cut(slices.Concat(m.Body(m.Exports[export])...), []byte{wasm.I32Const, 0, wasm.Call})
	callee, _ := binary.Uvarint(operand)
	return m.Body(int(callee))
}
