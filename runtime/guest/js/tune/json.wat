;; JSON. The parser here gives up, by returning EXCEPTION, on what is invalid or very deep. QuickJS's own then reads
;; the text again, so every error is its. It also reads each string that is not plain, and each number that is not short.

(name $JS_ParseJSON_internal 936) (name $add_fast_array_element 265)

;; PLACE holds the address that the parser has reached, and HANDOVER a value for the host. See memory.wat for where.
(const PLACE 1036) (const HANDOVER 1200)
(const MAX_DEPTH 100)
(const QUOTE 0x22) (const COMMA 0x2c) (const MINUS 0x2d) (const POINT 0x2e) (const ZERO 0x30) (const COLON 0x3a)
(const OPEN_ARRAY 0x5b) (const BACKSLASH 0x5c) (const CLOSE_ARRAY 0x5d) (const OPEN_OBJECT 0x7b) (const CLOSE_OBJECT 0x7d)

;; The host writes plain data, and returns 0 for anything else. See stringify.go.
(func $JS_JSONStringify (param i32 $context) (param i64 $value $replacer $space) (result i64) (local i32 $indent)
  (block $otherwise
    (br_if $otherwise (i64.lt_u $value (i64.const OBJECT)))
    (br_if $otherwise (i64.ge_u $replacer (i64.const OBJECT)))
    (if (i64.eq $space (i64.const UNDEFINED))
      (then (local.set $indent 0))
      (else
        (br_if $otherwise (i64.gt_u $space (i64.const 10))) ;; It is not a small integer.
        (local.set $indent (i32.wrap_i64 $space))))
    (i64.store HANDOVER $value)
    (if (call $host_module_normalize HANDOVER $indent) (then (return (i64.load HANDOVER)))))
  (call $JS_JSONStringify.old $context $value $replacer $space))

;; The text has a NUL after it. There is a record only for a reviver.
(func $JS_ParseJSON_internal (param i32 $context $text $length $file $record) (result i64) (local i64 $value)
  (if (i32.eqz $record)
    (then
      (local.set $value (call $parse_value $context $text 0))
      (if (i64.ne $value (i64.const EXCEPTION))
        (then
          (if (i32.eq (call $skip_space (i32.load PLACE)) (i32.add $text $length)) (then (return $value)))
          (drop (call $give_up $context $value))))))
  (call $JS_ParseJSON_internal.old $context $text $length $file $record))

(func $give_up (param i32 $context) (param i64 $partial) (result i64)
  (call $JS_FreeValue $context $partial)
  (i64.const EXCEPTION))

(func $skip_space (param i32 $at) (result i32)
  (if (result i32) (i32.gt_u (i32.load8_u $at) 0x20) (then $at) (else (call $skip_some_space $at))))

;; The mask has the bits of a space, a tab, a line feed and a carriage return.
(func $skip_some_space (param i32 $at) (result i32) (local i32 $byte)
  (loop $next
    (if (i32.gt_u (local.tee $byte (i32.load8_u $at)) 0x20) (then (return $at)))
    (if (i32.and (i32.wrap_i64 (i64.shr_u (i64.const 0x100002600) (i64.extend_i32_u $byte))) 1)
      (then
        (local.set $at (i32.add $at 1))
        (br $next))))
  $at)

(func $parse_value (param i32 $context $at $depth) (result i64) (local i32 $byte)
  (local.set $byte (i32.load8_u (local.tee $at (call $skip_space $at))))
  (if (i32.eq $byte QUOTE) (then (return (call $parse_string $context $at))))
  (if (i32.le_u $byte 0x39) (then (return (call $parse_number $context $at))))
  (if (i32.gt_u $depth MAX_DEPTH) (then (return (i64.const EXCEPTION))))
  (if (i32.eq $byte OPEN_OBJECT) (then (return (call $parse_object $context $at (i32.add $depth 1)))))
  (if (i32.eq $byte OPEN_ARRAY) (then (return (call $parse_array $context $at (i32.add $depth 1)))))
  ;; These numbers spell "null", "true" and "alse".
  (i32.store PLACE (i32.add $at 4))
  (if (i32.eq (i32.load $at) 0x6c6c756e) (then (return (i64.const NULL))))
  (if (i32.eq (i32.load $at) 0x65757274) (then (return (i64.const TRUE))))
  (i32.store PLACE (i32.add $at 5))
  (if (i32.and (i32.eq $byte 0x66) (i32.eq (i32.load offset=1 $at) 0x65736c61)) (then (return (i64.const FALSE))))
  (i64.const EXCEPTION))

