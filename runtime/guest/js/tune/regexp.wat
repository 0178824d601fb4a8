;; A regular expression that is not sticky begins with a loop, in its own bytecode, that tries it at every position.
;; Here the characters that a match can begin with are worked out first, and it is tried only where there is one.

(name $lre_exec 973)

;; FIRST has a bit for each ASCII character. Any other character may begin a match. See memory.wat for where these lie.
(const FIRST 1216) (const FIRST_HIGH 1224) (const STEPS_LEFT 1232) (const AT_START 1236)
(const MAX_STEPS 96)

;; That loop is the first 11 bytes after the header. With GOTO for its first opcode, it is jumped over.
(const HEADER 8) (const AFTER_LOOP 19)
(const CHAR 1) (const CHAR_ANY_CASE 2) (const SPACE 7) (const TEXT_START 9) (const GOTO 13) (const SPLIT 14)
(const RANGE 36) (const RANGE_ANY_CASE 37)
;; Each has a bit for the opcodes of one length that take no character: tests of the position, and bookkeeping.
(const EMPTY_1 0xf0001c00) (const EMPTY_2 0xc0000180000) (const EMPTY_3 0x200000) (const EMPTY_6 0x8000000)

(func $lre_exec (param i32 $captures $code $text $index $length $wide $context) (result i32) (local i32 $result)
  (block $everywhere
    (br_if $everywhere (i32.ne (i32.load8_u offset=HEADER $code) SPLIT))
    (v128.store FIRST (i8x16.splat 0))
    (i64.store STEPS_LEFT (i64.const MAX_STEPS))
    (br_if $everywhere (i32.eqz (call $add_first (i32.add $code AFTER_LOOP))))
    (i32.store8 offset=HEADER $code GOTO)
    (block $done
      (loop $next
        (if (i32.or (i32.ne $index 0) (i32.eqz (i32.load AT_START)))
          (then (br_if $done (i32.ge_u (local.tee $index (call $find_first $text $index $length $wide)) $length))))
        (br_if $done (local.tee $result (call $lre_exec.old $captures $code $text $index $length $wide $context)))
        (local.set $index (i32.add $index 1))
        (br $next)))
    (i32.store8 offset=HEADER $code SPLIT)
    (return $result))
  (call $lre_exec.old $captures $code $text $index $length $wide $context))

(func $find_first (param i32 $text $index $length $wide) (result i32) (local i32 $character) (local i64 $low $high)
  (local.set $low (i64.load FIRST))
  (local.set $high (i64.load FIRST_HIGH))
  (loop $next
    (if (i32.ge_u $index $length) (then (return $index)))
    (local.set $character (call $character_at $text $index $wide))
    (if (i32.eqz (i32.or (i32.shr_u $character 7)
          (call $has_bit (select $high $low (i32.and $character 64)) $character)))
      (then
        (local.set $index (i32.add $index 1))
        (br $next))))
  $index)

(func $has_bit (param i64 $bits) (param i32 $n) (result i32)
  (i32.and (i32.wrap_i64 (i64.shr_u $bits (i64.extend_i32_u $n))) 1))

;; Follows every path from an instruction to its first character. It returns 0 if one can match the empty text, or has
;; an instruction that is not known here, or if there are too many.
(func $add_first (param i32 $at) (result i32) (local i32 $op $empty $ranges)
  (loop $next
    (i32.store STEPS_LEFT (i32.sub (i32.load STEPS_LEFT) 1))
    (if (i32.lt_s (i32.load STEPS_LEFT) 0) (then (return 0)))
    (local.set $op (i32.load8_u $at))
    (local.set $empty (i32.add
      (i32.add (call $has_bit (i64.const EMPTY_1) $op) (i32.mul (call $has_bit (i64.const EMPTY_2) $op) 2))
      (i32.add (i32.mul (call $has_bit (i64.const EMPTY_3) $op) 3) (i32.mul (call $has_bit (i64.const EMPTY_6) $op) 6))))
    (local.set $at (i32.add $at $empty))
    (br_if $next $empty)
    (if (i32.le_u (i32.sub $op GOTO) 2) ;; It is a jump, or either kind of split.
      (then
        (if (i32.ne $op GOTO) (then (if (i32.eqz (call $add_first (i32.add $at 5))) (then (return 0)))))
        (local.set $at (i32.add (i32.add $at 5) (i32.load offset=1 $at)))
        (br $next))))
  (if (i32.eq $op TEXT_START) (then (i32.store AT_START 1) (return 1)))
  (if (i32.eq $op SPACE) (then (call $add_range 9 32) (return 1)))
  (if (i32.le_u (i32.sub $op CHAR) 1)
    (then (call $add_range (i32.load16_u offset=1 $at) (i32.load16_u offset=1 $at)))
    (else
      (if (i32.gt_u (i32.sub $op RANGE) 1) (then (return 0)))
      (local.set $ranges (i32.load16_u offset=1 $at))
      (loop $next
        (if (i32.and (i32.ne $ranges 0) (i32.lt_u (i32.load16_u offset=3 $at) 128))
          (then
            (call $add_range (i32.load16_u offset=3 $at) (i32.load16_u offset=5 $at))
            (local.set $at (i32.add $at 4))
            (local.set $ranges (i32.sub $ranges 1))
            (br $next))))))
  (if (i32.or (i32.eq $op CHAR_ANY_CASE) (i32.eq $op RANGE_ANY_CASE))
    (then ;; A letter's two cases are 32 apart.
      (i64.store FIRST_HIGH (i64.or (i64.load FIRST_HIGH) (i64.rotl (i64.load FIRST_HIGH) (i64.const 32))))))
  1)

(func $add_range (param i32 $from $to)
  (call $add_bits FIRST $from $to)
  (call $add_bits FIRST_HIGH (i32.sub $from 64) (i32.sub $to 64)))

;; Sets as many of the bits from one to another as a word has.
(func $add_bits (param i32 $word $from $to)
  (if (i32.or (i32.gt_s $from 63) (i32.lt_s $to 0)) (then (return)))
  (i64.store $word (i64.or (i64.load $word) (i64.and
    (i64.shl (i64.const -1) (i64.extend_i32_u (select 0 $from (i32.lt_s $from 0))))
    (i64.shr_u (i64.const -1) (i64.extend_i32_u (select 0 (i32.sub 63 $to) (i32.gt_s $to 63))))))))
