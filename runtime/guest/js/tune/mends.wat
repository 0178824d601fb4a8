;; Faults of the engine.

(name $js_relational_slow 126) (name $JS_ToPrimitiveFree 130)

;; <, <=, > and >= take a string for a BigInt only if it is in one piece. Joining long strings gives a rope, which they
;; would compare as a float. The old function passes on an EXCEPTION that it finds among its two operands.
(func $js_relational_slow (param i32 $context $stack $operator) (result i32) (local i32 $operands) (local i64 $a $b)
  (local.set $b (i64.load offset=8 (local.tee $operands (i32.sub $stack 16))))
  (local.set $a (call $JS_ToPrimitiveFree $context (i64.load $operands) 1))
  (if (i64.ne $a (i64.const EXCEPTION)) (then (local.set $b (call $JS_ToPrimitiveFree $context $b 1))))
  (i64.store $operands (call $flat_beside_bigint $context $a $b))
  (i64.store offset=8 $operands (call $flat_beside_bigint $context $b $a))
  (call $js_relational_slow.old $context $stack $operator))

(func $flat_beside_bigint (param i32 $context) (param i64 $value $other) (result i64) (local i64 $flat)
  (if (i32.ne (call $tag $value) ROPE_TAG) (then (return $value)))
  (if (i32.and (i32.ne (call $tag $other) BIGINT_TAG) (i32.ne (call $tag $other) SHORT_BIGINT_TAG))
    (then (return $value)))
  (local.set $flat (call $JS_ToString $context $value))
  (call $JS_FreeValue $context $value)
  $flat)
