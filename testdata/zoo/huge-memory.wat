;; Starts with 4 GiB.
(module
  (memory 65536)
  (func (export "_start")))
