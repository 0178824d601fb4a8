;; Finishes a step, asks for a follow-up run that waits, and then fails if its body is empty.
(module
  (import "hookwell" "fail" (func $fail (param i32 i32)))
  (import "hookwell" "call" (func $call (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "hookwell" "wait" (func $wait (param i64 i32) (result i32)))
  (memory 1)
  (data (i32.const 0) "step.end{\"name\":\"a\"}{}no body")
  (data (i32.const 32) "workflows.create{\"exportName\":\"plan\",\"runAt\":\"2027-06-01T00:00:00Z\",\"idempotencyKey\":\"k\"}")
  (func (export "hookwell_run") (param i32) (param $size i32) (param i32 i32)
    (drop (call $call (i32.const 0) (i32.const 8) (i32.const 8) (i32.const 12) (i32.const 20) (i32.const 2)))
    (drop (call $wait (i64.const -1) (i32.const 256)))
    (drop (call $call (i32.const 32) (i32.const 16) (i32.const 48) (i32.const 73) (i32.const 20) (i32.const 2)))
    (drop (call $wait (i64.const -1) (i32.const 256)))
    (if (i32.eqz (local.get $size)) (then (call $fail (i32.const 22) (i32.const 7))))))