;; Has QuickJS parse one token. The NUL that it needs is also the empty name of a file.
(func $parse_token (param i32 $context $from $to) (result i64) (local i32 $kept) (local i64 $value)
  (local.set $kept (i32.load8_u $to))
  (i32.store8 $to 0)
  (local.set $value (call $JS_ParseJSON_internal.old $context $from (i32.sub $to $from) $to 0))
  (i32.store8 $to $kept)
  (i32.store PLACE $to)
  $value)

;; Returns the address of the first quote, backslash, control character or byte that is not ASCII.
(func $skip_plain (param i32 $at) (result i32) (local i32 $found) (local v128 $bytes)
  (loop $next
    (local.set $bytes (v128.load $at))
    (local.set $at (i32.add $at 16))
    (local.set $found (i8x16.bitmask (v128.or
      (i8x16.lt_s $bytes (i8x16.splat 0x20))
      (v128.or (i8x16.eq $bytes (i8x16.splat QUOTE)) (i8x16.eq $bytes (i8x16.splat BACKSLASH))))))
    (br_if $next (i32.eqz $found)))
  (i32.add (i32.sub $at 16) (i32.ctz $found)))

(func $parse_string (param i32 $context $quote) (result i64) (local i32 $from $at $byte)
  (local.set $at (call $skip_plain (local.tee $from (i32.add $quote 1))))
  (if (i32.eq (i32.load8_u $at) QUOTE)
    (then
      (i32.store PLACE (i32.add $at 1))
      (return (call $new_ascii $context $from (i32.sub $at $from)))))
  (loop $next
    (if (i32.eq (local.tee $byte (i32.load8_u $at)) BACKSLASH)
      (then (local.set $byte (i32.load8_u (local.tee $at (i32.add $at 1)))))
      (else (if (i32.eq $byte QUOTE) (then (return (call $parse_token $context $quote (i32.add $at 1)))))))
    (if (i32.ge_u $byte 0x20)
      (then
        (local.set $at (call $skip_plain (i32.add $at 1)))
        (br $next))))
  (i64.const EXCEPTION))

;; Up to 15 digits and their power of ten are both exact as doubles, so one division rounds rightly.
(func $parse_number (param i32 $context $start) (result i64)
  (local i32 $negative $first $at $digit $point) (local i64 $digits $scale)
  (local.set $negative (i32.eq (i32.load8_u $start) MINUS))
  (local.set $at (local.tee $first (i32.add $start $negative)))
  (local.set $scale (i64.const 1))
  (loop $next
    (if (i32.lt_u (local.tee $digit (i32.sub (i32.load8_u $at) ZERO)) 10)
      (then
        (local.set $digits (i64.add (i64.mul $digits (i64.const 10)) (i64.extend_i32_u $digit)))
        (if $point (then (local.set $scale (i64.mul $scale (i64.const 10)))))
        (local.set $at (i32.add $at 1))
        (br $next)))
    (if (i32.and (i32.eq (i32.load8_u $at) POINT) (i32.eqz $point))
      (then
        (local.set $at (i32.add (local.tee $point $at) 1))
        (br $next))))
  ;; There must be a digit on each side of the point, and no zero before another digit.
  (if (i32.or (i32.eq $at $first) (i32.or (i32.eq $point $first) (i32.eq $point (i32.sub $at 1))))
    (then (return (i64.const EXCEPTION))))
  (if (i32.and (i32.eq (i32.load8_u $first) ZERO) (i32.lt_u (i32.sub (i32.load8_u offset=1 $first) ZERO) 10))
    (then (return (i64.const EXCEPTION))))
  (block $long
    (br_if $long (i32.gt_u (i32.sub $at $first) 15))
    (br_if $long (i32.eq (i32.or (i32.load8_u $at) 0x20) 0x65)) ;; An exponent follows.
    (br_if $long (i32.and $negative (i64.eqz $digits)))
    (if $negative (then (local.set $digits (i64.sub (i64.const 0) $digits))))
    (i32.store PLACE $at)
    (return (call $JS_NewNumber $context (f64.div (f64.convert_i64_s $digits) (f64.convert_i64_s $scale)))))
  (loop $next
    (local.set $digit (i32.load8_u $at))
    (if (i32.or (i32.gt_u (i32.sub $digit 0x21) 0x5d) ;; It is not printable, or is a space.
          (i32.or (i32.eq $digit COMMA) (i32.eq (i32.or $digit 0x20) CLOSE_OBJECT)))
      (then (return (call $parse_token $context $start $at))))
    (local.set $at (i32.add $at 1))
    (br $next))
  (unreachable))

