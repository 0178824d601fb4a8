;; Takes the name of the fuel.
(module
  (global (export "hookwell.meter.fuel") (mut i64) (i64.const 0))
  (func (export "_start")))
