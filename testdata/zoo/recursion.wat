;; A recursion that has no loop and never goes deep.
(module
  (func $fork (param i32)
    (if (local.get 0) (then
      (call $fork (i32.sub (local.get 0) (i32.const 1)))
      (call $fork (i32.sub (local.get 0) (i32.const 1))))))
  (func (export "_start") (call $fork (i32.const 100))))
