; With -O0, llc 22 has the size and the value in one register, which the instruction forbids.
target triple = "aarch64-unknown-linux-gnu"

define ptr @f(ptr %to) "target-features"="+mops,+mte" {
  %r = call ptr @llvm.aarch64.mops.memset.tag(ptr %to, i8 0, i64 0)
  ret ptr %r
}
