;; Takes references, for each of which wazero would allocate.
(module
  (func $self (export "_start") (loop (drop (ref.is_null (ref.func $self))) (br 0))))
