;; Draws its only random bytes as it starts, and returns them as a string of letters.
(module
  (import "hookwell" "random" (func $random (param i32 i32)))
  (import "hookwell" "result" (func $result (param i32 i32)))
  (memory 1)
  (func (export "_initialize") (local $at i32)
    (call $random (i32.const 1) (i32.const 16))
    (loop $letters
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (i32.store8 (local.get $at) (i32.add (i32.const 97) (i32.and (i32.load8_u (local.get $at)) (i32.const 15))))
      (br_if $letters (i32.lt_u (local.get $at) (i32.const 16))))
    (i32.store8 (i32.const 0) (i32.const 34))
    (i32.store8 (i32.const 17) (i32.const 34)))
  (func (export "hookwell_run") (param i32 i32 i32 i32) (call $result (i32.const 0) (i32.const 18))))
