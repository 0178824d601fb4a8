;; Returns true if its table is as it was at first, and then changes it.
(module
  (import "hookwell" "result" (func $result (param i32 i32)))
  (memory 1)
  (data (i32.const 0) "true")
  (table 1 funcref)
  (func $run (export "hookwell_run") (param i32 i32 i32 i32)
    (if (ref.is_null (table.get 0 (i32.const 0))) (then (call $result (i32.const 0) (i32.const 4))))
    (table.set 0 (i32.const 0) (ref.func $run))))
