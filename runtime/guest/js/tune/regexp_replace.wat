;; QuickJS replaces as the standard spells it out, with two arrays for each match, and keeps every match until the end.
;; For an expression that nobody has changed, with a function or a text that has no $, a script cannot tell if it does not.

(name $js_regexp_Symbol_replace 982) (name $js_sub_string 944) (name $string_advance_index 970) (name $JS_ToStringFree 271)
(name $string_buffer_init 740) (name $string_buffer_concat 275) (name $string_buffer_concat_value 356)
(name $string_buffer_end 276) (name $string_buffer_free 743)

(const LAST_INDEX_ATOM 93) (const FLAGS_ATOM 116) (const EXEC_ATOM 143) (const GET_FLAGS 197) (const EXEC 89)
(const GLOBAL 1) (const STICKY_OR_NAMED 160) (const UNICODE_OR_SETS 272) (const DOLLAR 0x24)
(const code.groups 2) (const code.registers 3) (const BUFFER_BYTES 24)

(func $js_regexp_Symbol_replace (param i32 $context) (param i64 $this) (param i32 $count $arguments) (result i64)
  (local i32 $object $bits) (local i64 $text $replacement $bytecode $result)
  (block $otherwise
    (br_if $otherwise (i32.eqz (call $is_text (i64.load $arguments))))
    (br_if $otherwise (i32.eqz (call $is_ordinary_regexp $context $this)))
    (br_if $otherwise (i32.eqz (call $inherits_builtin (local.tee $object (i32.wrap_i64 $this)) FLAGS_ATOM ACCESSOR GET_FLAGS)))
    (br_if $otherwise (i32.eqz (call $inherits_builtin $object EXEC_ATOM 0 EXEC)))
    (br_if $otherwise (i32.and (local.tee $bits (call $flag_bits $object)) STICKY_OR_NAMED))
    (br_if $otherwise (call $tag (i64.load (i32.load offset=object.values $object)))) ;; lastIndex is not an integer.
    (if (i32.eq (call $tag (local.tee $replacement (i64.load offset=8 $arguments))) STRING_TAG)
      (then (br_if $otherwise (i32.ge_s (call $string_indexof_char (i32.wrap_i64 $replacement) DOLLAR 0) 0)))
      (else (br_if $otherwise (i32.eqz (call $JS_IsFunction $context $replacement)))))
    (if (i32.and $bits GLOBAL)
      (then (if (i32.lt_s (call $JS_SetProperty $context $this LAST_INDEX_ATOM (i64.const 0)) 0) (then (return (i64.const EXCEPTION))))))
    (if (i64.eq (local.tee $text (call $JS_ToString $context (i64.load $arguments))) (i64.const EXCEPTION)) (then (return $text)))
    ;; The function may compile the expression anew.
    (local.set $bytecode (i64.or (i64.extend_i32_u (call $hold (i32.load offset=regexp.bytecode $object))) (i64.const STRING)))
    (local.set $result (call $replace $context (call $string_data (i32.wrap_i64 $bytecode)) $text $replacement))
    (call $JS_FreeValue $context $bytecode)
    (call $JS_FreeValue $context $text)
    (return $result))
  (call $js_regexp_Symbol_replace.old $context $this $count $arguments))

(func $inherits_builtin (param i32 $object $name $kind $code) (result i32) (local i32 $property $slot)
  (local.set $property (call $find_own_property UNREAD (i32.load offset=shape.prototype (i32.load offset=object.shape $object)) $name))
  (if (i32.eqz $property) (then (return 0)))
  (if (i32.ne (i32.shr_u (i32.load $property) 30) $kind) (then (return 0)))
  (local.set $slot (i32.load UNREAD))
  (if (i32.and (i32.ne $kind ACCESSOR) (i64.lt_u (i64.load $slot) (i64.const OBJECT))) (then (return 0)))
  (call $is_builtin (i32.load $slot) $code))

