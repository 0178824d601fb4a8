package engine

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/hookwell/hookwell/domain"
)

// This file has all that the engine takes from wazero beyond its documented API. Its tests fail if a new
// release of wazero changes any of it.

// nativeStack is a private field of a function. wazero has no setting to limit the stack, and no way to ask its size.
type nativeStack struct {
	field reflect.Value
	bytes int
}

func stackOf(function api.Function) nativeStack {
	field := reflect.ValueOf(function).Elem().FieldByName("stack")
	return nativeStack{field, field.Len()}
}

// growth returns by how many bytes the stack has grown since it was last asked.
func (s *nativeStack) growth() int {
	before := s.bytes
	s.bytes = s.field.Len()
	return s.bytes - before
}

// syncMemorySize makes wazero take the memory's size as it now is, and reports whether it did. wazero has no way
// to set the size, but takes whatever buffer a growth gives it, even a smaller one.
func syncMemorySize(in *Instance) bool {
	view, size := in.module.Memory(), uint32(in.memory.size)
	if view.Size() != size {
		in.memory.rewinding = true
		view.Grow(1)
		in.memory.rewinding = false
	}
	return view.Size() == size
}

// private returns a field of the struct that a pointer or an interface leads to, for reading and writing.
func private(holder reflect.Value, name string) reflect.Value {
	for holder.Kind() != reflect.Struct {
		holder = holder.Elem()
	}
	field := holder.FieldByName(name)
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

// dropBodies frees the WebAssembly code of a module's functions, which wazero keeps and never reads once it is compiled.
func dropBodies(compiled wazero.CompiledModule) (functions, bytes int) {
	section := private(private(reflect.ValueOf(compiled), "module"), "CodeSection")
	for i := range section.Len() {
		body := section.Index(i).FieldByName("Body")
		bytes += body.Len()
		body.SetZero()
	}
	return section.Len(), bytes
}

// nativeCode returns the mapping that a module was compiled to.
func nativeCode(compiled wazero.CompiledModule) []byte {
	engine := private(reflect.ValueOf(compiled), "compiledEngine")
	lock := private(engine, "mux").Addr().Interface().(*sync.RWMutex)
	lock.RLock()
	defer lock.RUnlock()
	id := private(private(reflect.ValueOf(compiled), "module"), "ID")
	return private(private(engine, "compiledModules").MapIndex(id), "executable").Bytes()
}

// trapFault names an error of wazero's by its text, since the values are not exported.
func trapFault(err error) *Fault {
	if errors.Unwrap(err) == nil && err.Error() == "stack overflow" {
		return stackOverflow()
	}
	var detail strings.Builder
	for line := range strings.Lines(err.Error()) {
		if !strings.HasPrefix(line, "\t.$") { // The frame of a function with no name tells nothing.
			detail.WriteString(line)
		}
	}
	return &Fault{domain.FailureTrap, strings.TrimSuffix(detail.String(), "\nwasm stack trace:\n")}
}
