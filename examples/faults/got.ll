; With -global-isel, llc 22 takes the entry of the GOT for the variable.
target triple = "x86_64-unknown-linux-gnu"

@g = external global i32

define i32 @f() {
  %r = load i32, ptr @g
  ret i32 %r
}
