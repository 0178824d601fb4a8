package sandbox

import (
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/engine"
	"github.com/hookwell/hookwell/runtime/guest/js"
)

func newEngine(with settings, modules executor.Modules) (executor.Runner, error) {
	return engine.New(engine.Config{Modules: modules, Script: js.New(), CacheDir: with.CacheDir, MemoryBudget: with.MemoryBudget})
}
