; With -global-isel, llc 22 stores four bytes.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %to, i24 %x) {
  store i24 %x, ptr %to, align 4
  ret void
}
