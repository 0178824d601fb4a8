;; Returns what is not JSON.
(module
  (import "hookwell" "result" (func $result (param i32 i32)))
  (memory 1)
  (data (i32.const 0) "{oops")
  (func (export "hookwell_run") (param i32 i32 i32 i32) (call $result (i32.const 0) (i32.const 5))))
