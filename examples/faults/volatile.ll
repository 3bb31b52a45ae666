; llc 22 makes the volatile load on only one of two paths.
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr %port, i32 %other, i1 %takes) {
  %read = load volatile i32, ptr %port
  %r = select i1 %takes, i32 %read, i32 %other
  ret i32 %r
}
