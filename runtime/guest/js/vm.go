package js

import (
	"encoding/binary"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/guest/engine"
)

// The indexes of the prelude's entries.
const (
	entryLoad = iota
	entryRun
	entryRunRequest
	entryDeliver
	entryNextTimer
	entryFireTimer
	entryFail
	entryReportRejection
	entryPreload
	entryLingers
	entryPrepareNext
	entryCount
)

// realm is where QuickJS keeps what the driver needs. It is the same in every instance of a snapshot.
type realm struct {
	runtime, context uint64
	// scratch is room for one value, which is handed over through a pointer.
	scratch uint64
	entries [entryCount]value
	// tuned says that the engine is the build that package tune and heap.go know.
	tuned bool
}

// vm calls QuickJS's C API. Once a call has failed the run is over, so vm unwinds as Instance.Abort does.
type vm struct {
	in    *engine.Instance
	funcs map[string]*engine.Func
	realm
}

func (v *vm) call(name string, args ...uint64) uint64 {
	f := v.funcs[name]
	if f == nil {
		f = v.in.Func(name)
		v.funcs[name] = f
	}
	result, err := f.Call(args...)
	if err != nil {
		v.in.Abort(domain.FailureTrap, "") // The first reason stands, and that is err.
	}
	return result
}

// address calls a function that returns an i32, whose upper half wazero leaves as it finds it.
func (v *vm) address(name string, args ...uint64) uint64 {
	return uint64(uint32(v.call(name, args...)))
}

func (v *vm) view(address uint64, length int) []byte {
	return v.in.Bytes(uint32(address), uint32(length))
}

func (v *vm) load32(address uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(v.view(address, 4)))
}

func (v *vm) load(address uint64) value {
	return value(binary.LittleEndian.Uint64(v.view(address, valueBytes)))
}

func (v *vm) store(address uint64, val value) {
	binary.LittleEndian.PutUint64(v.view(address, valueBytes), uint64(val))
}

func (v *vm) malloc(size int) uint64 {
	address := v.address("malloc", uint64(size))
	if address == 0 {
		v.in.Abort(domain.FailureException, "out of memory")
	}
	return address
}

func (v *vm) free(address uint64) { v.call("free", address) }

func (v *vm) release(val value) {
	if isCounted := int32(val>>32) < 0; isCounted {
		v.call("JS_FreeValue", v.context, uint64(val))
	}
}

// copyIn puts data into the guest, with the NUL after it that QuickJS's parsers need.
func (v *vm) copyIn(data []byte) uint64 {
	address := v.malloc(len(data) + 1)
	room := v.view(address, len(data)+1)
	room[copy(room, data)] = 0
	return address
}

// construct calls one of the functions that make a value from (context, data, length).
func (v *vm) construct(name string, data []byte) value {
	address := v.copyIn(data)
	result := value(v.call(name, v.context, address, uint64(len(data))))
	v.free(address)
	return result
}

func (v *vm) newBytes(data []byte) value { return v.construct("JS_NewUint8ArrayCopy", data) }

func (v *vm) newFromJSON(text []byte) value {
	address, length := v.copyIn(text), uint64(len(text))
	// The last argument is the name for error messages, and the NUL after the text is an empty one.
	result := value(v.call("JS_ParseJSON", v.context, address, length, address+length))
	v.free(address)
	return result
}

func (v *vm) eval(code []byte, file string, flags uint64) value {
	source, name := v.copyIn(code), v.copyIn([]byte(file))
	result := value(v.call("JS_Eval", v.context, source, uint64(len(code)), name, flags))
	v.free(source)
	v.free(name)
	return result
}

// invoke calls a function and then releases its arguments. An argument that is an exception is the result.
func (v *vm) invoke(function value, args ...value) value {
	if len(args) == 0 {
		return value(v.call("JS_Call", v.context, uint64(function), uint64(undefined), 0, 0))
	}
	// The callee reads its arguments where they are, for as long as it runs, so they cannot be in scratch.
	list := v.malloc(len(args) * valueBytes)
	for i, arg := range args {
		if arg == exception {
			return exception
		}
		v.store(list+uint64(i*valueBytes), arg)
	}
	result := value(v.call("JS_Call", v.context, uint64(function), uint64(undefined), uint64(len(args)), list))
	for _, arg := range args {
		v.release(arg)
	}
	v.free(list)
	return result
}

func (v *vm) takeException() value { return value(v.call("JS_GetException", v.context)) }

// throw makes a TypeError the pending exception.
func (v *vm) throw(err error) {
	format, message := v.copyIn([]byte("%s")), v.copyIn([]byte(err.Error()))
	arguments := v.copyIn(binary.LittleEndian.AppendUint32(nil, uint32(message)))
	v.call("JS_ThrowTypeError", v.context, format, arguments)
	for _, address := range []uint64{format, message, arguments} {
		v.free(address)
	}
}

// errThrown says that QuickJS has an exception pending.
var errThrown = errors.New("an exception is pending")
