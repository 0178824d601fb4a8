;; Allocating, copying and filling.
;;
;; QuickJS takes small blocks from arenas that the program's start has left full of holes, so a run would write to
;; pages all over the snapshot, and each must then be reset. Once start_fresh_blocks has been called, blocks are cut
;; from fresh chunks, and kept on a list for their size when freed. A chunk is never given back, so there is a limit
;; to their number, past which the arenas serve again.

;; These lie below the stack, whose limit is far above them.
(const NEXT 1024) (const END 1028) (const CHUNKS_LEFT 1032) (const FREE_LISTS 1040)
(const CHUNK_BYTES 32752) (const MAX_CHUNKS 64)

;; A block follows a header of 8 bytes: its index in its arena, or FRESH; its size class; and a count of references.
(const FRESH 0xfffe) (const MAX_SMALL 504) (const CLASS_SIZES 1086848)

(func $start_fresh_blocks (export) (i32.store CHUNKS_LEFT MAX_CHUNKS))

(func $size_class (param i32 $size) (result i32)
  (local.set $size (i32.sub $size 1))
  (if (i32.lt_u $size 120) (then (return (i32.shr_u $size 3))))
  (if (i32.lt_u $size 248) (then (return (i32.add (i32.shr_u (i32.add $size 8) 4) 7))))
  (i32.add (i32.shr_u (i32.add $size 8) 5) 15))

(func $class_bytes (param i32 $class) (result i32) (i32.load16_u offset=CLASS_SIZES (i32.shl $class 1)))

;; Returns 0 if the list is empty and the chunk is used up.
(func $take_block (param i32 $class $bytes) (result i32) (local i32 $block $end)
  (if (local.tee $block (i32.load offset=FREE_LISTS (i32.shl $class 2)))
    (then
      (i32.store offset=FREE_LISTS (i32.shl $class 2) (i32.load $block))
      (return $block)))
  (local.set $end (i32.add (local.tee $block (i32.load NEXT)) $bytes))
  (if (i32.gt_u $end (i32.load END)) (then (return 0)))
  (i32.store NEXT $end)
  (i32.store $block (i32.or FRESH (i32.shl $class 16)))
  (i32.add $block 8))

(func $js_arena_malloc (param i32 $runtime $size) (result i32) (local i32 $class $block)
  (block $arenas
    (br_if $arenas (i32.ge_u (i32.sub $size 1) MAX_SMALL))
    (local.set $class (call $size_class $size))
    (loop $again
      (if (local.tee $block (call $take_block $class (call $class_bytes $class))) (then (return $block)))
      (br_if $arenas (i32.eqz (i32.load CHUNKS_LEFT)))
      (br_if $arenas (i32.eqz (local.tee $block (call $malloc CHUNK_BYTES))))
      (i32.store CHUNKS_LEFT (i32.sub (i32.load CHUNKS_LEFT) 1))
      (i32.store NEXT $block)
      (i32.store END (i32.add $block CHUNK_BYTES))
      (br $again)))
  (call $js_arena_malloc.old $runtime $size))

(func $js_arena_free (param i32 $runtime $block) (local i32 $header $list)
  (if (i32.ne (i32.load16_u (local.tee $header (i32.sub $block 8))) FRESH)
    (then (return (call $js_arena_free.old $runtime $block))))
  (local.set $list (i32.shl (i32.load8_u offset=2 $header) 2))
  (i32.store $block (i32.load offset=FREE_LISTS $list))
  (i32.store offset=FREE_LISTS $list $block))

;; The runtime has no limit of its own to check: that is the size of the memory. Its total decides when to collect.
(func $js_malloc_rt (param i32 $runtime $size) (result i32) (local i32 $class $bytes $block)
  (if (i32.lt_u (i32.sub $size 1) MAX_SMALL)
    (then
      (local.set $bytes (call $class_bytes (local.tee $class (call $size_class $size))))
      (if (local.tee $block (call $take_block $class $bytes))
        (then
          (i32.store offset=runtime.allocated $runtime (i32.add (i32.load offset=runtime.allocated $runtime) $bytes))
          (return $block)))))
  (call $js_malloc_rt.old $runtime $size))

