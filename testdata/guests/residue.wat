;; Returns true if it finds memory, its size and the globals as they were at first. Then it writes all over them,
;; growing by as many pages as its body has bytes, and traps if that number is odd.
(module
  (import "hookwell" "result" (func $result (param i32 i32)))
  (memory 3)
  (global $narrow (mut i32) (i32.const 7))
  (global $wide (mut f64) (f64.const 0))
  (func (export "_initialize")
    (memory.fill (i32.const 65536) (i32.const 5) (i32.const 65536))
    (global.set $wide (f64.const 2)))
  (func (export "hookwell_run") (param i32) (param $pages i32) (param i32 i32)
    (local $at i32) (local $end i32)
    (if (i32.ne (memory.grow (local.get $pages)) (i32.const 3)) (then (return)))
    (if (i32.ne (global.get $narrow) (i32.const 7)) (then (return)))
    (if (f64.ne (global.get $wide) (f64.const 2)) (then (return)))
    (local.set $end (i32.shl (memory.size) (i32.const 16)))
    (loop $words
      (if (i64.ne (i64.load (local.get $at))
            (select (i64.const 0x0505050505050505) (i64.const 0)
              (i32.eq (i32.shr_u (local.get $at) (i32.const 16)) (i32.const 1))))
        (then (return)))
      (br_if $words (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $end))))
    ;; The stride depends on the run, so that each one writes to other pages.
    (local.set $at (i32.const 0))
    (loop $writes
      (i32.store8 (local.get $at) (i32.const 255))
      (local.set $at (i32.add (local.get $at) (i32.add (i32.const 1) (i32.mul (local.get $pages) (i32.const 3001)))))
      (br_if $writes (i32.lt_u (local.get $at) (local.get $end))))
    (global.set $narrow (i32.const 8))
    (global.set $wide (f64.const 3))
    (if (i32.and (local.get $pages) (i32.const 1)) (then unreachable))
    (i32.store (i32.const 0) (i32.const 0x65757274))
    (call $result (i32.const 0) (i32.const 4))))
