;; Asks for what is not offered.
(module
  (import "env" "system" (func (param i32)))
  (func (export "_start")))
