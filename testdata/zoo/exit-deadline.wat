;; Exits with the code by which wazero means a deadline.
(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (func (export "_start") (call $exit (i32.const 0xefffffff))))
