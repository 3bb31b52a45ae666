; With -global-isel, llc 22 adds the opposite of the carry.
target triple = "x86_64-unknown-linux-gnu"

define i128 @f(i128 %x, i128 %y) {
  %r = add i128 %x, %y
  ret i128 %r
}
