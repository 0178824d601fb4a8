;; Has the host do the work.
(module
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (memory 256)
  (func (export "_start") (loop (drop (call $random (i32.const 0) (i32.const 0x1000000))) (br 0))))
