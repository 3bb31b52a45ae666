; With -fast-isel, llc 22 takes the upper half of the register for zero.
target triple = "aarch64-unknown-linux-gnu"

define i64 @f(i32 zeroext %x) {
  %r = zext i32 %x to i64
  ret i64 %r
}
