package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/meter"
)

// Estimates of what wazero holds.
const (
	// decodedPerByte is for each byte of a module's data and names, and functionBytes for each function.
	decodedPerByte = 2
	functionBytes  = 256
	// An instance takes instanceBytes, and slotBytes for each table entry, segment and global.
	instanceBytes = 64 << 10
	slotBytes     = 24
)

// MinModuleBudget is the default of Config.ModuleBudget on a small machine.
const MinModuleBudget = 768 << 20

// moduleBudget is a quarter of the machine's memory, and no more than four times what runs may have.
func moduleBudget(machineBytes, memoryBudget int) int {
	return max(MinModuleBudget, min(machineBytes/4, 4*memoryBudget))
}

type moduleKey struct {
	hash     string
	scripted bool
}

// module is a metered and compiled module. It has a wazero runtime to itself, so that all of it can be freed.
type module struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	driver   Driver
	common   commonStarts

	globals     int
	resettable  bool
	memoryBytes int // when instantiated
	overhead    int // of an instance, besides its memory
	bytes       int // of the module itself
}

func (m *module) size() int { return m.bytes }

func (m *module) close() {
	if m.compiled != nil {
		_ = m.compiled.Close(context.Background())
	}
	_ = m.runtime.Close(context.Background())
}

func refusal(err error) error {
	return &executor.RefusedError{Reason: "the module is refused: " + err.Error()}
}

func (e *Engine) loadModule(key moduleKey) (*module, error) {
	select {
	case e.compilers <- struct{}{}:
		defer func() { <-e.compilers }()
	case <-e.ctx.Done():
		return nil, executor.ErrClosed
	}
	original, err := e.config.Modules.Get(key.hash)
	if err != nil {
		return nil, fmt.Errorf("reading module %s: %w", key.hash, err)
	}
	if len(original) > executor.MaxModuleBytes {
		return nil, refusal(fmt.Errorf("it is over the limit of %d MiB", executor.MaxModuleBytes>>20))
	}
	if patcher, ok := e.config.Script.(Patcher); ok && key.scripted {
		if original, err = patcher.Patch(original); err != nil {
			return nil, refusal(err)
		}
	}
	metered, err := meter.Rewrite(original)
	if err != nil {
		return nil, refusal(err)
	}
	m := &module{
		globals: metered.Globals, resettable: metered.Resettable,
		memoryBytes: int(metered.MemoryPages) * wasmPageBytes, overhead: instanceBytes + metered.Slots*slotBytes,
	}
	if m.memoryBytes > executor.MaxMemoryBytes {
		return nil, refusal(fmt.Errorf("its memory starts at %d MiB, and the limit is %d MiB", m.memoryBytes>>20, executor.MaxMemoryBytes>>20))
	}
	err = m.compile(e.ctx, metered.Binary, e.diskCache)
	if err != nil && e.diskCache != nil {
		// wazero fails if the entry is damaged, or is missing and cannot be written. Neither is the module's fault.
		m.close()
		err = m.compile(e.ctx, metered.Binary, nil)
	}
	if err == nil {
		m.driver, err = e.driverFor(m.compiled, key.scripted)
	}
	if err == nil {
		err = m.link(e.ctx)
	}
	if err != nil {
		m.close()
		return nil, refusal(err)
	}
	code := nativeCode(m.compiled)
	useLargePages(code)
	functions, bodyBytes := dropBodies(m.compiled)
	m.bytes = len(code) + functions*functionBytes + (len(metered.Binary)-bodyBytes)*decodedPerByte
	return m, nil
}

func (m *module) compile(ctx context.Context, binary []byte, cache wazero.CompilationCache) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler failed on it: %v", cause)
		}
	}()
	config := wazero.NewRuntimeConfigCompiler().WithDebugInfoEnabled(false).WithCompilationCache(cache)
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	m.compiled, err = m.runtime.CompileModule(ctx, binary)
	return err
}

func (e *Engine) driverFor(compiled wazero.CompiledModule, scripted bool) (Driver, error) {
	switch exports := compiled.ExportedFunctions(); {
	case scripted && e.config.Script == nil:
		return nil, errors.New("it has a script, and this executor has no script engine")
	case scripted:
		return e.config.Script, nil
	case exports[reactorEntry] != nil:
		return reactorDriver{}, nil
	case exports[plainEntry] != nil:
		return plainDriver{}, nil
	}
	return nil, errors.New("it exports neither _start, as a WASI command does, nor hookwell_run, as a reactor does")
}
