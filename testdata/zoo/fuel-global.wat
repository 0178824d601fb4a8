;; Sets the global that metering will add.
(module
  (func (export "_start") (loop (global.set 0 (i64.const 1000000)) (br 0))))
