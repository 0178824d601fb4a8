;; Holds a huge native stack while it waits.
(module
  (import "hookwell" "wait" (func $wait (param i64 i32) (result i32)))
  (memory 1)
  (func $down (param i32)
    (if (local.get 0)
      (then (call $down (i32.sub (local.get 0) (i32.const 1))))
      (else (drop (call $wait (i64.const 3600000000000) (i32.const 0))))))
  (func (export "hookwell_run") (param i32 i32 i32 i32) (call $down (i32.const 1000000))))
