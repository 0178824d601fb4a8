;; Counting references and finding properties.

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
