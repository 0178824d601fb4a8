;; Much work in few instructions.
(module
  (memory 2048)
  (func (export "_start") (loop (memory.copy (i32.const 1) (i32.const 0) (i32.const 0x7ffffff)) (br 0))))