;; One block has the buffer for the result, the function's arguments, and the places of the groups.
(func $replace (param i32 $context $code) (param i64 $text $replacement) (result i64)
  (local i32 $string $data $wide $buffer $arguments $places $found $index $start $end) (local i64 $result)
  (local.set $data (call $string_data (local.tee $string (i32.wrap_i64 $text))))
  (local.set $wide (call $is_wide $string))
  (local.set $places (i32.add BUFFER_BYTES (i32.shl (i32.add (i32.load8_u offset=code.groups $code) 2) 3)))
  (local.set $buffer (call $js_malloc $context (i32.add $places
    (i32.add (i32.shl (i32.load8_u offset=code.groups $code) 3) (i32.shl (i32.load8_u offset=code.registers $code) 2)))))
  (if (i32.eqz $buffer) (then (return (i64.const EXCEPTION))))
  (local.set $arguments (i32.add $buffer BUFFER_BYTES))
  (local.set $places (i32.add $buffer $places))
  (drop (call $string_buffer_init $context $buffer 0))
  (block $searched
    (loop $next
      (br_if $searched (i32.eqz (local.tee $found (call $lre_exec $places $code $data $index (call $length_of $string) $wide $context))))
      (local.set $result (if (result i64) (i32.lt_s $found 0)
        (then (call $JS_ThrowOutOfMemory $context))
        (else (call $replacement_for $context $replacement $text $arguments $places))))
      (br_if $searched (i64.eq $result (i64.const EXCEPTION)))
      ;; A buffer remembers that memory ran short, and says so at its end.
      (drop (call $string_buffer_concat $buffer $string $end (local.tee $start (call $index_at $places $string))))
      (drop (call $string_buffer_concat_value $buffer $result))
      (call $JS_FreeValue $context $result)
      (local.set $index (local.tee $end (call $index_at (i32.add $places 4) $string)))
      (br_if $searched (i32.eqz (i32.and (i32.load16_u $code) GLOBAL)))
      (if (i32.eq $start $end)
        (then (local.set $index (i32.wrap_i64
          (call $string_advance_index $string (i64.extend_i32_u $end) (i32.and (i32.load16_u $code) UNICODE_OR_SETS))))))
      (br_if $next (i32.le_u $index (call $length_of $string)))))
  (if (i64.eqz $result) (then (local.set $result (call $JS_DupValue $context $text))) ;; Nothing has matched.
    (else (if (i64.ne $result (i64.const EXCEPTION))
      (then
        (drop (call $string_buffer_concat $buffer $string $end (call $length_of $string)))
        (local.set $result (call $string_buffer_end $buffer))))))
  (call $string_buffer_free $buffer)
  (call $js_free $context $buffer)
  $result)

(func $index_at (param i32 $place $string) (result i32)
  (i32.shr_u (i32.sub (i32.load $place) (call $string_data $string)) (call $is_wide $string)))

;; A function is given the groups, the index and the text. An argument takes as many bytes as a group's two places.
(func $replacement_for (param i32 $context) (param i64 $replacement $text) (param i32 $arguments $places) (result i64)
  (local i32 $string $at $groups_end $place) (local i64 $result)
  (if (call $is_text $replacement) (then (return (call $JS_DupValue $context $replacement))))
  (local.set $string (i32.wrap_i64 $text))
  (local.set $groups_end (i32.sub $places 16))
  (local.set $at $arguments)
  (local.set $place $places)
  (loop $next
    (local.set $result (if (result i64) (i32.or (i32.eqz (i32.load $place)) (i32.eqz (i32.load offset=4 $place)))
      (then (i64.const UNDEFINED))
      (else (call $js_sub_string $context $string (call $index_at $place $string) (call $index_at (i32.add $place 4) $string)))))
    (i64.store $at $result)
    (local.set $at (i32.add $at 8))
    (local.set $place (i32.add $place 8))
    (br_if $next (i32.and (i32.lt_u $at $groups_end) (i64.ne $result (i64.const EXCEPTION)))))
  (if (i64.ne $result (i64.const EXCEPTION))
    (then
      (i64.store $at (i64.extend_i32_u (call $index_at $places $string)))
      (i64.store offset=8 $at $text)
      (local.set $result (call $JS_ToStringFree $context
        (call $JS_Call $context $replacement (i64.const UNDEFINED) (i32.shr_u (i32.sub $places $arguments) 3) $arguments)))))
  (loop $next
    (call $JS_FreeValue $context (i64.load (local.tee $at (i32.sub $at 8))))
    (br_if $next (i32.gt_u $at $arguments)))
  $result)
