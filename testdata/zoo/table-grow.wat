;; Grows a table that has no maximum until it is refused.
(module
  (table 1 funcref)
  (func (export "_start")
    (loop (br_if 0 (i32.ge_s (table.grow 0 (ref.null func) (i32.const 100000)) (i32.const 0))))
    (if (i32.lt_u (table.size 0) (i32.const 1000000)) (then unreachable))))
