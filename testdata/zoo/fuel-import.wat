;; Asks for the function that refuels.
(module
  (import "hookwell.meter" "refuel" (func))
  (func (export "_start")))
