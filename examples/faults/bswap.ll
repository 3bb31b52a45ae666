; With -global-isel, llc 22 sign-extends one of the byte masks.
target triple = "riscv64-unknown-linux-gnu"

define i64 @f(i64 %x) nounwind {
  %swapped = call i64 @llvm.bswap.i64(i64 %x)
  ret i64 %swapped
}
