;; Exports the global that metering will add.
(module
  (export "mine" (global 0))
  (func (export "_start")))
