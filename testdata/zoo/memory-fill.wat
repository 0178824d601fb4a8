;; Much work in few instructions.
(module
  (memory 2048)
  (func (export "_start") (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x8000000)) (br 0))))
