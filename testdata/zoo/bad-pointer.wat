;; Hands the host a range that wraps around.
(module
  (import "hookwell" "result" (func $result (param i32 i32)))
  (memory 1)
  (func (export "hookwell_run") (param i32 i32 i32 i32) (call $result (i32.const 0xfffffff0) (i32.const 32))))
