package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/hookwell/hookwell/runtime/guest/meter"
)

// types reads a list in which i is an i32 and I is an i64.
func types(letters string) []api.ValueType {
	list := make([]api.ValueType, len(letters))
	for i, letter := range letters {
		list[i] = api.ValueTypeI32
		if letter == 'I' {
			list[i] = api.ValueTypeI64
		}
	}
	return list
}

func signature(params, results []api.ValueType) string {
	names := func(list []api.ValueType) string {
		var all []string
		for _, t := range list {
			all = append(all, api.ValueTypeName(t))
		}
		return "(" + strings.Join(all, ", ") + ")"
	}
	return names(params) + " -> " + names(results)
}

// link gives a module the host functions that it imports, and refuses it if there is one that we do not offer.
func (m *module) link(ctx context.Context) error {
	offered := slices.Concat(m.driver.Imports(), wasiImports(), []Import{
		{Module: meter.Namespace, Name: meter.Refuel, Call: func(in *Instance, _ []uint64) { in.run.refuel() }},
	})
	hosts := map[string]wazero.HostModuleBuilder{}
	for _, wanted := range m.compiled.ImportedFunctions() {
		from, name, _ := wanted.Import()
		i := slices.IndexFunc(offered, func(imp Import) bool { return imp.Module == from && imp.Name == name })
		if i < 0 {
			return fmt.Errorf("it imports %.60q from %.60q, which Hookwell does not provide: build it for WASI preview 1 or with an SDK", name, from)
		}
		imp := offered[i]
		if !hasTypes(wanted, imp.Params, imp.Results) {
			return fmt.Errorf("its import %s.%s must be %s", from, name, signature(imp.Params, imp.Results))
		}
		if hosts[from] == nil {
			hosts[from] = m.runtime.NewHostModuleBuilder(from)
		}
		hosts[from].NewFunctionBuilder().WithGoFunction(hostFunction(imp), imp.Params, imp.Results).Export(name)
	}
	for _, host := range hosts {
		if _, err := host.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func hostFunction(imp Import) api.GoFunc {
	return func(ctx context.Context, stack []uint64) {
		in := ctx.(*callContext).in
		for i, t := range imp.Params {
			if t == api.ValueTypeI32 {
				stack[i] = uint64(uint32(stack[i])) // wazero leaves the upper half as it finds it.
			}
		}
		in.run.spend(hostCallFuel)
		imp.Call(in, stack)
		if in.run.ended != nil { // in a call back into the guest
			in.run.abort(in.run.ended)
		}
	}
}
