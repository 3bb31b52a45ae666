; With -global-isel, llc 22 drops the volatile store.
target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %port) {
  store volatile i32 undef, ptr %port
  ret void
}
