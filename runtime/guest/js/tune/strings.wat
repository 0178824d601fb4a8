;; Strings, several bytes at a time. A load may reach past a string's end, since the memory's last page is spare.

(name $js_alloc_string 331) (name $hash_string8 395) (name $string_data 52)
(const MAX_STRING 0x3fffffff)

(func $string_data (param i32 $string) (result i32)
  (if (result i32) (i32.and (i32.load offset=string.kind $string) NOT_INLINE)
    (then (call $string_data.old $string))
    (else (i32.add $string string.data))))

(func $is_ascii (param i32 $at $length) (result i32) (local i32 $high)
  (loop $next
    (local.set $high (i8x16.bitmask (v128.load $at)))
    (if (i32.or (i32.le_u $length 16) (i32.ne $high 0))
      (then (return (i32.or (i32.eqz $high) (i32.ge_u (i32.ctz $high) $length)))))
    (local.set $at (i32.add $at 16))
    (local.set $length (i32.sub $length 16))
    (br $next))
  (unreachable))

(func $blank_string (export) (param i32 $context $length $wide) (result i32) (local i32 $string)
  (if (i32.gt_u $length MAX_STRING) (then (drop (call $JS_ThrowOutOfMemory $context)) (return 0)))
  (local.set $string (call $js_alloc_string $context $length $wide))
  (if (i32.and (i32.ne $string 0) (i32.eqz $wide)) (then (i32.store8 offset=string.data (i32.add $string $length) 0)))
  $string)

(func $new_ascii (param i32 $context $text $length) (result i64) (local i32 $string)
  (if (i32.eqz $length) (then (return (call $JS_NewStringLen.old $context $text 0))))
  (if (i32.eqz (local.tee $string (call $blank_string $context $length 0))) (then (return (i64.const EXCEPTION))))
  (call $copy (i32.add $string string.data) $text $length)
  (i64.or (i64.extend_i32_u $string) (i64.const STRING)))

(func $JS_NewStringLen (param i32 $context $text $length) (result i64)
  (if (result i64) (call $is_ascii $text $length)
    (then (call $new_ascii $context $text $length))
    (else (call $JS_NewStringLen.old $context $text $length))))

;; A string of ASCII is its own UTF-8, and is lent as it is.
(func $JS_ToCStringLen2 (param i32 $context $length_at) (param i64 $value) (param i32 $cesu8) (result i32)
  (local i32 $string $length)
  (block $convert
    (br_if $convert (i64.ne (i64.and $value (i64.const OBJECT)) (i64.const STRING)))
    (br_if $convert (i32.lt_s (local.tee $length (i32.load (local.tee $string (i32.wrap_i64 $value)))) 0))
    (br_if $convert (i32.and (i32.load offset=string.kind $string) NOT_INLINE))
    (br_if $convert (i32.eqz (call $is_ascii (i32.add $string string.data) $length)))
    (if $length_at (then (i32.store $length_at $length)))
    (return (i32.add (call $hold $string) string.data)))
  (call $JS_ToCStringLen2.old $context $length_at $value $cesu8))

;; For each byte, the hash becomes hash * 263 + byte. The other factors are the powers of 263, in 32 bits.
(func $hash_string8 (param i32 $at $length $hash) (result i32) (local i32 $left $word)
  (local.set $left $length)
  (loop $words
    (if (i32.ge_u $left 4)
      (then
        (local.set $word (i32.load $at))
        (local.set $hash (i32.add
          (i32.add (i32.mul $hash 489383265) (i32.mul (i32.and $word 0xff) 18191447))
          (i32.add (i32.mul (i32.and (i32.shr_u $word 8) 0xff) 69169)
            (i32.add (i32.mul (i32.and (i32.shr_u $word 16) 0xff) 263) (i32.shr_u $word 24)))))
        (local.set $at (i32.add $at 4))
        (local.set $left (i32.sub $left 4))
        (br $words))))
  (if (i32.and $left 2)
    (then
      (local.set $hash
        (i32.add (i32.mul $hash 69169) (i32.add (i32.mul (i32.load8_u $at) 263) (i32.load8_u offset=1 $at))))
      (local.set $at (i32.add $at 2))))
  (if (i32.and $left 1) (then (local.set $hash (i32.add (i32.mul $hash 263) (i32.load8_u $at)))))
  (i32.xor $hash (i32.mul $length HASH_FACTOR)))

(func $memcmp (param i32 $a $b $length) (result i32) (local i32 $same)
  (loop $next
    (local.set $same (i32.ctz (i32.or (i8x16.bitmask (i8x16.ne (v128.load $a) (v128.load $b))) 0x10000)))
    (if (i32.ge_u $same $length) (then (return 0)))
    (local.set $a (i32.add $a $same))
    (local.set $b (i32.add $b $same))
    (local.set $length (i32.sub $length $same))
    (br_if $next (i32.eq $same 16)))
  (i32.sub (i32.load8_u $a) (i32.load8_u $b)))

(func $strlen (param i32 $text) (result i32) (local i32 $at $found)
  (local.set $at (i32.sub $text 16))
  (loop $next
    (local.set $at (i32.add $at 16))
    (br_if $next (i32.eqz (local.tee $found (i8x16.bitmask (i8x16.eq (v128.load $at) (i8x16.splat 0)))))))
  (i32.add (i32.sub $at $text) (i32.ctz $found)))
