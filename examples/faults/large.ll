; With -global-isel -code-model=large, llc 22 stores to address 0.
target triple = "x86_64-unknown-linux-gnu"

@g = dso_local global i32 0

define void @f() {
  store i32 7, ptr @g
  ret void
}
