;; Asks for a host function with other types.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func (param f64)))
  (func (export "_start")))
