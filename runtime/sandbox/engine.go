package sandbox

import (
	"github.com/hookwell/hookwell/runtime/engine"
	"github.com/hookwell/hookwell/runtime/executor"
)

func newEngine(with settings, modules executor.Modules) (executor.Executor, error) {
	return engine.New(engine.Config{Modules: modules, CacheDir: with.CacheDir, MemoryBudget: with.MemoryBudget})
}
