;; What the other files know of the engine. Package wasm's Link describes how they differ from the standard text format.

;; Functions that the engine does not export, under the names that QuickJS gives them.
(name $js_arena_malloc 18) (name $js_arena_free 23) (name $JS_CallInternal 95) (name $find_own_property 102)
(name $JS_GetPropertyInternal 145) (name $add_property 178)

;; A value has its tag in its upper half. Those from FIRST_COUNTED up point to a block with a count of references.
(const FIRST_COUNTED -38654705664) (const STRING -30064771072) (const OBJECT -4294967296)
(const FALSE 4294967296) (const TRUE 4294967297) (const NULL 8589934592) (const UNDEFINED 12884901888)
(const EXCEPTION 25769803776)

(const context.runtime 8) (const context.prototypes 48)
(const runtime.allocated 24)

(const object.flags 8) (const object.class 10) (const object.shape 12) (const object.values 16)
(const array.count 32)
(const EXTENSIBLE 2) (const EXOTIC 8) (const FAST_ARRAY 16) (const CONSTRUCTOR 32) (const ARRAY_CLASS 2)

;; A shape's properties begin at shape.properties + 4 * mask, and its hash table ends there.
(const shape.mask 16) (const shape.count 24) (const shape.prototype 36) (const shape.properties 44)
;; A property is a link to the next of its bucket, with its flags in the upper six bits, and then its name.
(const property.name 4) (const PLAIN_PROPERTY 7) (const INDEX_ATOM 0x80000000)

;; A string's length has its top bit set if its characters take two bytes.
(const string.kind 4) (const string.data 24) (const NOT_INLINE 0x30000000)

(const HASH_FACTOR 1640531527)
(const BIGINT_TAG -9) (const STRING_TAG -7) (const ROPE_TAG -6) (const SHORT_BIGINT_TAG 7)

(func $tag (param i64 $value) (result i32) (i32.wrap_i64 (i64.shr_u $value (i64.const 32))))
