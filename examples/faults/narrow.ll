; With -global-isel, llc 22 shifts in 32 bits, and keeps the `nsw`.
target triple = "riscv64-unknown-linux-gnu"

define i64 @f(i32 %x) {
  %half = lshr i32 %x, 1
  %wide = zext i32 %half to i64
  %r = shl nsw i64 %wide, 1
  ret i64 %r
}
