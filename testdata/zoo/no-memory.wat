;; Hands the host a pointer, and has no memory.
(module
  (import "hookwell" "log" (func $log (param i32 i32)))
  (func (export "hookwell_run") (param i32 i32 i32 i32) (call $log (i32.const 0) (i32.const 1))))
