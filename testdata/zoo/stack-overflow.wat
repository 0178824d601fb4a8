;; A recursion with no end.
(module
  (func $down (export "_start") (call $down)))
