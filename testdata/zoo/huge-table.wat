;; Starts with a table of 1 GiB.
(module
  (table 134217727 funcref)
  (func (export "_start")))
