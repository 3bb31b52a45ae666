; With -global-isel, llc 22 joins two shifts with a disjoint OR. For an amount of zero they overlap.
target triple = "riscv64-unknown-linux-gnu"

define i64 @f(i64 %x, i64 %amount) nounwind {
  %rotated = call i64 @llvm.fshr.i64(i64 %x, i64 %x, i64 %amount)
  ret i64 %rotated
}