(func $js_free_rt (param i32 $runtime $block) (local i32 $header $class)
  (if (i32.eqz $block) (then (return)))
  (if (i32.ne (i32.and (local.tee $header (i32.load (i32.sub $block 8))) 0xffff) FRESH)
    (then (return (call $js_free_rt.old $runtime $block))))
  (local.set $class (i32.and (i32.shr_u $header 16) 0xff))
  (i32.store offset=runtime.allocated $runtime
    (i32.sub (i32.load offset=runtime.allocated $runtime) (call $class_bytes $class)))
  (i32.store $block (i32.load offset=FREE_LISTS (local.tee $class (i32.shl $class 2))))
  (i32.store offset=FREE_LISTS $class $block))

;; This stands for memory.copy, for which wazero saves every register and calls Go. Most copies are short.
;; Both ends are read before either is written, so the two ranges may overlap.
(func $copy (param i32 $to $from $length) (local i32 $last $word) (local i64 $long) (local v128 $vector)
  (if (i32.gt_u $length 32) (then (return (call $copy_long $to $from $length))))
  (if (i32.ge_u $length 16)
    (then
      (local.set $vector (v128.load (i32.add $from (local.tee $last (i32.sub $length 16)))))
      (v128.store $to (v128.load $from))
      (return (v128.store (i32.add $to $last) $vector))))
  (if (i32.ge_u $length 8)
    (then
      (local.set $long (i64.load (i32.add $from (local.tee $last (i32.sub $length 8)))))
      (i64.store $to (i64.load $from))
      (return (i64.store (i32.add $to $last) $long))))
  (if (i32.ge_u $length 4)
    (then
      (local.set $word (i32.load (i32.add $from (local.tee $last (i32.sub $length 4)))))
      (i32.store $to (i32.load $from))
      (return (i32.store (i32.add $to $last) $word))))
  (if (i32.ge_u $length 2)
    (then
      (local.set $word (i32.load16_u (i32.add $from (local.tee $last (i32.sub $length 2)))))
      (i32.store16 $to (i32.load16_u $from))
      (return (i32.store16 (i32.add $to $last) $word))))
  (if $length (then (i32.store8 $to (i32.load8_u $from)))))

(func $copy_long (param i32 $to $from $length) (memory.copy $to $from $length))

;; This stands for memory.fill, which wazero makes a series of such calls.
(func $fill (param i32 $to $byte $length) (local i32 $last) (local i64 $bytes)
  (if (i32.gt_u $length 256) (then (return (call $fill_long $to $byte $length))))
  (if (i32.lt_u $length 8)
    (then
      (loop $next
        (if (i32.eqz $length) (then (return)))
        (i32.store8 (i32.add $to (local.tee $length (i32.sub $length 1))) $byte)
        (br $next))))
  (local.set $bytes (i64.mul (i64.extend_i32_u (i32.and $byte 0xff)) (i64.const 0x0101010101010101)))
  (i64.store (local.tee $last (i32.sub (i32.add $to $length) 8)) $bytes)
  (loop $next
    (i64.store $to $bytes)
    (br_if $next (i32.lt_u (local.tee $to (i32.add $to 8)) $last))))

(func $fill_long (param i32 $to $byte $length) (memory.fill $to $byte $length))

;; These stand for memory.size and memory.grow. They hide one page, so that a load may reach past the end of any data.
(func $pages (result i32) (i32.sub (memory.size) 1))

(func $grow (param i32 $more) (result i32)
  (if (i32.lt_s (local.tee $more (memory.grow $more)) 0) (then (return -1)))
  (i32.sub $more 1))
