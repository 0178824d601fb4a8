package js

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// This file has all that the driver knows of QuickJS beyond its C API: how values and function list entries are laid
// out, and two changes to its code. quickjs_test.go pins each on two builds.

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

const lazyEntryBytes = 16

func (e lazyEntry) write(to []byte) {
	const configurableWritableEnumerable, typeString = 7, 3
	binary.LittleEndian.PutUint32(to, uint32(e.name))
	to[4], to[5] = configurableWritableEnumerable, typeString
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

// The instructions that the patches look for and write.
const (
	opIf, opEnd, opReturn, opCall          = 0x04, 0x0b, 0x0f, 0x10
	opLocalGet, opI32Load, opI64Load       = 0x20, 0x28, 0x29
	opI32Const, opI32Eq, opI32Add, opI32Or = 0x41, 0x46, 0x6a, 0x72
	blockEmpty                             = 0x40
)

// patchEngine checks that a module is a build of quickjs-wasi that the driver understands, and returns it patched.
func patchEngine(module []byte) ([]byte, error) {
	m, err := parseWasm(module)
	if err != nil {
		return nil, err
	}
	for _, name := range neededExports {
		if _, ok := m.exports[name]; !ok {
			return nil, fmt.Errorf("it does not export %s", name)
		}
	}
	if err := errors.Join(hookLazyEntries(m), mendLooseEquality(m)); err != nil {
		return nil, err
	}
	return m.encode(), nil
}

// hookLazyEntries changes the case for strings of JS_InstantiateFunctionListItem2 from
//
//	return JS_NewAtomString(context, entry->u.str)
//
// to the following. That import is free, because the module loader is never turned on.
//
//	return *(JSValue *)host_module_load(entry, context)
func hookLazyEntries(m *wasmModule) error {
	hook, imported := m.imports["host_module_load"]
	stringCase := pattern{opEnd, opLocalGet, anyByte, opLocalGet, anyByte, opI32Load, 2, 8, opCall}.
		then(leb(m.exports["JS_NewAtomString"])...).then(opReturn)
	patched := imported && stringCase.replace(m.bodies, func(found []byte) []byte {
		context, entry := found[2], found[4]
		call := []byte{opEnd, opLocalGet, entry, opLocalGet, context, opCall}
		return slices.Concat(call, leb(hook), []byte{opI64Load, 3, 0, opReturn})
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
func mendLooseEquality(m *wasmModule) error {
	const minus13, conditionBytes = 0x73, 5
	sameTags := pattern{
		opLocalGet, anyByte, opLocalGet, anyByte, opI32Eq, opIf, blockEmpty,
		opLocalGet, anyByte, opLocalGet, anyByte, opI32Const, 0, opCall,
	}
	patched := sameTags.replace(m.firstCallee("JS_IsEqual"), func(found []byte) []byte {
		orStrings := []byte{opLocalGet, found[1], opLocalGet, found[3], opI32Add, opI32Const, minus13, opI32Eq, opI32Or}
		return slices.Insert(found, conditionBytes, orStrings...)
	})
	if !patched {
		return errors.New("its js_eq_slow is not as expected")
	}
	return nil
}

// firstCallee returns the body, as a part of m.bodies, of what a short exported function calls with 0 as the
// last argument.
func (m *wasmModule) firstCallee(export string) [][]byte {
	body := func(function int) [][]byte {
		if i := function - len(m.imports); i >= 0 && i < len(m.bodies) {
			return m.bodies[i : i+1]
		}
		return nil
	}
	_, operand, _ := bytes.Cut(slices.Concat(body(m.exports[export])...), []byte{opI32Const, 0, opCall})
	return body((&cursor{rest: operand}).number())
}
