;; Much work in few instructions. 32 MiB, since one fill cannot be interrupted, and a virtual machine may take
;; seconds to supply four times that.
(module
  (memory 512)
  (func (export "_start") (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x2000000)) (br 0))))
