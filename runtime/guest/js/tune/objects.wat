;; Counting references, and finding and adding properties.

(name $set_value 113)

(func $hold (param i32 $block) (result i32) (local i32 $at)
  (i32.store (local.tee $at (i32.sub $block 4)) (i32.add (i32.load $at) 1))
  $block)

(func $JS_FreeValueRT (param i32 $runtime) (param i64 $value) (local i32 $at $count)
  (if (i64.ge_u $value (i64.const FIRST_COUNTED))
    (then
      (local.set $count (i32.load (local.tee $at (i32.sub (i32.wrap_i64 $value) 4))))
      (if (i32.gt_s $count 1)
        (then (i32.store $at (i32.sub $count 1)))
        (else (call $JS_FreeValueRT.old $runtime $value))))))

(func $JS_FreeValue (param i32 $context) (param i64 $value) (local i32 $at $count)
  (if (i64.ge_u $value (i64.const FIRST_COUNTED))
    (then
      (local.set $count (i32.load (local.tee $at (i32.sub (i32.wrap_i64 $value) 4))))
      (if (i32.gt_s $count 1)
        (then (i32.store $at (i32.sub $count 1)))
        (else (call $JS_FreeValueRT.old (i32.load offset=context.runtime $context) $value))))))

;; Returns an object's own property, and stores the address of its value. It looks at the first of the bucket, and
;; leaves the others to the old function, so that it has no loop and can be inlined cheaply.
(func $find_own_property (param i32 $value_at $object $name) (result i32) (local i32 $shape $mask $table $offset)
  (local.set $mask (i32.load offset=shape.mask (local.tee $shape (i32.load offset=object.shape $object))))
  (local.set $table (i32.add (i32.add $shape (i32.shl $mask 2)) (i32.const 40)))
  (local.set $offset (i32.shr_u (i32.mul $name HASH_FACTOR) (i32.clz $mask)))
  (if (i32.eqz (local.tee $offset (i32.load (i32.sub $table (i32.shl $offset 2)))))
    (then (i32.store $value_at 0) (return 0)))
  (local.set $table (i32.sub (i32.add $table (local.tee $offset (i32.shl $offset 3))) 4))
  (if (i32.ne (i32.load offset=property.name $table) $name)
    (then (return (call $find_own_property.old $value_at $object $name))))
  (i32.store $value_at (i32.sub (i32.add (i32.load offset=object.values $object) $offset) 8))
  $table)

(name $js_clone_shape 231) (name $js_free_shape 54) (name $resize_properties 369)

;; An object grows by half at a time, and for each new property its shape is sought among those that objects share.
;; This one has a shape of its own, which is large enough from the start.
(func $roomy_object (export) (param i32 $context $count) (result i64) (local i32 $object $shared $own) (local i64 $value)
  (if (i64.eq (local.tee $value (call $JS_NewObject $context)) (i64.const EXCEPTION)) (then (return $value)))
  (local.set $shared (i32.load offset=object.shape (local.tee $object (i32.wrap_i64 $value))))
  (if (local.tee $own (call $js_clone_shape $context $shared))
    (then
      (i32.store offset=object.shape $object $own)
      (call $js_free_shape (i32.load offset=context.runtime $context) $shared)
      (if (i32.eqz (call $resize_properties $context (i32.add $object object.shape) $object $count))
        (then (return $value)))))
  (call $give_up $context $value))

;; UNREAD takes what is not wanted. See memory.wat for where it lies.
(const UNREAD 1240)

;; Most properties that are defined are new, and of an ordinary object or at the end of an array.
(func $JS_DefinePropertyValue (param i32 $context) (param i64 $target) (param i32 $name) (param i64 $value) (param i32 $flags)
  (result i32) (local i32 $object $kind $slot)
  (block $otherwise
    (br_if $otherwise (i64.lt_u $target (i64.const OBJECT)))
    (local.set $kind (i32.load16_u offset=object.flags (local.tee $object (i32.wrap_i64 $target))))
    (br_if $otherwise (i32.eqz (i32.and $kind EXTENSIBLE)))
    (if (i32.and $kind EXOTIC)
      (then ;; It may be the next element of an array with no holes.
        (br_if $otherwise (i32.ne (i32.load16_u offset=object.class $object) ARRAY_CLASS))
        (br_if $otherwise (i32.eqz (i32.and $kind FAST_ARRAY)))
        (br_if $otherwise (i32.ne (i32.and $flags PLAIN_PROPERTY) PLAIN_PROPERTY))
        (br_if $otherwise (i32.ne $name (i32.or (i32.load offset=array.count $object) INDEX_ATOM)))
        (return (call $add_fast_array_element $context $object $value $flags))))
    (br_if $otherwise (call $find_own_property UNREAD $object $name))
    (if (local.tee $slot (call $add_property $context $object $name (i32.and $flags PLAIN_PROPERTY)))
      (then (i64.store $slot $value) (return 1)))
    (call $JS_FreeValue $context $value)
    (return -1))
  (call $JS_DefinePropertyValue.old $context $target $name $value $flags))
