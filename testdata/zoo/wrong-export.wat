;; Has an entry with other types.
(module
  (func (export "hookwell_run") (param f64)))
