;; Turns the text that embed.js writes back into bytes. In JavaScript this loop would spend most of
;; its time waiting for the optimiser.
(module
  (import "js" "memory" (memory 1))
  ;; The first four parameters are addresses. From 0 on there is a cursor into the text for each stream, and
  ;; `tables` has 384 entries for each. A row of `states` has a stream, and then the next state for
  ;; each byte. It fills from `to` up to `end`, starting in `state`, and gives the state after that.
  (func (export "unpack")
    (param $tables i32) (param $states i32) (param $to i32) (param $end i32) (param $state i32)
    (result i32)
    (local $row i32) (local $stream i32) (local $at i32) (local $code i32)
    (loop $each
      (local.set $row (i32.add (local.get $states) (i32.mul (local.get $state) (i32.const 257))))
      (local.set $stream (i32.load8_u (local.get $row)))
      (local.set $at (i32.load (i32.shl (local.get $stream) (i32.const 2))))
      (local.set $code (i32.load8_u (local.get $at)))
      ;; A space or "!" is a prefix.
      (if (i32.lt_u (local.get $code) (i32.const 0x23))
        (then
          (local.set $at (i32.add (local.get $at) (i32.const 1)))
          (local.set $code
            (i32.add
              (i32.shl (i32.sub (local.get $code) (i32.const 31)) (i32.const 7))
              (i32.load8_u (local.get $at))))))
      (i32.store (i32.shl (local.get $stream) (i32.const 2)) (i32.add (local.get $at) (i32.const 1)))
      (local.set $code
        (i32.load8_u
          (i32.add (i32.add (local.get $tables) (local.get $code)) (i32.mul (local.get $stream) (i32.const 384)))))
      (i32.store8 (local.get $to) (local.get $code))
      (local.set $state (i32.load8_u offset=1 (i32.add (local.get $row) (local.get $code))))
      (br_if $each
        (i32.lt_u (local.tee $to (i32.add (local.get $to) (i32.const 1))) (local.get $end))))
    (local.get $state)))
