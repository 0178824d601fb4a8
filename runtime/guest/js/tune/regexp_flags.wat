;; replace, match and split each read a regular expression's `flags`, which calls eight more getters by their names.
;; Here it is spelled from the expression's own bits, so long as those getters are QuickJS's.

(name $js_regexp_get_flags 976)

(const REGEXP_CLASS 19) (const regexp.bytecode 28) (const prototypes.regexp 152)
(const C_FUNCTION_CLASS 12) (const c_function.code 28) (const c_function.magic 34) (const GET_FLAG 199)
;; The getters are the prototype's third to tenth properties. QuickJS's list of them has each one's bit.
(const FIRST_GETTER 2) (const GETTERS 8) (const LISTED_BITS 1092902) (const ACCESSOR 1)
;; See memory.wat for where these lie.
(const GETTER_NAMES 1264) (const LETTERS 1296)

(func $js_regexp_get_flags (param i32 $context) (param i64 $this) (result i64) (local i32 $bits $end)
  (block $otherwise
    (br_if $otherwise (i32.eqz (call $is_ordinary_regexp $context $this)))
    (local.set $bits (call $flag_bits (i32.wrap_i64 $this)))
    (local.set $end (call $add_letter LETTERS 0x64 (i32.and $bits 64))) ;; d
    (local.set $end (call $add_letter $end 0x67 (i32.and $bits 1))) ;; g
    (local.set $end (call $add_letter $end 0x69 (i32.and $bits 2))) ;; i
    (local.set $end (call $add_letter $end 0x6d (i32.and $bits 4))) ;; m
    (local.set $end (call $add_letter $end 0x73 (i32.and $bits 8))) ;; s
    (local.set $end (call $add_letter $end 0x75 (i32.and $bits 16))) ;; u
    (local.set $end (call $add_letter $end 0x76 (i32.and $bits 256))) ;; v
    (local.set $end (call $add_letter $end 0x79 (i32.and $bits 32))) ;; y
    (return (call $new_ascii $context LETTERS (i32.sub $end LETTERS))))
  (call $js_regexp_get_flags.old $context $this))

;; Such an expression has the first prototype and getters, and no property but lastIndex.
(func $is_ordinary_regexp (param i32 $context) (param i64 $value) (result i32) (local i32 $object $shape $prototype)
  (if (i64.lt_u $value (i64.const OBJECT)) (then (return 0)))
  (if (i32.ne (i32.load16_u offset=object.class (local.tee $object (i32.wrap_i64 $value))) REGEXP_CLASS) (then (return 0)))
  (if (i32.ne (i32.load offset=shape.count (local.tee $shape (i32.load offset=object.shape $object))) 1) (then (return 0)))
  (local.set $prototype (i32.load offset=prototypes.regexp (i32.load offset=context.prototypes $context)))
  (if (i32.ne (i32.load offset=shape.prototype $shape) $prototype) (then (return 0)))
  (call $has_first_getters $context $prototype))

(func $flag_bits (param i32 $regexp) (result i32) (i32.load16_u (call $string_data (i32.load offset=regexp.bytecode $regexp))))

(func $is_builtin (param i32 $function $code) (result i32)
  (if (i32.eqz $function) (then (return 0)))
  (i32.and (i32.eq (i32.load16_u offset=object.class $function) C_FUNCTION_CLASS) (i32.eq (i32.load offset=c_function.code $function) $code)))

(func $add_letter (param i32 $end $letter $wanted) (result i32)
  (i32.store8 $end $letter)
  (i32.add $end (i32.ne $wanted 0)))

;; The getters' names are noted at the first call, which is the prelude's.
(func $has_first_getters (param i32 $context $prototype) (result i32) (local i32 $shape $properties $n $slot $name $getter)
  (local.set $shape (i32.load offset=object.shape $prototype))
  (if (i32.lt_u (i32.load offset=shape.count $shape) (i32.add FIRST_GETTER GETTERS)) (then (return 0)))
  (local.set $properties (i32.add (i32.add $shape shape.properties) (i32.shl (i32.load offset=shape.mask $shape) 2)))
  (loop $next
    (local.set $slot (i32.shl (i32.add $n FIRST_GETTER) 3))
    (local.set $name (i32.load offset=property.name (i32.add $properties $slot)))
    (if (i32.eqz (i32.load offset=GETTER_NAMES (i32.shl $n 2)))
      (then (i32.store offset=GETTER_NAMES (i32.shl $n 2) (call $JS_DupAtom $context $name))))
    (if (i32.ne (i32.load offset=GETTER_NAMES (i32.shl $n 2)) $name) (then (return 0)))
    (if (i32.ne (i32.shr_u (i32.load (i32.add $properties $slot)) 30) ACCESSOR) (then (return 0)))
    (local.set $getter (i32.load (i32.add (i32.load offset=object.values $prototype) $slot)))
    (if (i32.eqz (call $is_builtin $getter GET_FLAG)) (then (return 0)))
    (if (i32.ne (i32.load16_u offset=c_function.magic $getter) (i32.load16_u offset=LISTED_BITS (i32.shl $n 4))) (then (return 0)))
    (br_if $next (i32.lt_u (local.tee $n (i32.add $n 1)) GETTERS)))
  1)
