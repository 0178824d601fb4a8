package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/meter"
)

const (
	// maxStackBytes bounds the native stack, which wazero keeps on the Go heap and doubles as needed.
	maxStackBytes = 16 << 20
	// maxNesting bounds how often a host function may call back into the guest.
	maxNesting = 200
)

// Instance is a guest, together with the run that it serves now. It is a driver's whole view of the world.
//
// Abort, and any method that finds the run over or a pointer out of bounds, does not return: it unwinds to the
// nearest Func.Call, which returns the error, or else out of the Guest's method. A driver must not recover.
type Instance struct {
	of      *module
	module  api.Module
	memory  *memory
	fuel    api.MutableGlobal
	globals []api.MutableGlobal
	guest   Guest
	ctx     callContext
	nesting int
	// stackBytes is the size of the native stacks of all its functions, beyond what they began with.
	stackBytes int
	calling    *nativeCall
	run        *execution
	idleSince  time.Time
	idleBytes  int // what the pool counts for it
}

// callContext leads host functions back to their instance.
type callContext struct {
	context.Context
	in *Instance
}

func newInstance(m *module) (*Instance, error) {
	mem, err := newMemory()
	if err != nil {
		return nil, err
	}
	in := &Instance{of: m, memory: mem}
	in.ctx = callContext{context.Background(), in}
	mem.mayGrow = func(size, more int) bool { return in.run == nil || in.run.mayGrow(size, more) }
	ctx := experimental.WithMemoryAllocator(&in.ctx,
		experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return mem }))
	in.module, err = m.runtime.InstantiateModule(ctx, m.compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		mem.unmap()
		return nil, refusal(err)
	}
	in.fuel = in.module.ExportedGlobal(meter.Fuel).(api.MutableGlobal)
	for n := range m.globals {
		in.globals = append(in.globals, in.module.ExportedGlobal(meter.GlobalName(n)).(api.MutableGlobal))
	}
	if in.guest, err = m.driver.Bind(in); err != nil {
		in.close()
		return nil, refusal(err)
	}
	return in, nil
}

func (in *Instance) close() {
	_ = in.module.Close(context.Background()) // It holds no file that could fail to close.
	in.memory.unmap()
}

// Guest returns what the driver's Bind made for this instance.
func (in *Instance) Guest() Guest { return in.guest }

// Abort ends the run with a failure.
func (in *Instance) Abort(failure domain.Failure, detail string) {
	in.run.abort(&Fault{failure, detail})
}

// Bytes returns a writable view of guest memory. It stays valid until the run ends, even if memory grows.
// It costs fuel by its length, so that work done for the guest counts towards its time slice.
func (in *Instance) Bytes(pointer, length uint32) []byte {
	end := uint64(pointer) + uint64(length)
	if end > uint64(in.memory.size) {
		in.run.abort(faultf(domain.FailureBadHostCall, "%d bytes at address %d are outside the guest's memory", length, pointer))
	}
	in.run.spend(1 + int64(length>>5))
	return in.memory.mapping[pointer:end:end]
}

// Package returns the id of the run's package. It is empty while the program starts, which packages may share.
func (in *Instance) Package() string { return in.run.pkg }

// Spend charges fuel for work that a host function does, so that the deadline is looked at in time.
func (in *Instance) Spend(fuel int) { in.run.spend(int64(fuel)) }

// FuelUsed returns what the run, or the start, has used so far.
func (in *Instance) FuelUsed() uint64 { return in.run.fuelUsed() }

// Log adds to the run's log. What is over the limit is dropped.
func (in *Instance) Log(text []byte) { in.run.log(text) }

// appendResult keeps a part of the result for the drivers whose guests hand it over through a host function.
func (in *Instance) appendResult(part []byte) {
	if len(in.run.result)+len(part) > executor.MaxResultBytes {
		in.run.abort(resultTooLarge())
	}
	in.run.result = append(in.run.result, part...)
}

// Func is an exported function of one instance.
type Func struct {
	in   *Instance
	name string
	// idle holds a nativeCall for each level of re-entry, because one cannot be entered twice.
	idle []*nativeCall
}

type nativeCall struct {
	function api.Function
	values   []uint64
	stack    nativeStack
}

// Func looks up an exported function. It returns nil if there is none.
func (in *Instance) Func(name string) *Func {
	f := &Func{in: in, name: name}
	call := f.newCall()
	if call == nil {
		return nil
	}
	f.idle = append(f.idle, call)
	return f
}

// typedFunc is Func for an export that must have these types if it exists.
func (in *Instance) typedFunc(name, params, results string) (*Func, error) {
	f := in.Func(name)
	if f == nil {
		return nil, nil
	}
	if have := f.idle[0].function.Definition(); !hasTypes(have, types(params), types(results)) {
		return nil, fmt.Errorf("the export %s must be %s", name, signature(types(params), types(results)))
	}
	return f, nil
}

func hasTypes(f api.FunctionDefinition, params, results []api.ValueType) bool {
	return slices.Equal(f.ParamTypes(), params) && slices.Equal(f.ResultTypes(), results)
}

func (f *Func) newCall() *nativeCall {
	function := f.in.module.ExportedFunction(f.name)
	if function == nil {
		return nil
	}
	definition := function.Definition()
	return &nativeCall{
		function: function,
		values:   make([]uint64, max(1, len(definition.ParamTypes()), len(definition.ResultTypes()))),
		stack:    stackOf(function),
	}
}

// Call calls the function and returns its first result, if any. A host function may call it too.
// Once it has returned an error the run is over: every later call returns that error and runs nothing, and
// that error is the run's outcome whatever the driver returns. So a driver may check once, after several calls.
func (f *Func) Call(args ...uint64) (uint64, error) {
	in, r := f.in, f.in.run
	if in.nesting >= maxNesting {
		r.end(stackOverflow())
	}
	if r.ended != nil {
		return 0, r.ended
	}
	var call *nativeCall
	if last := len(f.idle) - 1; last >= 0 {
		call, f.idle = f.idle[last], f.idle[:last]
	} else {
		call = f.newCall()
	}
	copy(call.values, args)
	outer := in.calling
	in.calling = call
	in.nesting++
	err := call.function.CallWithStack(&in.ctx, call.values)
	in.measureStack()
	in.nesting--
	in.calling = outer
	f.idle = append(f.idle, call)
	if err != nil && r.ended == nil {
		r.end(trapFault(err))
	}
	if r.ended != nil {
		return 0, r.ended
	}
	return call.values[0], nil
}

func (in *Instance) measureStack() {
	if in.calling != nil {
		in.stackBytes += in.calling.stack.growth()
	}
}

func stackOverflow() *Fault {
	return faultf(domain.FailureStackOverflow, "calls are nested too deeply")
}

func resultTooLarge() *Fault {
	return faultf(domain.FailureResultTooLarge, "the result is over the limit of %d bytes", executor.MaxResultBytes)
}
