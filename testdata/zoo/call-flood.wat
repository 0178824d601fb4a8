;; Starts host calls and never takes a reply.
(module
  (import "hookwell" "call" (func $call (param i32 i32 i32 i32 i32 i32) (result i32)))
  (memory 1)
  (data (i32.const 0) "storage.get{\"key\":\"k\"}")
  (func (export "hookwell_run") (param i32 i32 i32 i32)
    (loop (drop (call $call (i32.const 0) (i32.const 11) (i32.const 11) (i32.const 11) (i32.const 0) (i32.const 0))) (br 0))))
