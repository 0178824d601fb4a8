;; Asks for a memory from outside.
(module
  (import "env" "memory" (memory 1))
  (func (export "_start")))
