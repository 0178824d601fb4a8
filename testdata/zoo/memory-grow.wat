;; Grows until it is refused.
(module
  (memory 1)
  (func (export "_start") (loop (br_if 0 (i32.ge_s (memory.grow (i32.const 16)) (i32.const 0)))) unreachable))
