;; Loops with no loop and no stack.
(module
  (func $again (export "_start") (return_call $again)))
