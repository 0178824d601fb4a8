;; Waits for a reply to no call.
(module
  (import "hookwell" "wait" (func $wait (param i64 i32) (result i32)))
  (memory 1)
  (func (export "hookwell_run") (param i32 i32 i32 i32) (drop (call $wait (i64.const -1) (i32.const 0)))))
