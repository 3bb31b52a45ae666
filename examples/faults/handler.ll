; With -fast-isel, llc 22 traps and does not call the handler.
target triple = "aarch64-unknown-linux-gnu"

define void @f() {
  call void @llvm.debugtrap() "trap-func-name"="handler"
  ret void
}