(func $parse_array (param i32 $context $at $depth) (result i64) (local i64 $array $element)
  (if (i64.eq (local.tee $array (call $JS_NewArray $context)) (i64.const EXCEPTION)) (then (return $array)))
  (block $invalid
    (if (i32.ne (i32.load8_u (local.tee $at (call $skip_space (i32.add $at 1)))) CLOSE_ARRAY)
      (then
        (loop $next
          (br_if $invalid (i64.eq (local.tee $element (call $parse_value $context $at $depth)) (i64.const EXCEPTION)))
          (br_if $invalid (i32.lt_s (call $add_fast_array_element $context (i32.wrap_i64 $array) $element 0) 0))
          (if (i32.eq (i32.load8_u (local.tee $at (call $skip_space (i32.load PLACE)))) COMMA)
            (then
              (local.set $at (i32.add $at 1))
              (br $next))))
        (br_if $invalid (i32.ne (i32.load8_u $at) CLOSE_ARRAY))))
    (i32.store PLACE (i32.add $at 1))
    (return $array))
  (call $give_up $context $array))

(func $parse_object (param i32 $context $at $depth) (result i64) (local i32 $name $added) (local i64 $object)
  (if (i64.eq (local.tee $object (call $JS_NewObject $context)) (i64.const EXCEPTION)) (then (return $object)))
  (block $invalid
    (if (i32.ne (i32.load8_u (local.tee $at (call $skip_space (i32.add $at 1)))) CLOSE_OBJECT)
      (then
        (loop $next
          (br_if $invalid (i32.eqz (local.tee $name (call $parse_name $context $at))))
          (local.set $added (call $parse_member $context $object $name $depth))
          (call $JS_FreeAtom $context $name)
          (br_if $invalid (i32.eqz $added))
          (if (i32.eq (i32.load8_u (local.tee $at (call $skip_space (i32.load PLACE)))) COMMA)
            (then
              (local.set $at (call $skip_space (i32.add $at 1)))
              (br $next))))
        (br_if $invalid (i32.ne (i32.load8_u $at) CLOSE_OBJECT))))
    (i32.store PLACE (i32.add $at 1))
    (return $object))
  (call $give_up $context $object))

;; Returns an atom, or 0.
(func $parse_name (param i32 $context $quote) (result i32) (local i32 $from $end $name) (local i64 $string)
  (if (i32.ne (i32.load8_u $quote) QUOTE) (then (return 0)))
  (local.set $end (call $skip_plain (local.tee $from (i32.add $quote 1))))
  (if (i32.eq (i32.load8_u $end) QUOTE)
    (then
      (i32.store PLACE (i32.add $end 1))
      (return (call $JS_NewAtomLen $context $from (i32.sub $end $from)))))
  (if (i64.eq (local.tee $string (call $parse_string $context $quote)) (i64.const EXCEPTION)) (then (return 0)))
  (local.set $name (call $JS_ValueToAtom $context $string))
  (call $JS_FreeValue $context $string)
  $name)

;; Reads the colon and the value after a name, and reports whether the object now has them.
(func $parse_member (param i32 $context) (param i64 $object) (param i32 $name $depth) (result i32)
  (local i32 $at) (local i64 $value)
  (if (i32.ne (i32.load8_u (local.tee $at (call $skip_space (i32.load PLACE)))) COLON) (then (return 0)))
  (local.set $value (call $parse_value $context (i32.add $at 1) $depth))
  (if (i64.eq $value (i64.const EXCEPTION)) (then (return 0)))
  (i32.gt_s (call $JS_DefinePropertyValue $context $object $name $value PLAIN_PROPERTY) 0))
