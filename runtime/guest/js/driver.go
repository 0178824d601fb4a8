// Package js runs TypeScript and JavaScript exports on QuickJS, as a driver of package engine.
//
// A program's start evaluates the prelude, which is the web APIs, and then the export's bundle. The prelude is part
// of this binary and not of the bundle, so published packages get its fixes. A run hands over the input, and
// then turns an event loop of promise jobs, timers and host calls until the export's result is settled.
//
// A stored script must run under every later Hookwell. All that it may rely on, besides the standard APIs, is the
// object __hookwell, which prelude/7-run.ts describes. The natives are the prelude's alone, and may change.
//
// Nothing here trusts the guest: it may have been taken over by its script.
package js

import (
	"fmt"

	"github.com/tetratelabs/wazero/api"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/guest/engine"
)

// Driver is the engine.Driver for programs that have a script.
type Driver struct {
	prelude prelude
	natives map[string]native
}

var _ engine.Patcher = (*Driver)(nil)

// New returns a driver for engine.Config.Script. It uses no file, so it works in a confined process.
func New() *Driver {
	return &Driver{prelude: newPrelude(), natives: natives()}
}

// Patch implements engine.Patcher. It takes any build of quickjs-wasi that has what the driver relies on.
func (*Driver) Patch(module []byte) ([]byte, error) {
	patched, err := patchEngine(module)
	if err != nil {
		return nil, fmt.Errorf("the JavaScript engine %.12s is not a build of quickjs-wasi that this Hookwell can run: %w",
			domain.ModuleHash(module), err)
	}
	return patched, nil
}

// Imports implements engine.Driver.
func (*Driver) Imports() []engine.Import {
	function := func(name string, params, results int, call func(*guest, []uint64)) engine.Import {
		i32s := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32}
		return engine.Import{Module: "env", Name: name, Params: i32s[:params], Results: i32s[:results],
			Call: func(in *engine.Instance, stack []uint64) { call(in.Guest().(*guest), stack) }}
	}
	zero := func(_ *guest, stack []uint64) { stack[0] = 0 }
	return []engine.Import{
		function("host_call", 5, 1, (*guest).onNativeCall),
		function("host_promise_rejection", 3, 0, (*guest).onRejection),
		function("host_module_load", 2, 1, (*guest).onLazyRead),       // See hookLazyEntries.
		function("host_get_timezone_offset", 2, 1, zero),              // Local time is UTC.
		function("host_interrupt", 0, 1, zero),                        // Never turned on: fuel does its job.
		function("host_module_normalize", 2, 1, (*guest).onStringify), // Free, since a bundle imports nothing.
	}
}

// Bind implements engine.Driver.
func (d *Driver) Bind(in *engine.Instance) (engine.Guest, error) {
	return &guest{vm: vm{in: in, funcs: map[string]*engine.Func{}}, driver: d}, nil
}
