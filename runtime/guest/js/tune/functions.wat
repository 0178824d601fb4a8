;; Making and calling functions.

(name $js_poll_interrupts 96) (name $js_closure 101) (name $js_closure2 150) (name $JS_NewObjectFromShape 106)

;; Fuel does the job of QuickJS's interrupts, which it counts down to at each call and jump.
(func $js_poll_interrupts (param i32 $context) (result i32) 0)

(const bytecode.flags 8) (const bytecode.name 20) (const bytecode.length 36)
(const HAS_PROTOTYPE 2) (const GENERATOR 32) (const ASYNC 64) (const FUNCTION_CLASSES 1092576) (const EMPTY_ATOM 48)
;; These are four shapes, which are never freed. See memory.wat for where they lie.
(const FUNCTION_SHAPES 1248)

;; QuickJS gives a new function its properties one by one. Here it has the shape of the first one of its kind.
(func $js_closure (param i32 $context) (param i64 $bytecode) (param i32 $variables $frame) (result i64)
  (local i32 $code $flags $kind $shape $name $object $values) (local i64 $text $function)
  (local.set $flags (i32.load16_u offset=bytecode.flags (local.tee $code (i32.wrap_i64 $bytecode))))
  (local.set $kind (i32.or (i32.shr_u (i32.and $flags ASYNC) 3) (i32.shl (i32.and $flags HAS_PROTOTYPE) 1)))
  (if (i32.and $flags GENERATOR) (then (return (call $js_closure.old $context $bytecode $variables $frame))))
  (if (i32.eqz (local.tee $shape (i32.load offset=FUNCTION_SHAPES $kind)))
    (then ;; The prelude makes these, so memory is not short.
      (local.set $function (call $js_closure.old $context $bytecode $variables $frame))
      (i32.store offset=FUNCTION_SHAPES $kind (call $hold (i32.load offset=object.shape (i32.wrap_i64 $function))))
      (return $function)))
  (local.set $name (i32.load offset=bytecode.name $code))
  (local.set $text (call $JS_AtomToString $context (select $name EMPTY_ATOM $name)))
  (local.set $function (call $JS_NewObjectFromShape $context (call $hold $shape)
    (i32.load16_u offset=FUNCTION_CLASSES (i32.shr_u (i32.and $flags ASYNC) 4)) 0))
  (if (i64.eq $function (i64.const EXCEPTION))
    (then
      (call $JS_FreeValue $context $text)
      (return (call $give_up $context $bytecode))))
  (local.set $values (i32.load offset=object.values (local.tee $object (i32.wrap_i64 $function))))
  (i64.store $values (i64.extend_i32_u (i32.load16_u offset=bytecode.length $code)))
  (i64.store offset=8 $values $text)
  (if (i32.and $flags HAS_PROTOTYPE)
    (then ;; It is made when it is first read, in this context.
      (i64.store offset=16 $values (i64.extend_i32_u (call $hold $context)))
      (i32.store16 offset=object.flags $object (i32.or (i32.load16_u offset=object.flags $object) CONSTRUCTOR))))
  (call $js_closure2 $context $function $code $variables $frame))
