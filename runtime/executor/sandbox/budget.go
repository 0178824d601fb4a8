package sandbox

import "github.com/hookwell/hookwell/runtime/guest/engine"

// MinMemoryBudget is the least Config.MemoryBudget.
const MinMemoryBudget = engine.MinMemoryBudget
