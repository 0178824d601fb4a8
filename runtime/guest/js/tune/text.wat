;; Searching a string and changing its case. QuickJS makes one call or several for each character.

(name $string_indexof_char 983) (name $string_indexof 1225) (name $js_string_indexOf 1219) (name $js_string_includes 1221)
(name $js_string_toLowerCase 1239) (name $lre_case_conv 1242)

(func $is_text (param i64 $value) (result i32) (i32.le_u (i32.sub (call $tag $value) STRING_TAG) 1)) ;; ROPE_TAG is the next.
(func $length_of (param i32 $string) (result i32) (i32.and (i32.load $string) 0x7fffffff))
(func $is_wide (param i32 $string) (result i32) (i32.shr_u (i32.load $string) 31))

(func $character_at (param i32 $data $index $wide) (result i32)
  (i32.and (i32.load16_u (i32.add $data (i32.shl $index $wide))) (select 0xffff 0xff $wide)))

;; It looks for the character's lower byte, 16 bytes at a time.
(func $string_indexof_char (param i32 $string $character $index) (result i32) (local i32 $data $length $wide $found)
  (local.set $data (call $string_data $string))
  (local.set $length (call $length_of $string))
  (local.set $wide (call $is_wide $string))
  (loop $next
    (if (i32.ge_s $index $length) (then (return -1)))
    (local.set $found (i32.and (select 0x5555 0xffff $wide)
      (i8x16.bitmask (i8x16.eq (v128.load (i32.add $data (i32.shl $index $wide))) (i8x16.splat $character)))))
    (local.set $index (i32.add $index (i32.shr_u (i32.ctz (i32.or $found 0x10000)) $wide)))
    (br_if $next (i32.or (i32.eqz $found) (i32.ge_s $index $length)))
    (if (i32.eq (call $character_at $data $index $wide) $character) (then (return $index)))
    (local.set $index (i32.add $index 1))
    (br $next))
  (unreachable))

(const UNUSUAL -2)

;; Returns where a method's first argument is next found, or -1; or UNUSUAL, if anything would have to be converted.
(func $search (param i32 $context) (param i64 $this) (param i32 $count $arguments) (result i32) (local i32 $index)
  (if (i32.eqz (call $is_text $this)) (then (return UNUSUAL)))
  (if (i32.ne (call $tag (i64.load $arguments)) STRING_TAG) (then (return UNUSUAL)))
  (if (i32.gt_s $count 1)
    (then
      (if (i64.gt_u (i64.load offset=8 $arguments) (i64.const MAX_STRING)) (then (return UNUSUAL)))
      (local.set $index (i32.load offset=8 $arguments))))
  (if (i64.eq (local.tee $this (call $JS_ToString $context $this)) (i64.const EXCEPTION)) (then (return UNUSUAL)))
  (if (i32.gt_u $index (call $length_of (i32.wrap_i64 $this)))
    (then (local.set $index (call $length_of (i32.wrap_i64 $this)))))
  (local.set $index (call $string_indexof (i32.wrap_i64 $this) (i32.load $arguments) $index))
  (call $JS_FreeValue $context $this)
  $index)

;; The old function is also lastIndexOf.
(func $js_string_indexOf (param i32 $context) (param i64 $this) (param i32 $count $arguments $other) (result i64) (local i32 $index)
  (block $otherwise
    (br_if $otherwise $other)
    (br_if $otherwise (i32.eq (local.tee $index (call $search $context $this $count $arguments)) UNUSUAL))
    (return (i64.extend_i32_u $index)))
  (call $js_string_indexOf.old $context $this $count $arguments $other))

;; The old function is also startsWith and endsWith.
(func $js_string_includes (param i32 $context) (param i64 $this) (param i32 $count $arguments $other) (result i64) (local i32 $index)
  (block $otherwise
    (br_if $otherwise $other)
    (br_if $otherwise (i32.eq (local.tee $index (call $search $context $this $count $arguments)) UNUSUAL))
    (return (select (i64.const FALSE) (i64.const TRUE) (i32.lt_s $index 0))))
  (call $js_string_includes.old $context $this $count $arguments $other))

;; It is also toUpperCase. The result is as long and as wide as the text, or else the old function makes it.
(func $js_string_toLowerCase (param i32 $context) (param i64 $this) (param i32 $count $arguments $lower) (result i64)
  (local i32 $string $changed) (local i64 $text $result)
  (block $otherwise
    (br_if $otherwise (i32.eqz (call $is_text $this)))
    (if (i64.eq (local.tee $text (call $JS_ToString $context $this)) (i64.const EXCEPTION)) (then (return $text)))
    (if (i32.eqz (call $length_of (local.tee $string (i32.wrap_i64 $text)))) (then (return $text)))
    (if (i32.eqz (local.tee $changed (call $blank_string $context (call $length_of $string) (call $is_wide $string))))
      (then (return (call $give_up $context $text))))
    (local.set $result (i64.or (i64.extend_i32_u $changed) (i64.const STRING)))
    (local.set $changed (call $change_case (i32.add $changed string.data) $string $lower))
    (call $JS_FreeValue $context $text)
    (if $changed (then (return $result)))
    (call $JS_FreeValue $context $result))
  (call $js_string_toLowerCase.old $context $this $count $arguments $lower))

;; Returns 0 at a character that other_case cannot change.
(func $change_case (param i32 $to $string $lower) (result i32) (local i32 $data $length $wide $index $character)
  (local.set $data (call $string_data $string))
  (local.set $length (call $length_of $string))
  (local.set $wide (call $is_wide $string))
  (loop $next
    (if (i32.lt_u (local.tee $character (call $character_at $data $index $wide)) 0x80)
      (then
        (local.set $character
          (i32.xor $character (i32.shl (i32.lt_u (i32.sub $character (select 0x41 0x61 $lower)) 26) 5))))
      (else (if (i32.eqz (local.tee $character (call $other_case $character $lower))) (then (return 0)))))
    ;; In a narrow string the upper byte is written over, but for the last, which is its NUL.
    (i32.store16 (i32.add $to (i32.shl $index $wide)) $character)
    (br_if $next (i32.lt_u (local.tee $index (i32.add $index 1)) $length)))
  1)

;; CASES has room for three characters. See memory.wat for where it lies. No pair of surrogates from the emoji on has a case.
(const CASES 1312) (const SIGMA 0x3a3) (const FIRST_SURROGATE 0xd800) (const FIRST_EMOJI 0xd83c)

;; Returns 0 for a character that depends on its neighbours, becomes several, or changes its width.
(func $other_case (param i32 $character $lower) (result i32)
  (if (i32.eq $character SIGMA) (then (return 0)))
  (if (i32.and (i32.ge_u $character FIRST_SURROGATE) (i32.lt_u $character FIRST_EMOJI)) (then (return 0)))
  (if (i32.ne (call $lre_case_conv CASES $character $lower) 1) (then (return 0)))
  (select (i32.load CASES) 0 (i32.eq (i32.lt_u (i32.load CASES) 0x100) (i32.lt_u $character 0x100))))
