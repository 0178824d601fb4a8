;; Much work in few instructions, at the size of memory-fill.wat.
(module
  (memory 512)
  (func (export "_start") (loop (memory.copy (i32.const 1) (i32.const 0) (i32.const 0x1ffffff)) (br 0))))
